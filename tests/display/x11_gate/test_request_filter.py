"""The X allow-list. Each refusal stands beside the nearest request that passes."""

import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_bwrap.display.gate_buffers import ProtocolError
from hermes_bwrap.display.x11_gate.request_filter import MAX_ATOMS, MAX_PROPERTY_READS, Event, Request, XFilter
from tests.display.peers import cuts, quick, split, taken
from tests.display.xwords import (
    BASE,
    CONTEXT,
    FOREIGN,
    GREETING,
    OPENING,
    OWN_MEMORY,
    PARENT,
    READABLE,
    ROOT,
    SEGMENT,
    SHM,
    TERMS,
    WELCOME,
    WINDOW,
    XKB,
    attach,
    create_context,
    create_window,
    cut_into_requests,
    draw,
    get_property,
    request,
)

NOTHING = request(127, 0)
ABSENT = request(98, 0, 6, tail=b"absent")


def opened():
    gate = XFilter(TERMS)
    gate.from_weston(GREETING)
    gate.from_server(WELCOME)
    gate.from_weston(OPENING)
    gate.to_server.clear()
    gate.to_weston.clear()
    return gate


def sent(data):
    gate = opened()
    gate.from_weston(data)
    return taken(gate.to_server)


def test_the_cookie_is_added_for_weston_and_never_shown_to_it():
    gate = XFilter(TERMS)
    gate.from_weston(GREETING)
    gate.from_server(WELCOME)
    assert taken(gate.to_server) == b"l\0\x0b\0\0\0\4\0\6\0\0\0NAMEsecret\0\0"
    assert taken(gate.to_weston) == WELCOME


@pytest.mark.parametrize("greeting", [b"B" + GREETING[1:], GREETING[:6] + b"\4" + GREETING[7:]])
def test_a_greeting_that_would_change_how_the_rest_is_read_is_refused(greeting):
    with pytest.raises(ProtocolError, match="greeting"):
        XFilter(TERMS).from_weston(greeting)


@pytest.mark.parametrize(
    ("allowed", "forbidden", "offence"),
    [
        (request(8, 0, WINDOW), request(8, 0, FOREIGN), "mapped a foreign window"),
        (request(8, 0, WINDOW), request(8, 0, WINDOW, 0), "wrong length"),
        (request(8, 0, WINDOW), b"\x08\0\0\0", "no length"),
        (request(59, 0, CONTEXT, 0), request(59, 0, FOREIGN, 0), "foreign context"),
        (request(16, 0, 4, tail=b"name"), request(16, 0, 200, tail=b"x" * 200), "atoms"),
        (get_property(), get_property(window=FOREIGN), "not its business"),
        (get_property(), get_property(name=READABLE + 1), "not its business"),
        (get_property(), get_property(delete=1), "not its business"),
        (draw(), draw(window=ROOT), "drew outside"),
        (draw(), draw(context=FOREIGN), "drew outside"),
        (draw(), draw(segment=FOREIGN), "drew outside"),
        (draw(), request(SHM, 4, ROOT, *[0] * 6), "MIT-SHM request 4"),
        (attach(BASE + 9), attach(BASE + 9, memory=OWN_MEMORY + 1), "foreign memory"),
        (attach(BASE + 9), attach(BASE + 9, read_only=0), "foreign memory"),
        (attach(BASE + 9), attach(FOREIGN), "outside its range"),
        (request(SHM, 2, SEGMENT), request(SHM, 2, FOREIGN), "detached foreign"),
        (request(XKB, 0, 1), request(XKB, 4, 0x100), "keyboard"),
        (create_context(BASE + 9), create_context(FOREIGN), "outside its range"),
        (create_window(BASE + 9), create_window(FOREIGN), "outside its range"),
        (create_window(BASE + 9), create_window(WINDOW), "impossible"),
        (create_window(BASE + 9, side=8192), create_window(BASE + 9, side=8193), "impossible"),
    ],
)
def test_what_is_not_its_own_is_refused(allowed, forbidden, offence):
    assert sent(allowed)[:8:4] == allowed[:8:4]
    gate = opened()
    with pytest.raises(ProtocolError, match=offence):
        gate.from_weston(forbidden)
    assert not gate.to_server.size


def test_every_other_request_is_refused():
    listed = {1, 2, 4, 8, 12, 16, 18, 20, 26, 27, 43, 53, 54, 55, 59, 60, 72, 93, 98, SHM, XKB}
    for opcode in set(range(256)) - listed:
        with pytest.raises(ProtocolError, match=f"request {opcode} is not on the allow-list"):
            sent(request(opcode, 0, ROOT))


@pytest.mark.parametrize(
    ("asked", "instead"),
    [
        *((request(opcode, 0, ROOT, 0x800, 1), NOTHING) for opcode in (2, 4, 12, 18, 27, 53, 54, 72, 93)),
        (create_context(BASE + 9, drawable=ROOT), NOTHING),
        (request(60, 0, FOREIGN), NOTHING),
        (request(60, 0, CONTEXT), request(60, 0, CONTEXT)),
        (request(XKB, 1, 0x100, 0xFFF), NOTHING),
        (request(XKB, 21, 0x100), ABSENT),
        (request(26, 0, ROOT), ABSENT),
        (request(43, 0), ABSENT),
        (request(98, 0, 5, tail=b"XTEST"), ABSENT),
        (request(98, 0, 12, tail=b"BIG-REQUESTS"), ABSENT),
        (request(98, 0, 7, tail=b"MIT-SHM"), request(98, 0, 7, tail=b"MIT-SHM")),
        (request(55, 0, BASE + 9, WINDOW, 0x8000, 1), create_context(BASE + 9)),  # IncludeInferiors
    ],
)
def test_what_it_can_do_without_is_made_harmless(asked, instead):
    assert sent(asked) == instead


def test_a_window_is_the_launchers_child_and_selects_no_input():
    override_redirect_and_keys = (0x200 | 0x800, 1, 0x1)
    made = sent(request(1, 0, BASE + 9, ROOT, 5, 64 << 16 | 64, 1 << 16, 0, *override_redirect_and_keys))
    assert made == request(1, 0, BASE + 9, PARENT, 0, 64 << 16 | 64, 1 << 16, 0, 0x10 | 0x800, 1, 0x28000)


def test_what_it_has_freed_is_no_longer_its_own():
    for free in (request(60, 0, CONTEXT), request(SHM, 2, SEGMENT)):
        with pytest.raises(ProtocolError, match="drew outside"):
            sent(free + draw())


@pytest.mark.parametrize(
    ("make", "room"),
    [
        (create_window, TERMS.most_windows - 1),
        (create_context, TERMS.most_windows),
        (attach, TERMS.most_windows),
        (lambda _: request(16, 0, 4, tail=b"name"), MAX_ATOMS),
        (lambda _: get_property(), MAX_PROPERTY_READS),
    ],
)
def test_what_costs_the_server_memory_is_counted(make, room):
    gate = opened()
    gate.from_weston(b"".join(make(BASE + 10 + index) for index in range(room)))
    with pytest.raises(ProtocolError, match="too many"):
        gate.from_weston(make(BASE + 9))


def test_it_hears_only_of_its_own_windows_and_nothing_that_a_program_sent():
    gate = opened()
    gate.from_server(b"".join(bytes([kind]) + bytes(31) for kind in range(256)))
    assert list(taken(gate.to_weston)[::32]) == [Event.ERROR, Event.REPLY, Event.EXPOSE, Event.CONFIGURE]


def test_a_made_up_event_has_the_last_sequence_number_that_weston_saw():
    gate = opened()
    gate.from_server(struct.pack("<BxH28x", Event.REPLY, 7) + struct.pack("<BxH28x", 34, 9))
    gate.pointer(Event.MOTION, WINDOW, 3, 4)
    assert struct.unpack("<32xBxH8xI8xhh4x", taken(gate.to_weston)) == (Event.MOTION, 7, WINDOW, 3, 4)


words = st.sampled_from([0, 1, WINDOW, CONTEXT, SEGMENT, BASE + 9, ROOT, FOREIGN, READABLE, OWN_MEMORY, 2**32 - 1])
ids = st.sampled_from([WINDOW, CONTEXT, SEGMENT, BASE + 9, BASE + 10, FOREIGN])
requests = st.one_of(
    st.builds(
        lambda opcode, minor, body: request(opcode, minor, *body),
        st.sampled_from([*Request, SHM, XKB]),
        st.integers(0, 4),
        st.lists(words, max_size=9),
    ),
    *(st.builds(make, ids) for make in (create_window, create_context, attach, draw)),
)
answers = st.one_of(
    st.builds(
        lambda kind, n: struct.pack("<BxHI", kind, n, n) + bytes(24 + 4 * n),
        st.sampled_from([1, 35]),
        words.map(lambda n: n % 9),
    ),
    st.builds(lambda kind, rest: bytes([kind]) + rest, st.integers(2, 34), st.binary(min_size=31, max_size=31)),
)


def outcome(pieces):
    gate = opened()
    try:
        for piece in pieces:
            gate.from_weston(piece)
    except ProtocolError as error:
        return taken(gate.to_server), str(error)
    return taken(gate.to_server), None


@quick
@given(st.lists(requests | st.binary(max_size=40), max_size=12).map(b"".join), cuts)
def test_any_bytes_from_weston_give_the_same_however_they_are_split(data, points):
    assert outcome(split(data, points)) == outcome([data])


@quick
@given(st.lists(requests, max_size=30))
def test_each_request_becomes_exactly_one_and_none_acts_on_a_foreign_id(asked):
    gate = opened()
    for each in asked:
        try:
            gate.from_weston(each)
        except ProtocolError:
            continue
        (passed,) = cut_into_requests(taken(gate.to_server))
        if passed[0] not in (16, 20, 98, 127, XKB):
            assert struct.unpack_from("<4xI", passed)[0] & ~0xFFFF == BASE


@quick
@given(st.lists(answers, max_size=8), cuts)
def test_the_opening_and_the_answers_give_the_same_however_they_are_split(heard, points):
    def run(points):
        gate = XFilter(TERMS)
        for take, data in ((gate.from_weston, GREETING + ABSENT), (gate.from_server, WELCOME + b"".join(heard))):
            for piece in split(data, points):
                take(piece)
        return taken(gate.to_server), taken(gate.to_weston)

    assert run(points) == run(())
    assert run(())[1] == WELCOME + b"".join(each for each in heard if each[0] in (1, 12, 22))
