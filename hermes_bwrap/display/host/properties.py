"""Read a few properties from the X server without python-xlib.

The app's plan waits for them, and python-xlib takes 27 ms to get ready.
"""

import struct
from typing import Self

from hermes_bwrap.display.host.address import Address, closed, refused

_SUCCESS = _REPLY = 1
_ERROR = 0
_INTERN_ATOM, _GET_PROPERTY, _GET_SELECTION_OWNER = 16, 20, 23
_MOST_WORDS = 1 << 18


class PropertyReader:
    """A blocking X connection that reads window properties and the owners of selections."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._socket = address.connect()
        self._socket.setblocking(True)
        self._answers = self._socket.makefile("rb")

    def __enter__(self) -> Self:
        try:
            self.root = self._shake_hands()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._answers.close()
        self._socket.close()

    def value(self, window: int, name: str) -> bytes:
        """Return a property's bytes, which are empty if there is no such window or property."""
        reply = self._ask(_GET_PROPERTY, struct.pack("<5I", window, self._atom(name), 0, 0, _MOST_WORDS))
        return reply[32 : 32 + reply[1] // 8 * _number(reply, 16)] if reply else b""

    def owner(self, selection: str) -> int:
        return _number(self._ask(_GET_SELECTION_OWNER, struct.pack("<I", self._atom(selection))), 8)

    def _atom(self, name: str) -> int:
        return _number(self._ask(_INTERN_ATOM, struct.pack("<Hxx", len(name)) + _padded(name.encode())), 8)

    def _shake_hands(self) -> int:
        """Set the connection up, and return the root window of the address's screen, or of the last one."""
        scheme, secret = self._address.cookie
        self._send(struct.pack("<cxHHHHxx", b"l", 11, 0, len(scheme), len(secret)) + _padded(scheme) + _padded(secret))
        status, words = struct.unpack("<B5xH", self._read(8))
        if status != _SUCCESS:
            raise refused(self._address)
        setup = self._read(4 * words)
        vendor_bytes, screens, formats = struct.unpack_from("<16xHxxBB", setup)
        position = 32 + vendor_bytes + -vendor_bytes % 4 + 8 * formats
        for _ in range(min(self._address.screen, screens - 1)):
            depths, position = setup[position + 39], position + 40
            for _ in range(depths):
                position += 8 + 24 * struct.unpack_from("<xxH", setup, position)[0]
        return _number(setup, position)

    def _ask(self, opcode: int, body: bytes) -> bytes:
        """Send a request and return its reply, or empty bytes after an error."""
        self._send(struct.pack("<BxH", opcode, 1 + len(body) // 4) + body)
        while (head := self._read(32))[0] not in (_REPLY, _ERROR):
            pass  # a few events go to every client
        return head + self._read(4 * _number(head, 4)) if head[0] == _REPLY else b""

    def _send(self, data: bytes) -> None:
        try:
            self._socket.sendall(data)
        except ConnectionError:
            raise closed(self._address) from None

    def _read(self, count: int) -> bytes:
        try:
            data = self._answers.read(count)
        except ConnectionError:
            data = b""
        if len(data) < count:
            raise closed(self._address)
        return data


def _number(data: bytes, position: int) -> int:
    return int.from_bytes(data[position : position + 4], "little")


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)
