"""Forward a browser's redirect after a login to the sandbox that waits for it.

Request and response are rebuilt. Cookies are not separated by port, so the browser would otherwise hand the sandbox
those of every server on the user's loopback, and the sandbox's page could run scripts as one of them.
"""

import contextlib
import socket
from collections.abc import Callable, Iterable
from http import HTTPStatus

import h11

from hermes_bwrap.network import h11_linear
from hermes_bwrap.network.threaded_server import Client, ThreadedServer

MOST_CONNECTIONS = 16
MAX_BYTES = 1 << 18
ANSWER_SECONDS = 30

_OWN_NAMES = (b"127.0.0.1", b"localhost", b"[::1]")
_INERT = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"


class CallbackServer(ThreadedServer):
    """Forwards the browser's GET requests whose target starts with `paths`, and refuses all others.

    `dial` yields a connection to each place where the login may wait.
    """

    def __init__(self, listener: socket.socket, dial: Callable[[], Iterable[socket.socket]], paths: str) -> None:
        super().__init__(listener, self._answer, MOST_CONNECTIONS)
        self._dial, self._paths = dial, paths.encode()
        self._hosts = [b"%s:%d" % (name, listener.getsockname()[1]) for name in _OWN_NAMES]

    def _answer(self, client: Client) -> None:
        client.settimeout(ANSWER_SECONDS)
        request, _ = _receive(h11_linear.Connection(h11.SERVER), client)
        if not isinstance(request, h11.Request):
            return
        host = dict(request.headers).get(b"host", b"").lower()  # another name would be a web page's, by DNS rebinding
        if request.method == b"GET" and host in self._hosts and self._is_offered(request.target):
            client.sendall(self._pass_on(request.target, host))
        else:
            client.sendall(_page(HTTPStatus.FORBIDDEN, b"Only the return from a login is passed on to the sandbox."))

    def _is_offered(self, target: bytes) -> bool:
        path = target.partition(b"?")[0].lower()
        return target.startswith(self._paths) and b".." not in path.replace(b"%2e", b".")

    def _pass_on(self, target: bytes, host: bytes) -> bytes:
        for inside in self._dial():
            with inside, contextlib.suppress(OSError):
                inside.settimeout(ANSWER_SECONDS)
                http = h11_linear.Connection(h11.CLIENT)
                request = h11.Request(method="GET", target=target, headers=[(b"Host", host), (b"Connection", b"close")])
                inside.sendall((http.send(request) or b"") + (http.send(h11.EndOfMessage()) or b""))
                untrusted_head, untrusted_body = _receive(http, inside)
                if isinstance(untrusted_head, h11.Response):
                    if untrusted_head.status_code // 100 == 3:
                        return _page(HTTPStatus.OK, b"The sandbox has the login's answer. You can close this page.")
                    return _page(untrusted_head.status_code, untrusted_body)
        return _page(HTTPStatus.BAD_GATEWAY, b"Nothing in the sandbox waits for this login. Start it again.")


def _receive(http: h11.Connection, peer: socket.socket) -> tuple[object, bytes]:
    """Return one message's head and body, or no head if it is malformed, cut short or too large."""
    head, body, budget = None, b"", MAX_BYTES
    with contextlib.suppress(h11.ProtocolError):
        while budget > 0 and not isinstance(event := http.next_event(), h11.ConnectionClosed):
            if event is h11.NEED_DATA:
                http.receive_data(data := peer.recv(budget))
                budget -= len(data)
            elif isinstance(event, h11.Data):
                body += event.data
            elif isinstance(event, h11.EndOfMessage):
                return head, body
            else:
                head = event
    return None, b""


def _page(status: int, body: bytes) -> bytes:
    headers = {"Content-Type": "text/html; charset=utf-8", "Content-Security-Policy": _INERT}
    headers |= {"Cache-Control": "no-store", "Content-Length": str(len(body)), "Connection": "close"}
    return "\r\n".join([f"HTTP/1.1 {status:d} ", *map(": ".join, headers.items()), "", ""]).encode() + body
