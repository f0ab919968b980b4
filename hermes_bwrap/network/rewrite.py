"""Rewrite the Host, Origin and path of each request on one HTTP connection for the server behind it. No I/O."""

from collections.abc import Mapping
from dataclasses import dataclass

import h11

from hermes_bwrap.network import h11_linear

MAX_HEAD_BYTES = 64 * 1024


@dataclass(frozen=True)
class RewriteRules:
    """The Host header, the Origin replacements and the path prefix to apply to each request."""

    host: str
    origins: Mapping[str, str]  # any other Origin passes unchanged, for the server to judge
    prefix: str = ""

    def applied_to(self, untrusted_request: h11.Request) -> h11.Request:
        # Both would let the client choose a server behind a proxy, as would a length that the two read differently.
        if untrusted_request.method == b"CONNECT" or not untrusted_request.target.startswith(b"/"):
            raise h11.RemoteProtocolError("not a request for a path")
        if {b"content-length", b"transfer-encoding"} <= {name for name, _ in untrusted_request.headers}:
            raise h11.RemoteProtocolError("two lengths")
        headers = [(b"Host", self.host.encode())]
        for name, value in untrusted_request.headers.raw_items():
            if name.lower() == b"origin" and (origin := self.origins.get(value.decode("latin-1"))):
                headers.append((name, origin.encode()))
            elif name.lower() != b"host":
                headers.append((name, value))
        target = self.prefix.encode() + untrusted_request.target
        return h11.Request(method=untrusted_request.method, target=target, headers=headers)


class RewritingConnection:
    """Rewrites one connection's requests. Feed it each side's bytes (empty for the end), and empty its two buffers.

    The responses are parsed too, since only a 101 may turn the connection into a stream that passes unparsed.
    """

    def __init__(self, rules: RewriteRules) -> None:
        self.to_server, self.to_client = bytearray(), bytearray()
        self.requests_over = False  # nothing will be added to `to_server`
        self.answers_over = False
        self.paused = False  # the client is ahead of the server: read no more from it
        self._rules = rules
        self._client = h11_linear.Connection(h11.SERVER, MAX_HEAD_BYTES)
        self._server = h11_linear.Connection(h11.CLIENT, MAX_HEAD_BYTES)
        self._upgraded = False

    def from_client(self, untrusted_data: bytes) -> None:
        if self._upgraded:
            self.to_server += untrusted_data
            self.requests_over = not untrusted_data
        elif not self.requests_over:
            self._client.receive_data(untrusted_data)
            self._advance()

    def from_server(self, untrusted_data: bytes) -> None:
        if self._upgraded:
            self.to_client += untrusted_data
            self.answers_over = not untrusted_data
        elif not self.answers_over:
            self._server.receive_data(untrusted_data)
            self._advance()

    def _advance(self) -> None:
        try:
            while not self.answers_over:
                self._pass_requests()
                self._pass_answers()
                states = {*self._client.states.values(), *self._server.states.values()}
                if states == {h11.SWITCHED_PROTOCOL}:
                    return self._upgrade()
                if self._server.their_state in (h11.MUST_CLOSE, h11.CLOSED) or self._client.our_state is h11.MUST_CLOSE:
                    return self._end()
                if states != {h11.DONE}:
                    return None
                self._client.start_next_cycle()
                self._server.start_next_cycle()
        except h11.ProtocolError:
            self._end()
        return None

    def _pass_requests(self) -> None:
        try:
            while not self.requests_over:
                event = self._client.next_event()
                self.paused = event is h11.PAUSED
                if isinstance(event, h11.Request):
                    event = self._rules.applied_to(event)
                if isinstance(event, h11.Request | h11.Data | h11.EndOfMessage):
                    self.to_server += self._server.send(event)
                elif isinstance(event, h11.ConnectionClosed):
                    self.requests_over = True
                else:
                    return
        except h11.RemoteProtocolError as error:
            if self._client.our_state in (h11.IDLE, h11.SEND_RESPONSE):
                headers = [("Content-Length", "0"), ("Connection", "close")]
                self.to_client += self._client.send(h11.Response(status_code=error.error_status_hint, headers=headers))
            raise

    def _pass_answers(self) -> None:
        while True:
            event = self._server.next_event()
            if isinstance(event, h11.Response) and self._server.our_state is h11.IDLE:
                raise h11.RemoteProtocolError("an answer to no request")  # h11 would fail on the next one
            if isinstance(event, h11.Response | h11.InformationalResponse):  # rebuilt, as h11 writes only HTTP/1.1
                event = type(event)(status_code=event.status_code, headers=event.headers, reason=event.reason)
            if not isinstance(event, h11.Response | h11.InformationalResponse | h11.Data | h11.EndOfMessage):
                return
            self.to_client += self._client.send(event)

    def _upgrade(self) -> None:
        self._upgraded, self.paused = True, False
        early, self.requests_over = self._client.trailing_data
        self.to_server += early
        early, self.answers_over = self._server.trailing_data
        self.to_client += early

    def _end(self) -> None:
        self.requests_over = self.answers_over = True
