"""TLS on a non-blocking socket, for either side. An SSLSocket cannot start from bytes that have already been read."""

import functools
import os
import socket
import ssl
from contextlib import suppress

_CHUNK = 128 * 1024


@functools.cache
def client_context() -> ssl.SSLContext:
    """Return the context with which real servers are checked."""
    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    return context


@functools.lru_cache(maxsize=32)
def server_context(certificate: str) -> ssl.SSLContext:
    """Return the context for a certificate and its private key, in PEM."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["http/1.1"])
    with open(os.memfd_create("certificate"), "w") as file:  # OpenSSL is given a certificate only by path
        print(certificate, file=file, flush=True)
        context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
    return context


class TlsSocket:
    """Stands in for a non-blocking socket. With a `host` it is the client, and else the server.

    A `send` that raises BlockingIOError must be repeated with data that starts the same.
    """

    def __init__(self, sock: socket.socket, context: ssl.SSLContext, host: str | None, received: bytes = b"") -> None:
        self._socket = sock
        self.fileno, self.close = sock.fileno, sock.close
        self._in, self._out = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._in, self._out, server_side=host is None, server_hostname=host)
        self._in.write(received)
        self._unsent = memoryview(b"")
        self._taken = 0  # plain bytes that are encrypted, but not yet counted as sent
        self._ended = False
        if sock.family != socket.AF_UNIX:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    @property
    def has_input(self) -> bool:
        """Whether there is something to read that `poll` does not show."""
        return bool(self._ended or self._in.pending or self._tls.pending())

    @property
    def has_output(self) -> bool:
        return bool(self._unsent or self._out.pending)

    def shake_hands(self) -> None:
        """Go on with the handshake. Raises BlockingIOError until it is done, and another OSError if it fails."""
        while True:
            try:
                self._tls.do_handshake()
                break
            except ssl.SSLWantReadError:
                self._flush()
                self._fill()
                if self._ended:
                    raise ConnectionResetError from None
        if self._tls.version() not in ("TLSv1.2", "TLSv1.3"):  # the system's settings may allow older ones
            raise ssl.SSLError("the version of TLS is too old")
        self._flush()

    def send(self, data: bytes | bytearray, _flags: int = 0) -> int:
        self._taken = self._taken or self._tls.write(data[:_CHUNK] if len(data) > _CHUNK else data)
        self._flush()
        taken, self._taken = self._taken, 0
        return taken

    def recv(self, size: int) -> bytes:
        buffer = memoryview(bytearray(size))
        return bytes(buffer[: self.recv_into(buffer, size)])

    def recv_into(self, buffer: memoryview, size: int) -> int:
        count = 0
        while count < size and not self._ended:
            try:
                more: int = self._tls.read(size - count, buffer[count:])  # type: ignore[assignment]
            except ssl.SSLWantReadError:
                if count:
                    break
                self._fill()
                continue
            except ssl.SSLZeroReturnError:
                more = 0
            self._ended = not more
            count += more
        return count

    def shutdown(self, how: int) -> None:
        with suppress(ssl.SSLError):  # it would wait for the other side's close_notify
            self._tls.unwrap()
        with suppress(BlockingIOError):
            self._flush()
        self._socket.shutdown(how)

    def _fill(self) -> None:
        self._ended = not self._in.write(self._socket.recv(_CHUNK))  # many peers close with no TLS alert

    def _flush(self) -> None:
        while self.has_output:
            self._unsent = self._unsent or memoryview(self._out.read())
            self._unsent = self._unsent[self._socket.send(self._unsent, socket.MSG_NOSIGNAL) :]
