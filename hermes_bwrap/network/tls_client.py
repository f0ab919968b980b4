"""The client's side of TLS, with no I/O. An SSLSocket cannot close one direction and go on reading the other."""

import contextlib
import ssl
from collections.abc import Callable

_CHUNK = 1 << 16


class PlainClient:
    """A connection with no TLS. `outgoing` is what waits for the socket."""

    def __init__(self) -> None:
        self.outgoing = bytearray()
        self.ended = False  # the server will send no more

    def shake_hands(self, send: Callable[[bytes], None], receive: Callable[[], bytes]) -> None:
        pass

    def write(self, data: bytes) -> None:
        self.outgoing += data

    def write_end(self) -> None:
        pass

    def read(self, received: bytes) -> bytes:
        """Return the plain text in `received`. Empty input means the end of the socket's stream."""
        self.ended = not received
        return received


class TlsClient(PlainClient):
    """Encrypts what is written into `outgoing`, and decrypts what is passed to `read`."""

    def __init__(self, context: ssl.SSLContext, host: str) -> None:
        super().__init__()
        self._in, self._out = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._in, self._out, server_hostname=host)

    def shake_hands(self, send: Callable[[bytes], None], receive: Callable[[], bytes]) -> None:
        while True:
            with contextlib.suppress(ssl.SSLWantReadError):
                self._tls.do_handshake()
                return send(self._out.read())
            send(self._out.read())
            if received := receive():
                self._in.write(received)
            else:
                self._in.write_eof()

    def write(self, data: bytes) -> None:
        self._tls.write(data)
        self.outgoing += self._out.read()

    def write_end(self) -> None:
        with contextlib.suppress(ssl.SSLWantReadError):  # for the server's close_notify, which may come much later
            self._tls.unwrap()
        self.outgoing += self._out.read()

    def read(self, received: bytes) -> bytes:
        self._in.write(received)
        data = bytearray()
        try:
            while more := self._tls.read(_CHUNK):
                data += more
            self.ended = True
        except ssl.SSLZeroReturnError:
            self.ended = True
        except ssl.SSLWantReadError:
            self.ended = not received  # many servers close with no TLS alert
        self.outgoing += self._out.read()
        return bytes(data)
