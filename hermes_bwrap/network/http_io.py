"""The I/O of one HTTP transaction, between two non-blocking sockets."""

import select
import socket
from collections.abc import Callable
from contextlib import suppress

from hermes_bwrap.network.http_transaction import HttpTransaction
from hermes_bwrap.network.proxy_replies import Unreachable
from hermes_bwrap.network.proxy_request import MAX_HEAD, READ_SIZE

__all__ = ["HttpIo", "HttpTransaction"]

_DOWNLOAD_SIZE = 256 * 1024

Events = dict[socket.socket, int]


class HttpIo:
    """Moves the bytes of one HttpTransaction between the client's socket and the server's."""

    def __init__(self, transaction: HttpTransaction, client: socket.socket, server: socket.socket) -> None:
        self._transaction, self._client, self._server = transaction, client, server
        self._buffer = memoryview(bytearray())

    def carry(self, wait: Callable[[Events], Events]) -> None:
        """Stream both ways at once, reading a side only when the other has taken all that came from it."""
        transaction, client, server = self._transaction, self._client, self._server
        listening = True
        while transaction.to_client or not transaction.finished:
            has_room = not transaction.to_server and len(transaction.untrusted_rest) <= MAX_HEAD
            watched = {
                client: _events(read=listening and has_room, write=bool(transaction.to_client)),
                server: _events(read=not transaction.to_client, write=bool(transaction.to_server)),
            }
            ready = wait(watched)
            if ready.get(client, 0) & select.POLLOUT:
                with suppress(BlockingIOError):
                    del transaction.to_client[: client.send(transaction.to_client, socket.MSG_NOSIGNAL)]
            if ready.get(client, 0) & select.POLLIN:
                with suppress(BlockingIOError):  # part of a TLS record
                    listening = self._read_client()
            if ready.get(server, 0) & select.POLLOUT:
                self._write_server()
            if ready.get(server, 0) & select.POLLIN:
                with suppress(BlockingIOError):
                    (self._pass_body if transaction.plain_bytes_left else self._read_server)()

    def _read_client(self) -> bool:
        untrusted_data = self._client.recv(READ_SIZE)
        self._transaction.from_client(untrusted_data)
        if not untrusted_data and not self._transaction.untrusted_rest:
            with suppress(OSError):
                self._server.shutdown(socket.SHUT_WR)  # the only way for a slow server to learn that its client gave up
        return bool(untrusted_data)

    def _write_server(self) -> None:
        outbox = self._transaction.to_server
        try:
            del outbox[: self._server.send(outbox, socket.MSG_NOSIGNAL)]
        except BlockingIOError:
            return
        except OSError:
            outbox.clear()  # it may have answered before it stopped reading

    def _read_server(self) -> None:
        self._transaction.from_server(bytes(self._receive(READ_SIZE)))

    def _pass_body(self) -> None:
        """Send body bytes straight on to the client, without h11. They are the bulk of a download."""
        data, sent = self._receive(min(self._transaction.plain_bytes_left, _DOWNLOAD_SIZE)), 0
        if not data:
            raise Unreachable(self._transaction.destination, "its response is broken or cut short")
        with suppress(BlockingIOError):
            sent = self._client.send(data, socket.MSG_NOSIGNAL)
        self._transaction.to_client.extend(data[sent:])
        self._transaction.passed_on(len(data))

    def _receive(self, size: int) -> memoryview:
        """Read from the server into one reused buffer, as a new one of this size would cost page faults each time."""
        if len(self._buffer) < size:
            self._buffer = memoryview(bytearray(size))
        try:
            return self._buffer[: self._server.recv_into(self._buffer, size)]
        except BlockingIOError:
            raise
        except OSError:
            raise Unreachable(self._transaction.destination, "it reset the connection") from None


def _events(*, read: bool, write: bool) -> int:
    return (select.POLLIN if read else 0) | (select.POLLOUT if write else 0)
