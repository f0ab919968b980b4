"""Forward a sandbox's connections to one web server. Each is dialled separately, so a restarted server is found."""

import contextlib
import select
import socket
import threading
from collections.abc import Callable

from hermes_bwrap.network.endpoint import Endpoint
from hermes_bwrap.network.rewrite import RewriteRules, RewritingConnection
from hermes_bwrap.network.threaded_server import Client, ThreadedServer
from hermes_bwrap.network.tls_client import PlainClient

_CHUNK = 1 << 16


class ReverseProxy(ThreadedServer):
    """Connects each client to `endpoint`, and rewrites its requests if there are `rules`.

    `changed` is called on a connection's thread: with the error when the server becomes unreachable, and with None when
    it is back.
    """

    def __init__(
        self,
        listener: socket.socket,
        endpoint: Endpoint,
        rules: RewriteRules | None,
        changed: Callable[[OSError | None], None],
    ) -> None:
        assert rules or not endpoint.tls, "the plain relay cannot encrypt"
        super().__init__(listener, self._forward)
        self._endpoint = endpoint
        self._rules = rules
        self._changed: Callable[[OSError | None], None] | None = changed
        self._reachable = True
        self._reporting = threading.Lock()

    def __exit__(self, *_: object) -> None:
        with self._reporting:  # a dial may outlast the launch's logs
            self._changed = None
        super().__exit__()

    def _forward(self, client: Client) -> socket.socket | None:
        try:
            server, layer = self._endpoint.open()
        except OSError as failure:
            self._report(failure)
            return None
        self._report(None)
        if self._rules is None:
            return server
        with server:
            _Pump(client, server, layer, RewritingConnection(self._rules)).run()
        return None

    def _report(self, failure: OSError | None) -> None:
        with self._reporting:
            if self._changed and self._reachable != (failure is None):
                self._reachable = failure is None
                self._changed(failure)


class _Pump:
    """Moves bytes between client and server through the rewriter and the TLS layer, with no time-out.

    It reads a side only while nothing waits for the other, so that memory is bounded.
    """

    def __init__(
        self, client: socket.socket, server: socket.socket, layer: PlainClient, rewriter: RewritingConnection
    ) -> None:
        self._client, self._server, self._layer, self._rewriter = client, server, layer, rewriter
        self._client_gone = False
        self._end_written = False
        self._shut: set[socket.socket] = set()  # for writing
        server.setblocking(False)

    def run(self) -> None:
        rewriting, layer = self._rewriter, self._layer
        while True:
            self._flush()
            read_client = not (rewriting.requests_over or rewriting.paused or layer.outgoing)
            read_server = not (rewriting.answers_over or rewriting.to_client)
            if len(self._shut) == 2 or (self._client_gone and not read_client and not layer.outgoing):
                return
            poller = select.poll()
            # A hang-up cannot be masked. The client's is wanted once, even while it is not being read.
            if (wanted := _interest(read_client, rewriting.to_client)) or not self._client_gone:
                poller.register(self._client, wanted)
            if wanted := _interest(read_server, layer.outgoing):
                poller.register(self._server, wanted)
            events = dict(poller.poll())
            of_client, of_server = events.get(self._client.fileno(), 0), events.get(self._server.fileno(), 0)
            self._client_gone |= bool(of_client & (select.POLLHUP | select.POLLERR))
            if read_client and of_client & ~select.POLLOUT:
                rewriting.from_client(self._client.recv(_CHUNK))
            if read_server and of_server & ~select.POLLOUT:
                if untrusted_data := layer.read(self._server.recv(_CHUNK)):
                    rewriting.from_server(untrusted_data)
                if layer.ended:
                    rewriting.from_server(b"")

    def _flush(self) -> None:
        rewriting, layer = self._rewriter, self._layer
        if rewriting.to_server:
            layer.write(bytes(rewriting.to_server))
            rewriting.to_server.clear()
        if rewriting.requests_over and not self._end_written:
            self._end_written = True
            layer.write_end()
        self._send(self._server, layer.outgoing, rewriting.requests_over)
        self._send(self._client, rewriting.to_client, rewriting.answers_over)

    def _send(self, to: socket.socket, waiting: bytearray, last: bool) -> None:
        try:
            if waiting:
                del waiting[: to.send(waiting, socket.MSG_NOSIGNAL)]
        except BlockingIOError:
            return
        except OSError:
            waiting.clear()  # it takes no more, but what it has sent, such as a refusal of an upload, still counts
        if last and not waiting and to not in self._shut:
            self._shut.add(to)
            with contextlib.suppress(OSError):
                to.shutdown(socket.SHUT_WR)


def _interest(reading: bool, waiting: bytearray) -> int:
    return (select.POLLIN if reading else 0) | (select.POLLOUT if waiting else 0)
