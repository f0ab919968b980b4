"""Where menus go, in a window of 640 by 480."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_bwrap.display.gate_buffers import ProtocolError
from tests.display.peers import Peers, quick

NONE, TOP, BOTTOM, LEFT, RIGHT, TOP_LEFT, BOTTOM_LEFT, TOP_RIGHT, BOTTOM_RIGHT = range(9)
FLIP_X, FLIP_Y, RESIZE_Y = 4, 8, 32


def popup(peers, parent, size, target, anchor=BOTTOM_LEFT, gravity=BOTTOM_RIGHT, adjust=0, offset=(0, 0)):
    """Its xdg_surface, and the place that Weston is given."""
    positioner = peers.new(peers.bind("xdg_wm_base"), "create_positioner")
    wishes = {"size": size, "anchor_rect": target, "anchor": [anchor], "gravity": [gravity], "offset": offset}
    for name, values in (wishes | {"constraint_adjustment": [adjust]}).items():
        peers.request(positioner, f"set_{name}", *values)
    _, base = peers.shell_surface()
    peers.new(base, "get_popup", parent, positioner)
    told = {name: values for number, name, values in peers.weston_got() if number == positioner}
    assert (told["set_anchor_rect"][:2], told["set_anchor"], told["set_gravity"]) == (
        [0, 0],
        [TOP_LEFT],
        [BOTTOM_RIGHT],
    )
    return base, (*told["set_offset"], *told["set_size"])


def place(*args, **options):
    peers = Peers()
    return popup(peers, peers.window()[0], *args, **options)[1]


@pytest.mark.parametrize(
    ("size", "target", "options", "expected"),
    [
        ((100, 50), (10, 10, 40, 20), {}, (10, 30, 100, 50)),
        ((100, 50), (10, 10, 40, 20), {"offset": (3, -4)}, (13, 26, 100, 50)),
        ((100, 50), (300, 200, 40, 20), {"anchor": NONE, "gravity": NONE}, (270, 185, 100, 50)),
        ((100, 50), (300, 200, 40, 20), {"anchor": TOP, "gravity": TOP_LEFT}, (220, 150, 100, 50)),
        ((100, 50), (600, 450, 20, 20), {}, (540, 430, 100, 50)),
        ((100, 50), (600, 450, 20, 20), {"adjust": FLIP_Y}, (540, 400, 100, 50)),
        ((100, 50), (600, 450, 20, 20), {"adjust": FLIP_X | FLIP_Y}, (520, 400, 100, 50)),
        ((100, 900), (10, 10, 40, 20), {"adjust": FLIP_Y}, (10, 0, 100, 900)),
        ((100, 900), (10, 10, 40, 20), {"adjust": RESIZE_Y}, (10, 0, 100, 480)),
    ],
)
def test_it_goes_where_it_asked_or_flips_slides_and_shrinks(size, target, options, expected):
    assert place(size, target, **options) == expected


def test_a_submenu_stays_in_the_window_and_not_in_its_parent():
    peers = Peers()
    menu, _ = popup(peers, peers.window()[0], (100, 200), (400, 0, 1, 1))
    submenu, where = popup(peers, menu, (100, 50), (0, 20, 100, 20), TOP_RIGHT, adjust=FLIP_X)
    assert where == (100, 20, 100, 50)
    assert popup(peers, submenu, (100, 50), (0, 0, 100, 20), TOP_RIGHT, adjust=FLIP_X)[1] == (-100, 0, 100, 50)


any_int, direction = st.integers(-(2**31), 2**31 - 1) | st.integers(-50, 700), st.integers(0, 8)


@quick
@given(
    st.tuples(st.integers(1, 640), st.integers(1, 480)),
    st.tuples(any_int, any_int, any_int, any_int),
    st.tuples(direction, direction, st.integers(0, 63), st.tuples(any_int, any_int)),
)
def test_one_that_can_fit_does_so_at_its_full_size(size, target, rest):
    x, y, width, height = place(size, target, *rest)
    assert (width, height) == size and 0 <= x <= 640 - width and 0 <= y <= 480 - height


def test_it_needs_a_window_as_its_parent():
    peers = Peers()
    with pytest.raises(ProtocolError, match="parent"):
        popup(peers, peers.shell_surface()[1], (1, 1), (0, 0, 1, 1))
