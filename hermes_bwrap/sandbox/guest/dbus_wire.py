"""Read and write D-Bus's wire format. The guest has only the standard library, so it cannot use jeepney."""

from __future__ import annotations

import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

CALL, RETURN, ERROR, SIGNAL = 1, 2, 3, 4
NO_REPLY_EXPECTED = 1
PATH, INTERFACE, MEMBER, ERROR_NAME, REPLY_SERIAL, DESTINATION, SENDER, SIGNATURE = range(1, 9)
_FIELD_TYPES = {PATH: "o", REPLY_SERIAL: "u", SIGNATURE: "g"}  # the others are strings
_NUMBERS = {"y": "B", "n": "h", "q": "H", "i": "i", "u": "I", "b": "I", "h": "I", "x": "q", "t": "Q", "d": "d"}
_FIXED_BYTES = 16
MAX_BYTES = 1 << 27  # D-Bus's own limit


class Message:
    """A parsed D-Bus message. `fields` holds its header fields by code."""

    def __init__(self, kind: int, flags: int, serial: int, fields: dict[int, Any], arguments: list[Any]) -> None:
        self.kind, self.flags, self.serial, self.fields = kind, flags, serial, fields
        self.arguments = arguments


def _types(signature: str) -> list[str]:
    """Split a signature into complete types."""
    found, start, depth = [], 0, 0
    for end, letter in enumerate(signature, 1):
        depth += (letter in "({") - (letter in ")}")
        if not depth and letter != "a":
            found.append(signature[start:end])
            start = end
    return found


def _alignment(kind: str) -> int:
    return 8 if kind[0] in "({" else 1 if kind in "gv" else struct.calcsize(_NUMBERS.get(kind, "I"))


class _Reader:
    """Reads values from a message.

    A variant is read as its value, a structure or a dictionary's entry as a tuple, and "ay" as bytes.
    """

    def __init__(self, data: bytes, order: str) -> None:
        self.data, self.order, self.place = data, order, 0

    def take(self, kind: str) -> Any:
        self.place += -self.place % _alignment(kind)
        if kind in _NUMBERS:
            start, self.place = self.place, self.place + _alignment(kind)
            return struct.unpack_from(self.order + _NUMBERS[kind], self.data, start)[0]
        if kind == "v":
            return self.take(self.take("g"))
        if kind[0] in "({":
            return tuple(self.take(each) for each in _types(kind[1:-1]) or ["y"])
        length = self.take("y" if kind == "g" else "u")
        if kind[0] == "a" and kind != "ay":
            self.place += -self.place % _alignment(kind[1:])
            end, items = self.place + length, []
            while self.place < end:
                items.append(self.take(kind[1:]))
            return items
        content = self.data[self.place : self.place + length]
        self.place += length + (kind != "ay")
        return content if kind == "ay" else content.decode(errors="replace")


def read(stream: BinaryIO) -> Message | None:
    """Return the next message, or None at the stream's end or a malformed message, after which no more can be read."""
    try:
        return _read(stream)
    except (struct.error, IndexError, RecursionError):
        return None


def _read(stream: BinaryIO) -> Message | None:
    if len(fixed := stream.read(_FIXED_BYTES)) < _FIXED_BYTES:
        return None
    order = "<" if fixed[:1] == b"l" else ">"
    kind, flags, body_length, serial, fields_length = struct.unpack(f"{order}xBBxIII", fixed)
    if fields_length + body_length > MAX_BYTES:
        return None
    header = _Reader(stream.read(fields_length + -fields_length % 8), order)
    fields = {}
    while header.place < fields_length:
        code = header.take("y")
        fields[code] = header.take(header.take("g"))
        header.place += -header.place % 8
    body = _Reader(stream.read(body_length), order)
    return Message(kind, flags, serial, fields, [body.take(each) for each in _types(str(fields.get(SIGNATURE, "")))])


def write(kind: int, serial: int, fields: dict[int, Any], types: list[str], values: list[Any]) -> bytes:
    header, body = bytearray(), bytearray()
    for code, value in {**fields, SIGNATURE: "".join(types)}.items():
        _put(header, "(yv)", (code, (_FIELD_TYPES.get(code, "s"), value)))
    for index, value in enumerate(values):
        _put(body, types[index], value)
    fixed = struct.pack("<cBBBIII", b"l", kind, NO_REPLY_EXPECTED, 1, len(body), serial, len(header))
    return fixed + header + bytes(-len(header) % 8) + body


def _put(data: bytearray, kind: str, value: Any) -> None:
    """Append a value. A variant is given as its type and its value."""
    data += bytes(-len(data) % _alignment(kind))
    if kind in _NUMBERS:
        data += struct.pack(f"<{_NUMBERS[kind]}", value)
    elif kind in "gso":
        _put(data, "y" if kind == "g" else "u", len(value.encode()))
        data += value.encode() + b"\0"
    elif kind == "v":
        _put(data, "g", value[0])
        _put(data, *value)
    elif kind[0] == "a":
        length_at = len(data)
        data += bytes(4 + -(length_at + 4) % _alignment(kind[1:]))
        start = len(data)
        for item in value:
            _put(data, kind[1:], item)
        struct.pack_into("<I", data, length_at, len(data) - start)
    else:
        for index, each in enumerate(_types(kind[1:-1])):
            _put(data, each, value[index])
