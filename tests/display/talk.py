"""Random conversations between an app and Weston."""

import contextlib

from hypothesis import strategies as st

from hermes_bwrap.display.gate_buffers import ProtocolError
from hermes_bwrap.display.wayland_gate import wire
from hermes_bwrap.display.wayland_gate.client import FIRST_SERVER_ID
from tests.display.peers import Peers, memory, split, taken

NUMBERS = (0, 0, 1, 1, 2, 3, 5, 8, 8, 640, 2**31 - 1, 2**31, 2**32 - 1)
STRINGS = ("", "text/plain", "wl_shm", "\udcff\u202e", "x" * 2000)
seeds = st.integers(0, 2**32)


def furnished():
    peers = Peers()
    bound = {interface: peers.bind(interface) for interface in peers.globals}
    peers.window()
    peers.shell_surface()
    peers.new(bound["xdg_wm_base"], "create_positioner")
    peers.new(bound["wl_seat"], "get_pointer")
    peers.new(bound["wl_data_device_manager"], "get_data_device", bound["wl_seat"])
    return peers


def outcome(turns, points=(), host=lambda client: None):
    """`host` may act on the client after each turn."""
    peers, error = furnished(), None
    try:
        for side, data, descriptors in turns:
            for index, piece in enumerate(split(data, points)):
                getattr(peers.client, side)(piece, [] if index else [memory() for _ in range(descriptors)])
            host(peers.client)
    except ProtocolError as raised:
        error = str(raised)
    outboxes = (peers.client.to_app, peers.client.to_weston)
    result = [(outbox.descriptor_count, taken(outbox)) for outbox in outboxes], list(map(type, peers.notices())), error
    peers.close()
    return result


class Talk:
    """Messages that fit their signatures, to objects that exist, in an order that no program would choose."""

    def __init__(self, dice, length=150):
        self._random = dice
        self._peers = furnished()
        self._highest = next(self._peers.numbers)
        self.turns = []  # who speaks, the bytes, and how many descriptors go with them
        self.said = set()
        with contextlib.suppress(ProtocolError):
            for _ in range(length):
                self._speak("from_weston" if self._random.random() < 0.25 else "from_app")
        self._peers.close()

    def _speak(self, side):
        numbers = (*range(1, self._highest), *range(FIRST_SERVER_ID, FIRST_SERVER_ID + 4))
        objects = [
            each for each in map(self._peers.client.find, numbers) if each and (each.alive or side != "from_app")
        ]
        choices = [
            (each, signature)
            for each in objects
            for signature in (each.interface.requests if side == "from_app" else each.interface.events)
            if side == "from_app" or not each.local
        ]
        target, signature = self._random.choice(choices)
        try:
            values = [self._value(kind, side, objects) for kind in signature.arguments]
        except IndexError:  # there is no object of the kind that it needs
            return
        if signature.name == "bind":
            interface, (name, version) = self._random.choice(list(self._peers.globals.items()))
            values = [name, interface, self._random.randint(1, version), self._value("+", side, objects)]
        elif signature.name == "delete_id":
            values = [self._random.choice(objects).number]
        data, descriptors = wire.encode(
            target.number if side == "from_app" else target.weston_number, signature, values
        )
        if not self.turns or self.turns[-1][0] != side:
            self.turns.append([side, b"", 0])
        self.turns[-1][1] += data
        self.turns[-1][2] += len(descriptors)
        self.said.add((target.interface.name, signature.name))
        getattr(self._peers.client, side)(data, descriptors)

    def _value(self, kind, side, objects):
        if kind[0] == "+" and side == "from_weston":
            return FIRST_SERVER_ID + self._random.randrange(4)
        if kind[0] == "+":
            self._highest += 1
            return self._highest - 1
        if kind[0] == "?" and self._random.random() < 0.2:
            return None
        if (kind := kind.lstrip("?")) == "h":
            return memory()
        plain = {"i": NUMBERS, "u": NUMBERS, "s": STRINGS, "a": (b"", b"\1\0\0\0")}.get(kind)
        return self._random.choice(plain or [e.number for e in objects if e.alive and e.interface.name == kind])
