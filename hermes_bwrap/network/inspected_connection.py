"""Serve the requests inside a sandbox's TLS to a host that has a held key."""

import select
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from hermes_bwrap.network.http_io import Events
from hermes_bwrap.network.http_transaction import HttpTransaction
from hermes_bwrap.network.inspection import Inspection
from hermes_bwrap.network.proxy_connection import ProxyConnection
from hermes_bwrap.network.proxy_replies import BAD_GATEWAY, Refused, Unreachable
from hermes_bwrap.network.proxy_request import Head
from hermes_bwrap.network.rules import Decision, Destination
from hermes_bwrap.network.tls_socket import TlsSocket, client_context, server_context


class InspectedConnection(ProxyConnection):
    """Takes over a tunnel after its ClientHello is checked. Both of its sockets are TlsSockets."""

    def __init__(
        self,
        client: socket.socket,
        dial: Callable[[Destination], socket.socket],
        report: Callable[[Decision], None],
        section: str,
        handshake_seconds: float,
        inspection: Callable[[], Inspection | None],
        held: Inspection,
        untrusted_hello: bytes,
    ) -> None:
        self._client_tls = TlsSocket(client, server_context(held["certificate"]), None, untrusted_hello)
        super().__init__(cast(socket.socket, self._client_tls), dial, report, section, handshake_seconds, inspection)
        self._held = held
        self._key_names = [key["name"] for key in held["keys"]]

    def take_over(self, destination: Destination, server: socket.socket) -> None:
        """Serve the client to its end. `server` is the connection that was dialled for it."""
        self._server = server
        self.serve(destination)

    def _serve_requests(self, tunnel: Destination | None) -> bool:
        assert tunnel is not None
        self._direct, untrusted_data = None, b""
        # Some clients judge the certificate after the handshake, and then just close.
        with suppress(ssl.SSLError, ConnectionResetError, BrokenPipeError):
            self._shake_hands(self._client_tls)
            untrusted_data = self._receive(self._deadline())
        if not untrusted_data:
            reason = (
                "the client ended TLS before any request; if it failed because it pins certificates or has authorities "
                "of its own, make it trust the file in SSL_CERT_FILE, or stop holding this host's key with "
                + " and ".join(f"`hermes-bwrap key remove {name}`" for name in self._key_names)
            )
            self._report(Decision(tunnel.host, tunnel.port, False, reason))
            raise ConnectionAbortedError
        return self._serve_http(tunnel, untrusted_data)

    def _serve_request(self, head: Head, tunnel: Destination | None) -> HttpTransaction:
        assert tunnel is not None
        is_reused = self._connect_securely(tunnel)
        if self._held is None:  # the key is no longer held, so the client needs a new tunnel
            raise ConnectionAbortedError
        try:
            transaction = self._serve_inspected(head, tunnel, self._held["keys"])
        except Unreachable:
            if is_reused and self._transaction and not self._transaction.answered:
                # The server closed as the request left. Only the client knows whether it may be repeated.
                raise ConnectionAbortedError from None
            raise
        if not transaction.server_reusable:
            self._drop_server()
        return transaction

    def _connect_securely(self, destination: Destination) -> bool:
        """Have a checked TLS connection to the server. Return whether it has carried a request before."""
        if self._server is not None and not _is_idle(self._server):
            self._drop_server()
        if isinstance(self._server, TlsSocket):
            return True
        server = TlsSocket(self._server or self._connect(destination), client_context(), destination.host)
        self._server = cast(socket.socket, server)
        try:
            self._shake_hands(server)
        except ssl.SSLCertVerificationError as error:
            reason = f"the server's certificate is not valid ({error.verify_message.rstrip('.')}), so nothing was sent"
            raise Refused.because(reason, destination, BAD_GATEWAY) from None
        except (ssl.SSLError, ConnectionResetError, BrokenPipeError, TimeoutError):
            raise Refused.because("the TLS handshake with the server failed", destination, BAD_GATEWAY) from None
        return False

    def _shake_hands(self, tls: TlsSocket) -> None:
        deadline = self._deadline()
        while True:
            with suppress(BlockingIOError):
                return tls.shake_hands()
            super()._wait({cast(socket.socket, tls): select.POLLOUT if tls.has_output else select.POLLIN}, deadline)

    def _wait(self, watched: Events, deadline: float | None) -> Events:
        buffered = {
            sock: select.POLLIN
            for sock, events in watched.items()
            if events & select.POLLIN and cast(TlsSocket, sock).has_input
        }
        return buffered or super()._wait(watched, deadline)


def _is_idle(server: socket.socket) -> bool:
    """Return whether a server has neither closed nor sent anything that was not asked for."""
    try:
        server.recv(1)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
