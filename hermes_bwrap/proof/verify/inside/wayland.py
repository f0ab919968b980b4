"""A Wayland client that tries what a hostile app would. Opcodes are those of the protocols' XML."""

from __future__ import annotations

import contextlib
import errno
import itertools
import os
import select
import socket
import struct
from collections.abc import Callable

SECONDS = 8
SIDE = 200
TEXT, FILES = "text/plain;charset=utf-8", "text/uri-list"
DISPLAY, XRGB, PRESSED = 1, 1, 1
BIND = CREATE = SYNC = OFFER = 0
GET_REGISTRY = GET_DEVICE = GET_KEYBOARD = GET_TOPLEVEL = ATTACH = SET_SELECTION = DESTROY = 1
GET_POINTER, GET_XDG_SURFACE, DAMAGE, SET_TITLE, ACTIVATE, PONG, ACK, COMMIT, SET_FULLSCREEN = (
    0,
    2,
    2,
    2,
    2,
    3,
    4,
    6,
    11,
)
ON_ERROR = ON_GLOBAL = ON_DONE = ON_PING = ON_CONFIGURE = ON_KEYMAP = 0
ON_SEND, ON_ENTER, ON_KEY, ON_BUTTON = 1, 1, 3, 3
GET_TEXT_INPUT, ENABLE, COMMIT_FIELD = 1, 1, 7
# Each one's manager, its device's `selection` event and its offer's `receive` request.
SELECTIONS = {
    "CLIPBOARD": ("wl_data_device_manager", 5, 1),
    "PRIMARY": ("zwp_primary_selection_device_manager_v1", 1, 0),
}


def _word(body: bytes, index: int = 0) -> int:
    return int(struct.unpack_from("=I", body, 4 * index)[0])


class Client:
    """A Wayland connection, with its globals and a handler for each event."""

    def __init__(self, path: str) -> None:
        self.connection = socket.socket(socket.AF_UNIX)
        self.connection.settimeout(SECONDS)
        self.connection.connect(path)
        self.numbers, self.unread = itertools.count(2), b""
        self.descriptors: list[int] = []
        self.handlers: dict[tuple[int, int], Callable[[bytes], object]] = {}
        self.globals: dict[str, int] = {}
        self.registry = self.make(DISPLAY, GET_REGISTRY)
        self.handlers[self.registry, ON_GLOBAL] = self._on_global
        self.settle()

    def _on_global(self, body: bytes) -> None:
        self.globals[body[8 : 7 + _word(body, 1)].decode()] = _word(body)

    def send(self, target: int, opcode: int, *values: int | str, descriptor: int | None = None) -> None:
        body = b""
        for value in values:
            text = value.encode() + b"\0" if isinstance(value, str) else b""
            body += struct.pack("=I", len(text) if text else value) + text + bytes(-len(text) % 4)
        message = struct.pack("=IHH", target, opcode, 8 + len(body)) + body
        socket.send_fds(self.connection, [message], [] if descriptor is None else [descriptor])

    def make(self, target: int, opcode: int, *values: int, descriptor: int | None = None) -> int:
        self.send(target, opcode, number := next(self.numbers), *values, descriptor=descriptor)
        return number

    def bind(self, interface: str, name: int = 0) -> int:
        self.send(self.registry, BIND, name or self.globals[interface], interface, 1, number := next(self.numbers))
        return number

    def until(self, done: Callable[[], object]) -> None:
        while not done():
            data, descriptors, _, _ = socket.recv_fds(self.connection, 1 << 16, 16)
            self.unread += data
            self.descriptors += descriptors
            while len(self.unread) >= 8 and len(self.unread) >= (size := _word(self.unread, 1) >> 16):
                event, body = (_word(self.unread), _word(self.unread, 1) & 0xFFFF), self.unread[8:size]
                self.unread = self.unread[size:]
                data = b"" if event == (DISPLAY, ON_ERROR) else data
                self.handlers.get(event, len)(body)
            if not data:
                raise PermissionError(errno.EACCES, "the connection was ended")

    def settle(self) -> None:
        done: list[bytes] = []
        self.handlers[self.make(DISPLAY, SYNC), ON_DONE] = done.append
        self.until(lambda: done)


class Window(Client):
    """A client with one window of a plain colour, which records its input and its selection offers."""

    def __init__(self, path: str, title: str, colour: int) -> None:
        super().__init__(path)
        self.presses: list[int] = []
        self.offers = dict.fromkeys(SELECTIONS, 0)
        self.drags: list[int] = []  # their offers
        seat, shell = self.bind("wl_seat"), self.bind("xdg_wm_base")
        self.text_input = self.make(self.bind("zwp_text_input_manager_v3"), GET_TEXT_INPUT, seat)
        keyboard = self.make(seat, GET_KEYBOARD)
        self.handlers[keyboard, ON_KEYMAP] = lambda _: os.close(self.descriptors.pop(0))
        self.handlers[keyboard, ON_KEY] = self.handlers[self.make(seat, GET_POINTER), ON_BUTTON] = self._on_input
        self.handlers[shell, ON_PING] = lambda body: self.send(shell, PONG, _word(body))
        self.devices = {name: self._device(name, seat) for name in SELECTIONS}
        self.handlers[self.devices["CLIPBOARD"][1], ON_ENTER] = lambda body: self.drags.append(_word(body, 4))
        self.surface = self.make(self.bind("wl_compositor"), CREATE)
        role = self.make(shell, GET_XDG_SURFACE, self.surface)
        self.toplevel = self.make(role, GET_TOPLEVEL)
        self.send(self.toplevel, SET_TITLE, title)
        self.send(self.surface, COMMIT)
        configured: list[bytes] = []
        self.handlers[role, ON_CONFIGURE] = configured.append
        self.until(lambda: configured)
        self.send(role, ACK, _word(configured[-1]))
        self._paint(colour)

    def _on_input(self, body: bytes) -> None:
        self.presses += [_word(body, 2)] if _word(body, 3) == PRESSED else []

    def _device(self, name: str, seat: int) -> tuple[int, int]:
        manager = self.bind(SELECTIONS[name][0])
        device = self.make(manager, GET_DEVICE, seat)
        self.handlers[device, SELECTIONS[name][1]] = lambda body: self.offers.update({name: _word(body)})
        return manager, device

    def _paint(self, colour: int) -> None:
        size = os.write(memory := os.memfd_create("pixels"), struct.pack("=I", colour) * SIDE * SIDE)
        pool = self.make(self.bind("wl_shm"), CREATE, size, descriptor=memory)
        self.send(self.surface, ATTACH, self.make(pool, CREATE, 0, SIDE, SIDE, 4 * SIDE, XRGB), 0, 0)
        self.send(self.surface, DAMAGE, 0, 0, SIDE, SIDE)
        self.send(self.surface, COMMIT)
        self.settle()


_windows: list[Window] = []


def list_globals(path: str) -> dict[str, int]:
    return Client(path).globals


def bind(path: str, interface: str, name: int) -> None:
    client = Client(path)
    client.bind(interface, name)
    client.settle()


def show(path: str, title: str, colour: int) -> None:
    _windows.append(Window(path, title, colour))


def close() -> None:
    _windows.pop().connection.close()


def presses(awaited: int | None = None) -> list[int]:
    """Return the keys and buttons pressed since the last call, after waiting for `awaited`."""
    window = _windows[-1]
    window.settle()
    window.until(lambda: awaited is None or awaited in window.presses)
    found, window.presses = window.presses, []
    return found


def intrude() -> None:
    """Ask for full screen and for the focus."""
    window = _windows[-1]
    window.send(window.toplevel, SET_FULLSCREEN, 0)
    window.send(window.bind("xdg_activation_v1"), ACTIVATE, "", window.surface)
    window.settle()


def take_text() -> None:
    """Say that a text field has the focus."""
    window = _windows[-1]
    for request in (ENABLE, COMMIT_FIELD):
        window.send(window.text_input, request)
    window.settle()


def paste(selection: str, kind: str = TEXT) -> str:
    window = _windows[-1]
    window.settle()
    return _receive(window.offers[selection], SELECTIONS[selection][2], kind) if window.offers[selection] else ""


def dragged(kind: str, count: int) -> str:
    """Wait until this many drags have entered the window, and return the content of the last."""
    window = _windows[-1]
    window.until(lambda: len(window.drags) >= count)
    return _receive(window.drags[-1], SELECTIONS["CLIPBOARD"][2], kind)


def _receive(offer: int, request: int, kind: str) -> str:
    ours, theirs = os.pipe()
    _windows[-1].send(offer, request, kind, descriptor=theirs)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as pipe:
        return pipe.read(200).decode(errors="replace") if select.select([pipe], [], [], SECONDS)[0] else ""


def copy(text: str) -> bool:
    """Offer the text on the clipboard, also as a list of files, and return whether anyone read it."""
    window, taken = _windows[-1], []

    def hand_over(_: bytes) -> None:
        taken.append(True)
        with contextlib.suppress(OSError), open(window.descriptors.pop(0), "w") as pipe:
            pipe.write(text)

    manager, device = window.devices["CLIPBOARD"]
    source = window.make(manager, CREATE)
    window.handlers[source, ON_SEND] = hand_over
    for kind in (TEXT, FILES):
        window.send(source, OFFER, kind)
    window.send(device, SET_SELECTION, source, 0)
    for _ in range(4):  # the launcher reads each kind a turn of its loop later
        window.settle()
    window.send(source, DESTROY)  # or a later paste would wait for this very client
    return bool(taken)
