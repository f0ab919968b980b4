"""The X gate's core. What it lets through is read again, as the X server would read it."""

import struct

from hermes_bwrap.display.gate_buffers import ProtocolError
from hermes_bwrap.display.x11_gate.request_filter import Request, XFilter
from tests.display import xwords as x
from tests.display.peers import taken
from tests.fuzz.target import TURN, Dice, Target, cut, noise, stretched

NUMBERS = (0, 1, x.WINDOW, x.CONTEXT, x.SEGMENT, x.BASE + 9, x.BASE + 10, x.BASE + 11, x.ROOT, x.PARENT, x.FOREIGN)
NUMBERS += (x.READABLE, x.OWN_MEMORY, 2**32 - 1)
NO_OPERATION = 127


def read_as_server(data):
    """Fails at any request with an effect outside Weston's own windows. Returns how many there are."""
    windows, contexts, segments, count = set(), set(), set(), 0
    for request in x.cut_into_requests(data):
        first, *rest = struct.unpack_from("<4x10I", request + bytes(40))
        own = first & ~0xFFFF == x.BASE
        match request[0], request[1]:
            case Request.CREATE_WINDOW, _:
                assert own and rest[0] == x.PARENT and max(divmod(rest[2], 1 << 16)) <= 8192
                assert rest[5:8] == [0x810, 1, 0x28000], "no input is selected and no window manager is bypassed"
                windows.add(first)
            case Request.CREATE_GC, _:
                assert own and rest[0] in windows and rest[1] == 0
                contexts.add(first)
            case Request.FREE_GC, _:
                contexts.remove(first)
            case Request.SET_CLIP_RECTANGLES, _:
                assert first in contexts
            case Request.MAP_WINDOW, _:
                assert first in windows
            case Request.GET_PROPERTY, delete:
                assert (delete, first, rest[0]) == (0, x.ROOT, x.READABLE)
            case Request.QUERY_EXTENSION, _:
                assert request[8 : 8 + first] in (b"MIT-SHM", b"XKEYBOARD", b"absent")
            case x.SHM, 1:
                assert own and rest[0] == x.OWN_MEMORY and rest[1] & 0xFF == 1
                segments.add(first)
            case x.SHM, 2:
                segments.remove(first)
            case x.SHM, 3:
                assert first in windows and rest[0] in contexts and rest[6] in segments
            case opcode, minor:
                assert opcode in (NO_OPERATION, Request.INTERN_ATOM) or (opcode, minor) == (x.XKB, 0)
        assert max(len(windows), len(contexts) - 1, len(segments) - 1) <= x.TERMS.most_windows
        count += 1
    return count


def fed(take, pieces):
    try:
        for piece in pieces:
            take(piece)
    except ProtocolError as error:
        return str(error)
    return None


def greeted():
    gate = XFilter(x.TERMS)
    gate.from_weston(x.GREETING)
    gate.from_server(x.WELCOME)
    gate.to_server.clear()
    gate.to_weston.clear()
    return gate


def requests(data):
    """Returns how many reached the server, and the offence."""
    data = x.OPENING + data
    whole, parts = greeted(), greeted()
    error = fed(whole.from_weston, [data])
    assert fed(parts.from_weston, cut(data)) == error
    sent = taken(whole.to_server)
    assert sent == taken(parts.to_server)
    assert len(parts._requests) < 1 << 18
    return read_as_server(sent), error


def shaped_requests(data):
    dice, asked = Dice(data), []

    def number():
        return dice.choice(NUMBERS)

    shapes = (
        lambda: x.request(dice.choice([*Request, x.SHM, x.XKB]), dice.choice((0, 1, 2, 21)), *dice.some(number, 9)),
        lambda: x.request(dice.choice((8, 59, 60, x.SHM)), 2, number()),
        lambda: x.create_window(number(), dice.choice((0, 128, 8192, 8193))),
        lambda: x.create_context(number(), number()),
        lambda: x.attach(number(), dice.choice((x.OWN_MEMORY, 78)), dice.choice((1, 0))),
        lambda: x.draw(*(dice.choice((usual, number())) for usual in (x.WINDOW, x.CONTEXT, x.SEGMENT))),
        lambda: x.get_property(dice.choice((x.ROOT, x.FOREIGN)), dice.choice((x.READABLE, 1)), dice.randrange(2)),
    )
    while dice.left:
        asked.append(dice.choice(shapes)())
    passed, error = requests(b"".join(asked))
    assert error or passed == 3 + len(asked), "the server numbers its answers by counting requests"


def raw_requests(data):
    requests(stretched(data))


def opening_and_answers(data):
    """The server is trusted to welcome Weston properly. What follows may come from any program on the desktop."""
    greeting, _, answers = data.partition(TURN)

    def run(split):
        gate = XFilter(x.TERMS)
        errors = fed(gate.from_weston, split(greeting)), fed(gate.from_server, split(x.WELCOME + answers))
        return errors, taken(gate.to_server), taken(gate.to_weston)

    _, to_server, to_weston = whole = run(lambda data: [data])
    assert run(cut) == whole
    read_as_server(to_server[24:])  # after the gate's own greeting
    heard = to_weston.removeprefix(x.WELCOME)
    while heard:
        assert heard[0] in (0, 1, 12, 22), "errors, replies, and a window's exposure and size"
        heard = heard[32 + (4 * int.from_bytes(heard[4:8], "little") if heard[0] == 1 else 0) :]


_SAMPLES = [
    x.draw() + x.request(8, 0, x.WINDOW) + x.request(59, 0, x.CONTEXT, 0) + x.get_property(),
    x.request(98, 0, 7, tail=b"MIT-SHM") + x.request(98, 0, 5, tail=b"XTEST") + x.request(16, 0, 4, tail=b"name"),
    x.request(x.XKB, 0, 1) + x.request(x.XKB, 21, 1) + x.request(60, 0, x.CONTEXT) + x.request(x.SHM, 2, x.SEGMENT),
    x.create_window(x.BASE + 9) + x.create_context(x.BASE + 10) + x.attach(x.BASE + 11),
]
_ANSWERS = b"".join(bytes([kind]) + bytes(31) for kind in (0, 1, 2, 12, 22, 35, 140))
_WORDS = [b"XKEYBOARD", *(struct.pack("<I", number) for number in NUMBERS)]

TARGETS = [
    Target(shaped_requests, noise(40, 30)),
    Target(raw_requests, _SAMPLES, _WORDS),
    Target(opening_and_answers, [x.GREETING + sample + TURN + _ANSWERS for sample in _SAMPLES], _WORDS),
]
