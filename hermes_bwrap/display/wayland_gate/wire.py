"""Parse and encode Wayland's wire format."""

import struct
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hermes_bwrap.display.gate_buffers import Descriptor, ProtocolError
from hermes_bwrap.display.wayland_gate.protocol import Signature

MAX_MESSAGE_BYTES = 4096  # libwayland's own limit
MAX_WAITING_DESCRIPTORS = 64

_HEADER = struct.Struct("=II")
_INT = struct.Struct("=i")
_UINT = struct.Struct("=I")


class Message(NamedTuple):
    """One message whose arguments are not yet parsed. `raw` includes the header."""

    sender: int
    opcode: int
    raw: bytes


class Reader:
    """Cuts one direction of a connection into messages."""

    def __init__(self) -> None:
        self._rest = b""
        self.descriptors: deque[Descriptor] = deque()

    def feed(self, data: bytes, descriptors: Sequence[Descriptor]) -> Iterator[Message]:
        self.descriptors.extend(descriptors)
        data, start = self._rest + data, 0
        while len(data) - start >= _HEADER.size:
            sender, word = _HEADER.unpack_from(data, start)
            size = word >> 16
            if size % 4 or not _HEADER.size <= size <= MAX_MESSAGE_BYTES:
                raise ProtocolError(f"a message cannot be {size} bytes long")
            if len(data) - start < size:
                break
            yield Message(sender, word & 0xFFFF, data[start : start + size])
            start += size
        self._rest = data[start:]
        if len(self.descriptors) > MAX_WAITING_DESCRIPTORS:
            raise ProtocolError("too many descriptors came without a message")

    def arguments(self, message: Message, signature: Signature) -> list[Any]:
        """Return the message's values, with objects as their numbers."""
        values: list[Any] = []
        raw, position = message.raw, _HEADER.size
        for kind in signature.arguments:
            if kind == "h":
                if not self.descriptors:
                    raise ProtocolError(f"{signature.name} came without its descriptor")
                values.append(self.descriptors.popleft())
                continue
            if position + 4 > len(raw):
                raise ProtocolError(f"{signature.name} is too short")
            (value,) = (_INT if kind == "i" else _UINT).unpack_from(raw, position)
            position += 4
            if kind in ("s", "?s", "a"):
                content = raw[position : position + value]
                position += value + -value % 4
                value = content if kind == "a" else _string(content, nullable=kind == "?s")
            values.append(value)
        if position != len(raw):
            raise ProtocolError(f"{signature.name} has the wrong length")
        return values


def _string(content: bytes, *, nullable: bool) -> str | None:
    if nullable and not content:
        return None
    if not content or content.find(0) != len(content) - 1:
        raise ProtocolError("a string does not end at its first NUL")
    return content[:-1].decode(errors="surrogateescape")


def encode(sender: int, signature: Signature, values: Sequence[Any]) -> tuple[bytes, list[Descriptor]]:
    body, descriptors = b"", []
    for kind, value in zip(signature.arguments, values, strict=True):
        if kind == "h":
            descriptors.append(value)
        elif isinstance(value, str | bytes):
            content = value if isinstance(value, bytes) else value.encode(errors="surrogateescape") + b"\0"
            body += _UINT.pack(len(content)) + content + bytes(-len(content) % 4)
        else:
            body += _UINT.pack((value or 0) & 0xFFFFFFFF)
    return _HEADER.pack(sender, (_HEADER.size + len(body)) << 16 | signature.opcode) + body, descriptors


def words(values: Sequence[int]) -> bytes:
    """Return an array argument of 32-bit numbers."""
    return struct.pack(f"={len(values)}I", *values)
