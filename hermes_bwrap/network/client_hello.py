"""Read the server name from a TLS ClientHello. No I/O.

Whatever a server might read differently from us is a ValueError, whose message is a lower-case clause.
"""

from dataclasses import dataclass

RECORD_TYPES = range(20, 25)

_HANDSHAKE_RECORD = 22
_RECORD_HEADER = 5
_MAX_RECORD = 16 * 1024
_CLIENT_HELLO = 1
_MESSAGE_HEADER = 4
_VERSION_AND_RANDOM = 34
_SERVER_NAME = 0
_HOST_NAME = 0
_MAX_BYTES = 64 * 1024
_USUAL_VERSIONS = (b"\3\1", b"\3\2", b"\3\3", b"\3\4")
_MAX_ENCRYPTED_RECORD = _MAX_RECORD + 2048
_HELLO_SIZES = range(_VERSION_AND_RANDOM, 256 * 1024)  # wider than what servers take
_MOST_LEADING_RECORDS = 64

_MALFORMED = "its TLS ClientHello is malformed"


@dataclass(frozen=True)
class ClientHello:
    """The one field of a ClientHello that the proxy checks: the server name (SNI), if there is one."""

    untrusted_server_name: bytes | None


def could_be_tls(untrusted_start: bytes | bytearray) -> bool | None:
    """Return whether a server might read a ClientHello from a stream that starts so, or None if more must come.

    The version alone cannot rule that out: some servers ignore it, and skip alerts and empty records. So the records
    are followed as far as the first handshake message's header, which comes before any name.
    """
    if untrusted_start[0] in RECORD_TYPES and untrusted_start[1:3] in _USUAL_VERSIONS:
        return True
    message, position = b"", 0
    for _ in range(_MOST_LEADING_RECORDS):
        header = untrusted_start[position : position + _RECORD_HEADER]
        if header and header[0] not in RECORD_TYPES:
            return False
        if len(header) < _RECORD_HEADER:
            return None
        start, size = position + _RECORD_HEADER, int.from_bytes(header[3:])
        if header[0] == _HANDSHAKE_RECORD:
            message += untrusted_start[start : start + min(size, _MESSAGE_HEADER)]
        elif size > _MAX_ENCRYPTED_RECORD:
            return False
        if message and message[0] != _CLIENT_HELLO:
            return False
        if len(message) >= _MESSAGE_HEADER:
            return int.from_bytes(message[1:_MESSAGE_HEADER]) in _HELLO_SIZES
        if (position := start + size) > _MAX_BYTES and len(untrusted_start) > _MAX_BYTES:
            break
    return True


class HelloReader:
    """Reassembles a ClientHello from any number of reads and records."""

    def __init__(self) -> None:
        self._untrusted_records = bytearray()
        self._untrusted_message = bytearray()
        self._taken = 0

    def feed(self, untrusted_data: bytes) -> ClientHello | None:
        self._untrusted_records += untrusted_data
        while fragment := self._next_fragment():
            message = self._untrusted_message
            message += fragment
            if message[0] != _CLIENT_HELLO:
                raise ValueError("its TLS does not begin with a ClientHello")
            size = _MESSAGE_HEADER + int.from_bytes(message[1:_MESSAGE_HEADER])
            if len(message) > size:  # a second message could be a second ClientHello
                raise ValueError(_MALFORMED)
            if len(message) == size:
                return ClientHello(_server_name(_Fields(bytes(message[_MESSAGE_HEADER:]))))
        return None

    def _next_fragment(self) -> bytearray | None:
        records = self._untrusted_records
        if records and records[0] != _HANDSHAKE_RECORD:
            raise ValueError("its TLS does not begin with a ClientHello")
        if len(records) < _RECORD_HEADER:
            return None
        end = _RECORD_HEADER + int.from_bytes(records[3:_RECORD_HEADER])
        if not 0 < end - _RECORD_HEADER <= _MAX_RECORD:
            raise ValueError(_MALFORMED)
        if self._taken + end > _MAX_BYTES:
            raise ValueError("its TLS ClientHello is larger than 64 KiB")
        if len(records) < end:
            return None
        fragment = records[_RECORD_HEADER:end]
        del records[:end]
        self._taken += end
        return fragment


class _Fields:
    """A cursor that cannot run past the end of its bytes."""

    def __init__(self, untrusted: bytes) -> None:
        self._untrusted = untrusted
        self._offset = 0

    @property
    def left(self) -> int:
        return len(self._untrusted) - self._offset

    def take(self, size: int) -> bytes:
        if size > self.left:
            raise ValueError(_MALFORMED)
        self._offset += size
        return self._untrusted[self._offset - size : self._offset]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size))

    def vector(self, length_size: int) -> bytes:
        return self.take(self.number(length_size))

    def last_vector(self, length_size: int) -> bytes:
        vector = self.vector(length_size)
        if self.left:
            raise ValueError(_MALFORMED)
        return vector


def _server_name(hello: _Fields) -> bytes | None:
    hello.take(_VERSION_AND_RANDOM)
    hello.vector(1)  # session id
    hello.vector(2)  # cipher suites
    hello.vector(1)  # compression methods
    extensions = _Fields(hello.last_vector(2) if hello.left else b"")
    untrusted_name = None
    while extensions.left:
        kind, body = extensions.number(2), extensions.vector(2)
        if kind == _SERVER_NAME:
            names = _Fields(_Fields(body).last_vector(2))
            if untrusted_name is not None or names.number(1) != _HOST_NAME:
                raise ValueError(_MALFORMED)
            untrusted_name = names.last_vector(2)
    return untrusted_name
