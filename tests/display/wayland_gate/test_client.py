"""The rules of one connection."""

import gc
import struct
import weakref

import pytest

from hermes_bwrap.display.gate_buffers import ProtocolError
from hermes_bwrap.display.wayland_gate import selection
from hermes_bwrap.display.wayland_gate.client import FIRST_SERVER_ID, MAX_OBJECTS
from hermes_bwrap.display.wayland_gate.surfaces import MAX_KEPT_DESCRIPTORS
from hermes_bwrap.display.wayland_gate.wire import MAX_WAITING_DESCRIPTORS
from tests.display.peers import Peers, memory, taken

OFFERED = {
    "wl_compositor": 4,
    "wl_subcompositor": 1,
    "wl_shm": 1,
    "wl_seat": 7,
    "wl_output": 3,
    "xdg_wm_base": 3,
    "wl_data_device_manager": 3,
    "zwp_primary_selection_device_manager_v1": 1,
    "wp_presentation": 1,
    "wp_viewporter": 1,
    "wp_fractional_scale_manager_v1": 1,
    "zxdg_decoration_manager_v1": 1,
    "xdg_activation_v1": 1,
    "xdg_toplevel_icon_manager_v1": 1,
    "zwp_text_input_manager_v3": 1,
}
HIDDEN = ("weston_screenshooter", "weston_capture_v1", "weston_debug_v1", "zwp_input_method_v1", "wl_output")


def message(sender, opcode, *words, size=None):
    return struct.pack(f"={2 + len(words)}I", sender, (size or 8 + 4 * len(words)) << 16 | opcode, *words)


def test_only_the_allowed_globals_are_offered_and_only_at_known_versions():
    assert {interface: version for interface, (_, version) in Peers(more=HIDDEN).globals.items()} == OFFERED


@pytest.mark.parametrize(("name", "hidden"), list(enumerate(HIDDEN, 1)))
@pytest.mark.parametrize("disguise", [None, "wl_shm"])
def test_a_hidden_global_cannot_be_bound(name, hidden, disguise):
    peers = Peers(more=HIDDEN)
    with pytest.raises(ProtocolError, match="not on offer"):
        peers.request(peers.registry, "bind", name, disguise or hidden, 1, 3)
    assert peers.weston_got() == []


def test_an_allowed_global_can_be_bound_up_to_its_version():
    peers = Peers()
    name, version = peers.globals["wl_seat"]
    seat = peers.bind("wl_seat")
    assert peers.weston_got() == [(peers.registry, "bind", [name, "wl_seat", version, seat])]
    with pytest.raises(ProtocolError, match="not on offer"):
        peers.request(peers.registry, "bind", name, "wl_seat", version + 1, seat + 1)


def test_a_plain_message_passes_byte_for_byte():
    client = Peers().client
    client.from_app(message(1, 0, 3))
    client.from_weston(answer := message(3, 0, 7) + message(1, 1, 3))
    assert (taken(client.to_weston), taken(client.to_app)) == (message(1, 0, 3), answer)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (message(1, 0, size=4), "cannot be 4 bytes"),
        (message(1, 0, size=13), "cannot be 13 bytes"),
        (message(1, 0, size=4100), "cannot be 4100 bytes"),
        (message(9, 0), "no object 9"),
        (message(1, 2), "no request 2"),
        (message(1, 0), "too short"),
        (message(1, 0, 3, 0), "wrong length"),
        (message(1, 0, 2), "cannot have the number"),
        (message(1, 0, MAX_OBJECTS + 1), "cannot have the number"),
        (message(2, 0, 1, 4, 0x61616161, 1, 3), "NUL"),
        (message(2, 0, 1, 4, 0x00610061, 1, 3), "NUL"),
    ],
)
def test_a_malformed_request_never_reaches_weston(data, reason):
    peers = Peers()
    with pytest.raises(ProtocolError, match=reason):
        peers.client.from_app(data)
    assert peers.weston_got() == []


def test_an_argument_must_be_an_object_of_its_kind():
    peers = Peers()
    with pytest.raises(ProtocolError, match="is no wl_surface"):
        peers.new(peers.bind("xdg_wm_base"), "get_xdg_surface", peers.registry)


def test_descriptors_that_wait_for_a_message_are_bounded():
    client = Peers().client
    client.from_app(b"\1", [memory() for _ in range(MAX_WAITING_DESCRIPTORS)])
    with pytest.raises(ProtocolError, match="too many descriptors"):
        client.from_app(b"\0", [memory()])


def test_pools_past_the_bound_work_but_their_descriptors_are_not_kept():
    peers = Peers()
    shm = peers.bind("wl_shm")
    peers.weston_got()
    for _ in range(MAX_KEPT_DESCRIPTORS + 1):
        pool = peers.new(shm, "create_pool", file := memory(), 4)
        assert peers.weston_got() == [(shm, "create_pool", [pool, file, 4])]
    last, file = weakref.ref(file), None
    assert last() is None and len(peers.client.shared.kept_descriptors) == MAX_KEPT_DESCRIPTORS


def test_a_number_of_the_gates_own_can_be_reused_before_weston_has_caught_up():
    peers = Peers()
    number = peers.bind("wl_output")
    peers.app_got()
    peers.request(number, "release")
    peers.request(1, "sync", number)
    assert peers.app_got() == [(1, "delete_id", [number])]
    peers.client.from_weston(message(number, 0, 1) + message(1, 1, number) + message(number, 0, 2))
    assert peers.app_got() == [(number, "done", [2])]


def test_what_the_host_decides_is_kept_from_weston():
    peers = Peers()
    _, toplevel = peers.window()
    device = peers.new(peers.bind("wl_data_device_manager"), "get_data_device", peers.bind("wl_seat"))
    peers.weston_got()
    peers.request(toplevel, "set_app_id", "slot3")
    peers.request(toplevel, "set_title", "title")
    peers.request(toplevel, "set_fullscreen", None)
    peers.request(device, "set_selection", None, 1)
    assert peers.weston_got() == []


def test_ended_popups_are_not_kept_by_their_children():
    peers = Peers()
    parent, _ = peers.window()
    positioner, chain = peers.new(peers.bind("xdg_wm_base"), "create_positioner"), []
    for _ in range(20):
        _, base = peers.shell_surface()
        popup = peers.new(base, "get_popup", parent, positioner)
        if chain:
            peers.request(number := chain[-1]().number, "destroy")
            peers.event(1, "delete_id", number)
        chain.append(weakref.ref(peers.client.find(popup)))
        parent = base
    gc.collect()
    assert sum(popup() is not None for popup in chain) <= 2


def test_releasing_a_data_device_as_a_drag_arrives_is_no_offence():
    peers = Peers()
    device = peers.new(peers.bind("wl_data_device_manager"), "get_data_device", peers.bind("wl_seat"))
    peers.request(device, "release")
    peers.weston_got()
    peers.event(device, "data_offer", FIRST_SERVER_ID)
    peers.client.from_weston(message(FIRST_SERVER_ID, 1, 1))
    assert (peers.app_got(), peers.weston_got()) == ([], [(FIRST_SERVER_ID, "destroy", [])])
    assert peers.client.find(FIRST_SERVER_ID) is None


def test_a_connection_that_hoards_offers_gets_no_more():
    peers = Peers()
    manager, seat = peers.bind("wl_data_device_manager"), peers.bind("wl_seat")
    device = peers.client.find(peers.new(manager, "get_data_device", seat))
    device.client.gets_focus()
    for _ in range(300):
        device.offer(object(), ["x" * selection.MAX_TYPE_CHARACTERS] * selection.MAX_TYPES)
    assert peers.client.to_app.size < 2 << 20
    assert peers.app_got()[-1] == (device.number, "selection", [0])
