"""One request to a host that has a held key, and its response. No I/O."""

from collections.abc import Sequence

import h11

from hermes_bwrap.network.body_check import BodyCheck
from hermes_bwrap.network.credentials import CredentialError, CredentialFilter, Headers
from hermes_bwrap.network.http_transaction import HttpTransaction
from hermes_bwrap.network.inspection import HeldKey
from hermes_bwrap.network.proxy_replies import Refused
from hermes_bwrap.network.proxy_request import Head
from hermes_bwrap.network.redaction import Redactor
from hermes_bwrap.network.rules import Destination

# With these a client could have a response encoded, and a key in it would not be found.
_ENCODINGS = frozenset({b"accept-encoding", b"accept-charset", b"te", b"sec-websocket-extensions"})
# A cookie that the key has earned is a credential too. Alt-Svc would send the client to another host or protocol.
_NOT_FOR_CLIENT = frozenset({b"set-cookie", b"alt-svc"})
_ABOUT_BODY = frozenset({b"content-encoding", b"content-length", b"content-type", b"transfer-encoding"})
_WITHHELD = b"hermes-bwrap left out this response's body: it is compressed, and could quote a held key.\n"


class InspectedTransaction(HttpTransaction):
    """Sends the held key and no other credential, and keeps the key out of the response.

    After an upgrade it carries the WebSocket too, and is finished when the server closes.
    """

    def __init__(self, head: Head, tunnel: Destination | None, keys: Sequence[HeldKey]) -> None:
        self.credentials = CredentialFilter(keys, tunnel.host if tunnel else "")
        self._server_stays = False
        self._server_has_closed = False
        self._withholds_body = False
        super().__init__(head, tunnel)
        self._redactor = Redactor(self.credentials.secrets)

    @property
    def finished(self) -> bool:
        return self._server_has_closed if self.upgraded else super().finished

    @property
    def server_reusable(self) -> bool:
        """Whether the server's connection can take another request."""
        is_idle = not (self.to_server or self._server.trailing_data[0] or self._server_has_closed)
        return self.reusable and self._server_stays and is_idle

    @property
    def untrusted_rest(self) -> bytes:
        return b"" if self.upgraded else super().untrusted_rest

    @property
    def plain_bytes_left(self) -> int:
        return 0

    def from_client(self, untrusted_data: bytes) -> None:
        if self.upgraded:
            self.to_server += untrusted_data
        else:
            super().from_client(untrusted_data)

    def from_server(self, data: bytes) -> None:
        self._server_has_closed = not data
        if self.upgraded:
            self._pass_upgraded(data)
        elif data and self._body_left:  # without the server's h11, which would copy each byte several times
            body = data[: self._body_left]
            self._server_stays &= len(body) == len(data)
            self._body_left -= len(body)
            self._send_client(h11.Data(body))
            if not self._body_left:
                self._send_client(h11.EndOfMessage())
        else:
            super().from_server(data)
            if self.upgraded:
                self.to_server += super().untrusted_rest

    def _pass_upgraded(self, data: bytes) -> None:
        self.to_client += self._redactor.feed(data)
        if self._server_has_closed:
            self.to_client += self._redactor.flush()

    def _send_server(self, event: h11.Event) -> None:
        try:
            if isinstance(event, h11.Request):
                event = self._checked(event)
            elif isinstance(event, h11.Data):
                self._body_check.feed(bytes(event.data))
        except CredentialError as error:
            raise Refused.because(str(error), self.destination) from None
        super()._send_server(event)

    def _checked(self, untrusted_request: h11.Request) -> h11.Request:
        if untrusted_request.method.upper() in (b"TRACE", b"TRACK"):
            raise CredentialError("TRACE would send the held key back")
        untrusted_headers = [
            (name, value)
            for name, value in untrusted_request.headers.raw_items()
            if name.lower().replace(b"_", b"-") not in _ENCODINGS and (name, value) != (b"Connection", b"close")
        ]
        self._body_check = BodyCheck(self.destination.host, untrusted_request.target, untrusted_headers)
        target, headers = self.credentials.rewrite(untrusted_request.target, untrusted_headers)
        headers.append((b"Accept-Encoding", b"identity"))
        return h11.Request(method=untrusted_request.method, target=target, headers=headers)

    def _pass_response(self, event: h11.Event) -> None:
        if isinstance(event, h11.Response):
            closes = any(name == b"connection" and b"close" in value.lower() for name, value in event.headers)
            self._server_stays = event.http_version == b"1.1" and not closes
        super()._pass_response(event)

    def _send_client(self, event: h11.Event) -> None:
        if isinstance(event, h11.Response | h11.InformationalResponse):
            reason = self._redactor.redact(event.reason)
            event = type(event)(status_code=event.status_code, reason=reason, headers=self._response_headers(event))
        elif isinstance(event, h11.Data):
            event = h11.Data(b"" if self._withholds_body else self._redactor.feed(bytes(event.data)))
        elif isinstance(event, h11.EndOfMessage):
            if rest := _WITHHELD if self._withholds_body else self._redactor.flush():
                super()._send_client(h11.Data(rest))
            event = h11.EndOfMessage()  # without trailers
        if not isinstance(event, h11.Data) or event.data:  # an empty chunk would end the body
            super()._send_client(event)

    def _response_headers(self, response: h11.Response | h11.InformationalResponse) -> Headers:
        redact, dropped = self._redactor.redact, _NOT_FOR_CLIENT
        is_encoded = any(name == b"content-encoding" and value != b"identity" for name, value in response.headers)
        if is_encoded and response.status_code >= 300 and response.status_code != 304:
            self._withholds_body, dropped = self._method != b"HEAD", dropped | _ABOUT_BODY
        fields = response.headers.raw_items()
        return [(redact(name), redact(value)) for name, value in fields if name.lower() not in dropped]
