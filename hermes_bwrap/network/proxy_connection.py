"""Serve one client of the proxy: the I/O around the protocol code, on that client's thread.

Both sockets are non-blocking, and every wait also watches the client, so that shutting it down ends the thread.
"""

from __future__ import annotations

import contextlib
import importlib
import select
import socket
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from hermes_bwrap.network import socks
from hermes_bwrap.network.inspection import HeldKey, Inspection
from hermes_bwrap.network.proxy_replies import ESTABLISHED, TLS_ACCESS_DENIED, TLS_INTERNAL_ERROR, Refused, Unreachable
from hermes_bwrap.network.proxy_request import READ_SIZE, Head, HeadReader, tunnel_destination
from hermes_bwrap.network.rules import Decision, Destination
from hermes_bwrap.network.tunnel_check import HeldKeyTunnelCheck, TunnelCheck, Verdict

if TYPE_CHECKING:
    from hermes_bwrap.network.http_transaction import HttpTransaction
    from hermes_bwrap.network.inspected_transaction import InspectedTransaction

_LINGER_SECONDS = 2.0
_PAUSE_SECONDS = 0.5
_REMOVED = "a cookie, or a header that could hold another credential, was removed from a request"


class _Served(Exception):
    """An InspectedConnection has served the client to its end."""


class ProxyConnection:
    """Serves one client's CONNECT, SOCKS5 or plain HTTP requests until the relay can take over."""

    def __init__(
        self,
        client: socket.socket,
        dial: Callable[[Destination], socket.socket],
        report: Callable[[Decision], None],
        section: str,
        handshake_seconds: float,
        inspection: Callable[[], Inspection | None] = lambda: None,
    ) -> None:
        """`inspection` returns what came with the latest connection from `dial`, if its host has a held key."""
        self._inspection = inspection
        self._client = client
        self._dial = dial
        self._report = report
        self._section = section
        self._handshake_seconds = handshake_seconds
        self._server: socket.socket | None = None
        self._socks: socks.Handshake | None = None  # until its request is answered
        self._tunnel: TunnelCheck | None = None
        self._transaction: HttpTransaction | None = None
        self._direct: Destination | None = None  # until it has been dialled
        self._held: Inspection | None = None  # of the latest connection to a server
        self._has_reported_removal = False

    def serve(self, direct: Destination | None = None) -> socket.socket | None:
        """Return the server's socket once there is nothing more to check, or None when the connection is over.

        `direct` is the destination of a client that knows of no proxy. Its connection counts as a tunnel.
        """
        self._direct = direct
        try:
            if self._serve_requests(direct):
                server, self._server = self._server, None
                return server
        except _Served:
            return None
        except Refused as refusal:
            self._report(refusal.decision)
            self._reply(self._encode_refusal(refusal))
        except Unreachable as failure:
            reply = socks.reply(socks.HOST_UNREACHABLE) if self._socks else failure.reply()
            self._reply(self._for_direct_client(reply, TLS_INTERNAL_ERROR) if self._direct else reply)
        finally:
            self._drop_server()
        self._linger()
        return None

    def _serve_requests(self, tunnel: Destination | None) -> bool:
        """Serve requests. Return True once one leaves the rest to the relay, and False when there are no more."""
        if tunnel:
            if (untrusted_rest := self._open_tunnel(tunnel, b"", b"")) is None:
                return True
        elif (untrusted_rest := self._receive(self._deadline())).startswith(bytes([socks.VERSION])):
            tunnel, untrusted_early = self._read_socks(untrusted_rest)
            if (untrusted_held := self._open_tunnel(tunnel, socks.reply(socks.SUCCEEDED), untrusted_early)) is None:
                return True
            untrusted_rest = untrusted_held
        return self._serve_http(tunnel, untrusted_rest)

    def _serve_http(self, tunnel: Destination | None, untrusted_rest: bytes) -> bool:
        while head := self._read_head(untrusted_rest):
            if tunnel is None and (tunnel := tunnel_destination(head)):
                if (untrusted_held := self._open_tunnel(tunnel, ESTABLISHED, head.untrusted_rest)) is None:
                    return True
                untrusted_rest = untrusted_held
                continue
            transaction = self._serve_request(head, tunnel)
            if not transaction.reusable:
                return transaction.upgraded and not self._held
            untrusted_rest, self._transaction = transaction.untrusted_rest, None
        return False

    def _read_head(self, untrusted_data: bytes) -> Head | None:
        reader, deadline = HeadReader(), self._deadline()
        while (head := reader.feed(untrusted_data)) is None:
            if not (untrusted_data := self._receive(deadline)):
                return None
        return head

    def _read_socks(self, untrusted_data: bytes) -> tuple[Destination, bytes]:
        """Do the SOCKS5 handshake. Return the destination, and what the client sent after its request."""
        handshake = self._socks = socks.Handshake()
        deadline = self._deadline()
        while untrusted_data:
            try:
                destination = handshake.feed(untrusted_data)
            finally:
                self._send(self._client, bytes(handshake.to_client))
                handshake.to_client.clear()
            if destination:
                return destination, bytes(handshake.untrusted_rest)
            untrusted_data = self._receive(deadline)
        raise ConnectionAbortedError

    def _open_tunnel(self, destination: Destination, success: bytes, untrusted_early: bytes) -> bytes | None:
        """Open a tunnel. Return the start of the plain HTTP in it, or None if the relay can take the rest."""
        server = self._connect(destination)
        self._socks, self._direct = None, None
        self._tunnel = (HeldKeyTunnelCheck if self._held else TunnelCheck)(destination)
        self._send(self._client, success)
        verdict = self._check_tunnel(self._tunnel, server, untrusted_early)
        if verdict is Verdict.HTTP:
            if self._tunnel.released:  # this connection has had the start of the request, which is rebuilt
                self._drop_server()
            return bytes(self._tunnel.untrusted_held)
        if self._held and self._tunnel.is_tls:
            module = importlib.import_module("hermes_bwrap.network.inspected_connection")  # it needs ssl and h11
            shared = (self._client, self._dial, self._report, self._section, self._handshake_seconds, self._inspection)
            module.InspectedConnection(*shared, self._held, self._tunnel.release(verdict)).take_over(
                destination, server
            )
            raise _Served
        self._send(server, self._tunnel.release(verdict))
        return None

    def _connect(self, destination: Destination) -> socket.socket:
        self._server = self._dial(destination)
        self._held = self._inspection()
        return self._server

    def _check_tunnel(self, check: TunnelCheck, server: socket.socket, untrusted_early: bytes) -> Verdict:
        """Read the client until there is a verdict. The server's bytes pass meanwhile, since it may speak first."""
        verdict = check.feed(untrusted_early) if untrusted_early else None
        deadline: float | None = self._deadline()
        watched = {self._client: select.POLLIN, server: select.POLLIN}
        while verdict is None:
            if untrusted_released := check.release(None):
                self._send(server, untrusted_released)
                deadline = None
            pause = time.monotonic() + _PAUSE_SECONDS
            may_pause = check.is_holding and not check.client_has_paused and (deadline is None or pause < deadline)
            try:
                ready = self._wait(watched, pause if may_pause else deadline)
            except TimeoutError:
                if not may_pause:
                    raise
                check.note_pause()
                continue
            if self._client in ready:
                verdict = check.feed(self._client.recv(READ_SIZE))
            elif data := server.recv(READ_SIZE):
                self._send(self._client, data)
                if not check.is_holding:
                    deadline = None  # a client that only listens owes no handshake
                    continue
            else:
                self._client.shutdown(socket.SHUT_WR)
                del watched[server]
            deadline = deadline or self._deadline()
        return verdict

    def _serve_request(self, head: Head, tunnel: Destination | None) -> HttpTransaction:
        from hermes_bwrap.network import http_io  # it needs h11, which a tunnel does not

        transaction = self._transaction = http_io.HttpTransaction(head, tunnel)
        server = self._server or self._connect(transaction.destination)
        if self._held:  # without TLS no key is sent, and other credentials are refused all the same
            transaction = self._serve_inspected(head, tunnel, [{**key, "value": ""} for key in self._held["keys"]])
        else:
            http_io.HttpIo(transaction, self._client, server).carry(lambda watched: self._wait(watched, None))
            if transaction.upgraded:
                self._send(server, transaction.untrusted_rest)
        if transaction.reusable:
            self._drop_server()
        return transaction

    def _serve_inspected(self, head: Head, tunnel: Destination | None, keys: Sequence[HeldKey]) -> InspectedTransaction:
        module = importlib.import_module("hermes_bwrap.network.inspected_transaction")
        transaction: InspectedTransaction = module.InspectedTransaction(head, tunnel, keys)
        self._transaction = transaction
        if transaction.credentials.has_removed and not self._has_reported_removal:
            self._has_reported_removal = True
            self._report(Decision(transaction.destination.host, transaction.destination.port, True, _REMOVED))
        http_io = importlib.import_module("hermes_bwrap.network.http_io").HttpIo(
            transaction, self._client, self._server
        )
        http_io.carry(lambda watched: self._wait(watched, None))
        return transaction

    def _encode_refusal(self, refusal: Refused) -> bytes:
        """Return a refusal in the protocol that the client is speaking at this point."""
        if self._socks:
            return self._socks.refusal
        if self._direct:
            return self._for_direct_client(refusal.reply(self._section), TLS_ACCESS_DENIED)
        return TLS_ACCESS_DENIED if self._tunnel and self._tunnel.is_tls else refusal.reply(self._section)

    def _for_direct_client(self, response: bytes, alert: bytes) -> bytes:
        """Return the alert to a client that has begun TLS, and else the text: ssh, for one, shows it."""
        with contextlib.suppress(TimeoutError):
            if self._receive(time.monotonic() + _PAUSE_SECONDS).startswith(b"\x16"):
                return alert
        return response

    def _reply(self, reply: bytes) -> None:
        if self._transaction is None or not self._transaction.answered:
            self._send(self._client, reply)
        else:
            self._send(self._client, bytes(self._transaction.to_client))

    def _linger(self) -> None:
        """Read and discard the client's input for a while: one that is cut off as it sends never reads the reply."""
        self._client.shutdown(socket.SHUT_WR)
        deadline = time.monotonic() + _LINGER_SECONDS
        while self._receive(deadline):
            pass

    def _drop_server(self) -> None:
        if self._server is not None:
            self._server.close()
            self._server = None

    def _deadline(self) -> float:
        return time.monotonic() + self._handshake_seconds

    def _receive(self, deadline: float) -> bytes:
        while True:
            self._wait({self._client: select.POLLIN}, deadline)
            with contextlib.suppress(BlockingIOError):  # part of a TLS record
                return self._client.recv(READ_SIZE)

    def _send(self, sock: socket.socket, data: bytes) -> None:
        deadline = self._deadline()
        while data:
            try:
                data = data[sock.send(data, socket.MSG_NOSIGNAL) :]
            except BlockingIOError:
                self._wait({sock: select.POLLOUT}, deadline)

    def _wait(self, watched: dict[socket.socket, int], deadline: float | None) -> dict[socket.socket, int]:
        """Wait, and return the watched events that came. A socket that has failed counts as ready for all of them."""
        poller = select.poll()
        poller.register(self._client, 0)
        for sock, events in watched.items():
            if events:
                poller.register(sock, events)
        left = None if deadline is None else deadline - time.monotonic()
        if left is not None and left <= 0:
            raise TimeoutError
        came = dict(poller.poll(None if left is None else left * 1000))
        ready = {}
        for sock, events in watched.items():
            got = came.get(sock.fileno(), 0)
            if got := events if got & (select.POLLHUP | select.POLLERR) else got:
                ready[sock] = got
        if not ready:
            raise ConnectionAbortedError if came else TimeoutError
        return ready
