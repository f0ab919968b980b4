"""Read and write as much of D-Bus's wire format as a notification needs: strings, numbers and lists of strings."""

from __future__ import annotations

import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

CALL, RETURN, ERROR = 1, 2, 3
NO_REPLY_EXPECTED = 1
MEMBER, ERROR_NAME, REPLY_SERIAL, DESTINATION, SENDER, SIGNATURE = 3, 4, 5, 6, 7, 8
_FIELD_TYPES = {ERROR_NAME: "s", REPLY_SERIAL: "u", DESTINATION: "s", SENDER: "s", SIGNATURE: "g"}
_FIXED_BYTES = 16
MAX_BYTES = 1 << 27  # D-Bus's own limit


class Message:
    """A parsed D-Bus message. `fields` holds its header fields by code."""

    def __init__(self, kind: int, flags: int, serial: int, fields: dict[int, Any], arguments: list[Any]) -> None:
        self.kind, self.flags, self.serial, self.fields = kind, flags, serial, fields
        self.arguments = arguments  # up to the first that is not a string or a number


class _Reader:
    def __init__(self, data: bytes, order: str) -> None:
        self.data, self.order, self.place = data, order, 0

    def take(self, kind: str) -> Any:
        if kind in "ub":
            self.place += -self.place % 4 + 4
            return struct.unpack_from(f"{self.order}I", self.data, self.place - 4)[0]
        if kind == "y":
            self.place += 1
            return self.data[self.place - 1]
        length = self.take("y" if kind == "g" else "u")
        self.place += length + 1
        return self.data[self.place - length - 1 : self.place - 1].decode(errors="replace")


def read(stream: BinaryIO) -> Message | None:
    """Return the next message, or None at the stream's end or a malformed message, after which no more can be read."""
    try:
        return _read(stream)
    except (struct.error, IndexError):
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
    body, arguments = _Reader(stream.read(body_length), order), []
    for letter in str(fields.get(SIGNATURE, "")):
        if letter not in "sogub":
            break
        arguments.append(body.take(letter))
    return Message(kind, flags, serial, fields, arguments)


def write(kind: int, serial: int, fields: dict[int, Any], types: list[str], values: list[Any]) -> bytes:
    header, body = bytearray(), bytearray()
    for code, value in {**fields, SIGNATURE: "".join(types)}.items():
        header += bytes(-len(header) % 8) + bytes([code])
        _put(header, "g", _FIELD_TYPES[code])
        _put(header, _FIELD_TYPES[code], value)
    for index, value in enumerate(values):
        _put(body, types[index], value)
    fixed = struct.pack("<cBBBIII", b"l", kind, NO_REPLY_EXPECTED, 1, len(body), serial, len(header))
    return fixed + header + bytes(-len(header) % 8) + body


def _put(data: bytearray, kind: str, value: Any) -> None:
    if kind in ("u", "b"):
        data += bytes(-len(data) % 4) + struct.pack("<I", value)
    elif kind == "g":
        data += bytes([len(value)]) + value.encode() + b"\0"
    elif kind == "s":
        _put(data, "u", len(value.encode()))
        data += value.encode() + b"\0"
    else:
        strings = bytearray()
        for string in value:
            _put(strings, "s", string)
        _put(data, "u", len(strings))
        data += strings
