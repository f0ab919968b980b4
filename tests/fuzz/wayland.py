"""The Wayland gate's core, with a hostile app on one side and a hostile Weston on the other."""

from hermes_bwrap.display import pictures, titles
from hermes_bwrap.display.gate_buffers import ProtocolError
from hermes_bwrap.display.geometry import Size
from hermes_bwrap.display.wayland_gate import seat, selection, wire
from hermes_bwrap.display.wayland_gate.client import FIRST_SERVER_ID
from hermes_bwrap.display.wayland_gate.protocol import INTERFACES
from hermes_bwrap.display.wayland_gate.registry import FROM_GATE
from hermes_bwrap.display.wayland_gate.surfaces import Pixels
from hermes_bwrap.display.wayland_gate.text_input import TextInput
from hermes_bwrap.display.wayland_gate.toplevels import State, Toplevel
from tests.display.peers import Peers, memory, no_descriptor_left
from tests.display.talk import Talk, outcome
from tests.fuzz.target import Dice, Target, damaged, noise, stretched

WESTONS_OWN = {
    *("wl_compositor", "wl_subcompositor", "wl_shm", "wl_seat", "wl_data_device_manager"),
    *("wp_viewporter", "wp_presentation", "xdg_wm_base"),
}
NEVER_FOR_WESTON = {"get_keyboard", "get_touch", "set_selection", "set_cursor", "grab"}
EDGES = (0, 1, 2, 16, 129, 4096, 4097, -1, 2**31 - 1, -(2**31))


def read_as_weston(data, descriptor_count):
    """Weston's view of the objects, built from nothing but what it was sent."""
    objects, reader = {1: "wl_display", 2: "wl_registry"}, wire.Reader()
    reader.descriptors.extend([None] * descriptor_count)
    size = 0
    for message in reader.feed(data, ()):
        interface = "wl_data_offer" if message.sender >= FIRST_SERVER_ID else objects.get(message.sender)
        assert interface, "a request went to an object that Weston never heard of"
        signature = INTERFACES[interface].requests[message.opcode]
        values = reader.arguments(message, signature)
        assert signature.name not in NEVER_FOR_WESTON
        assert interface != "xdg_toplevel" or signature.name == "destroy" or values == ["slot0"]
        if signature.name == "bind":
            assert values[1] in WESTONS_OWN and 1 <= values[2] <= INTERFACES[values[1]].version
            objects[values[3]] = values[1]
        for kind, value in zip(signature.arguments, values, strict=True):
            if kind[0] == "+":
                objects[value] = kind[1:]
            elif len(kind) > 2 and value:
                assert objects[value] == kind.lstrip("?")
        size += len(message.raw)
    assert size == len(data) and not reader.descriptors


def host(client):
    """The desktop's side, which acts on whatever objects the app has left it."""
    for window in client.every(Toplevel):
        window.place("slot0")
        window.configure(Size(640, 480), [State.ACTIVATED])
        for keyboard in client.every(seat.Keyboard):
            keyboard.focus(window.base.surface)
            keyboard.modifiers(seat.Modifiers(1))
            keyboard.key(0, 30, True)
        for field in client.every(TextInput):
            field.focus(window.base.surface)
            field.show_preedit("\U0001f600" * 1500, 1200)
            field.insert("text")
        for device in client.every(selection.ClipboardDevice):
            device.offer_drop(window.base.surface, (1, 2), {"text/uri-list": b""})
    for device in (*client.every(selection.ClipboardDevice), *client.every(selection.PrimaryDevice)):
        device.offer(None, ["text/plain"])


def judge(turns, points):
    whole = outcome(turns, (), host)
    assert outcome(turns, points, host) == whole
    (_, (descriptor_count, to_weston)), _, error = whole
    assert error is None or error.isprintable(), "it goes into the log"
    try:
        read_as_weston(to_weston, descriptor_count)
    except ProtocolError as malformed:
        raise AssertionError("Weston was sent a malformed request") from malformed


def talk(data):
    dice = Dice(data)
    points = dice.some(lambda: dice.randrange(600), 4)
    with no_descriptor_left():
        judge(Talk(dice, min(dice.left // 6, 150)).turns, points)


def damaged_talk(data):
    damage, dice = Dice(data[:24]), Dice(data[24:])
    with no_descriptor_left():
        if turns := Talk(dice, min(dice.left // 6, 150)).turns:
            turn = damage.choice(turns)
            turn[1] = damaged(turn[1], damage)
            judge(turns, [damage.randrange(600)])


def raw(data):
    dice = Dice(data)
    side, descriptors, point = dice.choice(("from_app", "from_weston")), dice.randrange(70), dice.randrange(256)
    with no_descriptor_left():
        judge([(side, dice.randbytes(dice.left), min(descriptors, 28))], [point])


def announcements(data):
    """Whatever Weston calls its globals, the app hears only of those on the list."""
    names = [name.decode(errors="surrogateescape") for name in data.replace(b"\0", b"").split(b" ")]
    peers = Peers(more=names)
    assert peers.globals.keys() == WESTONS_OWN | {*FROM_GATE}
    peers.close()


def picture(data):
    dice = Dice(data)
    offset, width, height, stride = (dice.choice((*EDGES, dice.randrange(300))) for _ in range(4))
    found = pictures.read_picture(Pixels(memory(data * 200), offset, Size(width, height), stride, dice.randrange(2)))
    if found:
        assert min(found.size) >= 1 and max(found.size) <= pictures.MAX_SIDE
        assert len(found.pixels) == 4 * found.size[0] * found.size[1]


def title(data):
    shown = titles.marked(stretched(data).decode(errors="surrogateescape")[:1024], "app")
    assert shown.startswith("[sandboxed] ") and len(shown) <= 212 and len(shown.splitlines()) == 1
    assert not {*"\0\x1b\x9b\u202e\u2066"} & {*shown.encode().decode()}


def _said_by(side, seed):
    return b"".join(data for speaker, data, _ in Talk(Dice(seed), 8).turns if speaker == side)


TARGETS = [
    Target(talk, [*noise(30, 120), *noise(10, 900)]),
    Target(damaged_talk, noise(20, 150)),
    Target(
        raw,
        [
            bytes([index, 2, 9]) + _said_by(side, seed)
            for index, side in enumerate(("from_app", "from_weston"))
            for seed in noise(8, 60)
        ],
    ),
    Target(picture, [bytes([0, 0, 0, 0, 0, 3, 0, 0, 3, 0, 0, 4, 0]), *noise(10, 16)]),
    Target(title, ["A \u202etitle\n\x1b[m \U0001f600".encode() + b"\xff", b"x" * 300], [b"\xe2\x80\xae", b"\xc2\x9b"]),
    Target(announcements, [b"weston_capture_v1 wl_shm wl_output zwp_input_method_v1"]),
]
