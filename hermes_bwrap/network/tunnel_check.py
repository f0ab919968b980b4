"""Check the first bytes that a client sends into a tunnel. No I/O.

On a shared address the name inside the connection picks the virtual host, so it must be the name that was allowed.
"""

import re
from enum import Enum, auto

from hermes_bwrap.network import client_hello
from hermes_bwrap.network.proxy_replies import Refused
from hermes_bwrap.network.proxy_request import MAX_HEAD
from hermes_bwrap.network.rules import Destination
from hermes_bwrap.profile.hosts import literal_address, normalise_host

_WEB_PORTS = (80, 443)
_SSH_PORT = 22
_USUAL_TLS_START = b"\x16\x03"
# Looser than HTTP's grammar, as servers are: all that one of them might take for a request must count as one.
_METHOD = re.compile(rb"\s*[!#$%&'*+.^_`|~0-9A-Za-z-]*")
_SIGN_OF_HTTP = re.compile(rb"\s(HTTP/|https?://)", re.IGNORECASE)


class Verdict(Enum):
    """How the rest of a tunnel is to be handled."""

    RELAY = auto()  # pass on what is held, and all that follows, unread
    HTTP = auto()  # every request needs its own check


class TunnelCheck:
    """Holds a client's bytes back until it can give a verdict or raise Refused."""

    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._hello = client_hello.HelloReader()
        self._is_strict = destination.port in _WEB_PORTS  # or once the bytes could be a ClientHello
        self.released = 0
        self.client_has_paused = False
        self.untrusted_held = bytearray()  # all that has come, with what was released

    @property
    def is_tls(self) -> bool:
        return bool(self.untrusted_held) and self.untrusted_held[0] in client_hello.RECORD_TYPES

    def note_pause(self) -> None:
        """Record that the client has stopped sending, and so may be waiting for the server."""
        self.client_has_paused = True

    def feed(self, untrusted_data: bytes) -> Verdict | None:
        """Return a verdict, or None if more must come. Empty data ends the stream, and never returns None."""
        self.untrusted_held += untrusted_data
        if not self.untrusted_held:
            return Verdict.RELAY
        try:
            return self._check_tls(untrusted_data) if self.is_tls else self._check_text(ended=not untrusted_data)
        except ValueError as error:
            raise Refused.because(str(error), self._destination) from None

    @property
    def is_holding(self) -> bool:
        return self.released < len(self.untrusted_held)

    def release(self, verdict: Verdict | None) -> bytes:
        """Return the bytes that may go to the server now, given what `feed` has just returned.

        Beyond the web's ports, a client may await an answer before it has sent enough for a verdict. So bytes that
        can hold no name yet pass early: at once, or after a pause if they start as usual TLS or HTTP does.
        """
        if verdict is not Verdict.RELAY and not self._may_pass_early():
            return b""
        start, self.released = self.released, len(self.untrusted_held)
        return bytes(self.untrusted_held[start:])

    def _may_pass_early(self) -> bool:
        if self._is_strict:
            return False
        if self.is_tls:
            return self.client_has_paused or not _USUAL_TLS_START.startswith(self.untrusted_held)
        return self.client_has_paused and not _SIGN_OF_HTTP.search(self.untrusted_held)

    def _check_tls(self, untrusted_data: bytes) -> Verdict | None:
        if not self._is_strict:
            if not (found := client_hello.could_be_tls(self.untrusted_held)):
                return None if found is None and untrusted_data else Verdict.RELAY
            self._is_strict, untrusted_data = True, bytes(self.untrusted_held)
        if not untrusted_data:
            raise ValueError("its TLS ClientHello is cut short")
        hello = self._hello.feed(untrusted_data)
        if hello is None:
            return None
        if hello.untrusted_server_name is None:
            if literal_address(self._destination.host) is None:  # TLS sends no name for an address
                raise ValueError("its TLS ClientHello names no server")
        elif normalise_host(hello.untrusted_server_name.decode("latin-1")) != self._destination.host:
            raise ValueError("its TLS server name is not the tunnel's host")
        return Verdict.RELAY

    def _check_text(self, ended: bool) -> Verdict | None:
        untrusted = self.untrusted_held[:MAX_HEAD]
        method = _METHOD.match(untrusted)
        assert method is not None  # the pattern matches the empty string
        untrusted_rest = untrusted[method.end() :]
        if untrusted_rest and not untrusted_rest[:1].isspace():
            return self._pass_other_protocol()
        untrusted_line, newline, _ = untrusted_rest.partition(b"\n")
        if not newline and len(untrusted) == MAX_HEAD:
            raise ValueError("its first line is longer than 64 KiB")
        if not newline and not ended:
            return None
        return Verdict.HTTP if _SIGN_OF_HTTP.search(untrusted_line) else self._pass_other_protocol()

    def _pass_other_protocol(self) -> Verdict:
        # ssh is let through for hosts such as ssh.github.com, which offer it on 443.
        if self._destination.port in _WEB_PORTS and not self.untrusted_held.startswith(b"SSH-2"):
            raise ValueError("only TLS, HTTP and ssh may use ports 80 and 443")
        return Verdict.RELAY


class HeldKeyTunnelCheck(TunnelCheck):
    """The check for a host that has a held key. On every port, nothing passes before the verdict."""

    def __init__(self, destination: Destination) -> None:
        super().__init__(destination)
        self._is_strict = True

    def _pass_other_protocol(self) -> Verdict:
        if self._destination.port != _SSH_PORT or not self.untrusted_held.startswith(b"SSH-2"):
            raise ValueError("a host that has a held key takes only TLS, HTTP, and ssh on port 22")
        return Verdict.RELAY
