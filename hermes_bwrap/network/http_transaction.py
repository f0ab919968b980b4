"""Parse one plain HTTP request and its response, and serialise them again. No I/O.

A server gets one request for each connection, and only bytes that h11 wrote, so nothing unchecked is smuggled in.
"""

import re
from typing import cast

import h11

from hermes_bwrap.network import h11_linear
from hermes_bwrap.network.proxy_replies import BAD_REQUEST, Refused, Unreachable
from hermes_bwrap.network.proxy_request import MAX_HEAD, Head, parse_authority
from hermes_bwrap.network.rules import Destination

_Headers = list[tuple[bytes, bytes]]

_HTTP = 80
_SWITCHING_PROTOCOLS = 101
_URL = re.compile(rb"http://([^/?#]*)(.*)", re.IGNORECASE)
_FRAMING = frozenset({b"content-length", b"transfer-encoding"})
_HOP_BY_HOP = frozenset(
    {b"connection", b"keep-alive", b"proxy-authenticate", b"proxy-authorization", b"proxy-connection", b"upgrade"}
)
_BROKEN = (h11.ProtocolError, ValueError)  # h11 lets int() fail on a Content-Length of thousands of digits
_WEBSOCKET = [(b"Connection", b"Upgrade"), (b"Upgrade", b"websocket")]


class HttpTransaction:
    """One request and its response. Raises Refused for a bad `head`. `tunnel` is the tunnel it came through, if any.

    The caller decides on `destination`, feeds both sides' bytes in (empty for the end), and empties the two outboxes.
    """

    def __init__(self, head: Head, tunnel: Destination | None = None) -> None:
        self.to_client = bytearray()
        self.to_server = bytearray()
        self.answered = False  # once true, it is too late for a reply of the proxy's own
        self._body_left = 0  # of a response that states its length
        self._client = h11_linear.Connection(h11.SERVER, MAX_HEAD)
        self._server = h11_linear.Connection(h11.CLIENT, MAX_HEAD)
        self._client.receive_data(head.untrusted_head + head.untrusted_rest)
        untrusted_request = self._read_request(tunnel)
        self._method = untrusted_request.method
        self.destination, target = _route(untrusted_request, tunnel)
        headers = _request_headers(untrusted_request, self.destination)
        self._send_server(h11.Request(method=untrusted_request.method, target=target, headers=headers))
        self._pass_request_body()

    @property
    def request_complete(self) -> bool:
        return self._client.their_state is not h11.SEND_BODY

    @property
    def upgraded(self) -> bool:
        return self._client.our_state is h11.SWITCHED_PROTOCOL

    @property
    def finished(self) -> bool:
        return self._client.our_state not in (h11.SEND_RESPONSE, h11.SEND_BODY)

    @property
    def reusable(self) -> bool:
        """Whether the client may send another request."""
        return self._client.our_state is h11.DONE and self._client.their_state is h11.DONE

    @property
    def untrusted_rest(self) -> bytes:
        """What the client sent after its request."""
        return self._client.trailing_data[0]

    @property
    def plain_bytes_left(self) -> int:
        """How many of the server's next bytes are for the client as they are. Call `passed_on` for them."""
        return 0 if self.finished else self._body_left

    def passed_on(self, count: int) -> None:
        """Count body bytes that the caller forwarded itself. In `from_server`, h11 would copy each five times."""
        self._body_left -= count
        self._client.send_with_data_passthrough(h11.Data(cast(bytes, range(count))))  # it asks only for the length
        if not self._body_left:
            self._send_client(h11.EndOfMessage())

    def from_client(self, untrusted_data: bytes) -> None:
        self._client.receive_data(untrusted_data)
        self._pass_request_body()

    def from_server(self, data: bytes) -> None:
        self._server.receive_data(data)
        try:
            while not self.finished and isinstance(event := self._server.next_event(), h11.Event):
                self._pass_response(event)
        except _BROKEN:
            raise Unreachable(self.destination, "its response is broken or cut short") from None

    def _read_request(self, tunnel: Destination | None) -> h11.Request:
        try:
            untrusted_request = self._client.next_event()
        except _BROKEN:  # its message quotes the request, so it goes no further
            untrusted_request = h11.NEED_DATA
        if not isinstance(untrusted_request, h11.Request) or untrusted_request.http_version not in (b"1.0", b"1.1"):
            raise Refused.because("it is not a valid HTTP/1 request", tunnel, BAD_REQUEST)
        return untrusted_request

    def _pass_request_body(self) -> None:
        try:
            while not self.request_complete and isinstance(event := self._client.next_event(), h11.Event):
                # Trailers are dropped: some servers merge them into the headers.
                self._send_server(h11.EndOfMessage() if isinstance(event, h11.EndOfMessage) else event)
        except _BROKEN:
            raise Refused.because("its body is broken or cut short", self.destination, BAD_REQUEST) from None

    def _pass_response(self, event: h11.Event) -> None:
        if isinstance(event, h11.Response):
            self._send_client(h11.Response(status_code=event.status_code, reason=event.reason, headers=_kept(event)))
            self.answered = True
            fields = dict(event.headers)
            self._body_left = 0 if b"transfer-encoding" in fields else int(fields.get(b"content-length", 0))
        elif isinstance(event, h11.InformationalResponse):
            self._pass_interim_response(event)
        else:
            if self._body_left and isinstance(event, h11.Data):
                self._body_left -= len(event.data)
            has_no_trailers = isinstance(event, h11.EndOfMessage) and self._client.their_http_version == b"1.0"
            self._send_client(h11.EndOfMessage() if has_no_trailers else event)

    def _pass_interim_response(self, event: h11.InformationalResponse) -> None:
        status, reason = event.status_code, event.reason
        if status == _SWITCHING_PROTOCOLS:
            headers = _kept(event) + _WEBSOCKET
            self._send_client(h11.InformationalResponse(status_code=status, reason=reason, headers=headers))
            self._pass_upgraded(self._server.trailing_data[0])
            self.answered = True
        elif self._client.their_http_version != b"1.0":
            self._send_client(h11.InformationalResponse(status_code=status, reason=reason, headers=_kept(event)))

    def _pass_upgraded(self, data: bytes) -> None:
        self.to_client += data

    def _send_client(self, event: h11.Event) -> None:
        self.to_client += self._client.send(event) or b""

    def _send_server(self, event: h11.Event) -> None:
        self.to_server += self._server.send(event) or b""


def _route(untrusted_request: h11.Request, tunnel: Destination | None) -> tuple[Destination, bytes]:
    """Return a request's destination, and the target to ask for there."""
    untrusted_target = untrusted_request.target
    if untrusted_request.method.upper() == b"CONNECT":
        raise Refused.because("a tunnel cannot be opened here", tunnel)
    if url := _URL.fullmatch(untrusted_target):
        destination = parse_authority(url[1], _HTTP)
        if tunnel not in (None, destination):
            raise Refused.because("its URL names another host than the tunnel does", tunnel)
        return destination, url[2] if url[2].startswith(b"/") else b"/" + url[2]
    if tunnel is not None and (untrusted_target.startswith(b"/") or untrusted_target == b"*"):
        return tunnel, untrusted_target
    raise Refused.because("the proxy takes CONNECT, or a request for a whole http:// URL", tunnel, BAD_REQUEST)


def _request_headers(untrusted_request: h11.Request, destination: Destination) -> _Headers:
    untrusted_fields = dict(untrusted_request.headers)
    untrusted_host = untrusted_fields.get(b"host", str(destination).encode())
    if not _names(untrusted_host, destination):
        raise Refused.because("its Host header names another host", destination)
    framing = _FRAMING.intersection(untrusted_fields)
    if len(framing) > 1:
        raise Refused.because("it has both Content-Length and Transfer-Encoding", destination, BAD_REQUEST)
    headers = [(b"Host", untrusted_host), *(field for field in _kept(untrusted_request) if field[0].lower() != b"host")]
    # WebSocket alone may upgrade: after h2c, for one, a client could name any host.
    has_body = b"transfer-encoding" in framing or int(untrusted_fields.get(b"content-length", 0)) > 0
    if untrusted_fields.get(b"upgrade", b"").lower() == b"websocket" and not has_body:
        return headers + _WEBSOCKET
    return [*headers, (b"Connection", b"close")]


def _names(untrusted_host: bytes, destination: Destination) -> bool:
    try:
        return parse_authority(untrusted_host, destination.port) == destination
    except Refused:
        return False


def _kept(message: h11.Request | h11.Response | h11.InformationalResponse) -> _Headers:
    """Return the end-to-end headers. The Connection header cannot remove those that frame the body."""
    listed = b",".join(value for name, value in message.headers if name == b"connection")
    dropped = (_HOP_BY_HOP | {name.strip().lower() for name in listed.split(b",")}) - _FRAMING
    return [(name, value) for name, value in message.headers.raw_items() if name.lower() not in dropped]
