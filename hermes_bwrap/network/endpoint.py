"""Connect to a web server that the profile names. Everything here blocks."""

import re
import socket
import ssl
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.network import connect
from hermes_bwrap.network.dialler import Dialler
from hermes_bwrap.network.rules import Destination, fixed_addresses
from hermes_bwrap.network.tls_client import PlainClient, TlsClient
from hermes_bwrap.network.upstream import Upstreams
from hermes_bwrap.profile.hosts import HostRule, normalise_host, parse_port, split_port
from hermes_bwrap.sandbox import sockets

ANSWER_SECONDS = 30.0
_PORTS = {"http": 80, "https": 443}
_STATUS_BYTES = len("HTTP/1.1 200")
_CHUNK = 1 << 16


@dataclass(frozen=True)
class Endpoint:
    """How to connect to one web server, and how to address requests to it."""

    name: str
    dial: Callable[[], socket.socket]
    authority: str | None = None  # as a Host header would have it
    prefix: str = ""  # of every path
    tls: Callable[[], TlsClient] | None = None

    def open(self) -> tuple[socket.socket, PlainClient]:
        """Connect, check the certificate if there is TLS, and return the socket and its TLS or plain layer."""
        server, layer = self.dial(), self.tls() if self.tls else PlainClient()
        try:
            server.settimeout(ANSWER_SECONDS)
            layer.shake_hands(server.sendall, _receiver(server))
        except OSError:
            server.close()
            raise
        return server, layer

    def ask(self, request: bytes) -> bytes:
        """Send a request, and return enough of the response to hold its status, unless the server closes first."""
        server, layer = self.open()
        with server:
            layer.write(request)
            server.sendall(layer.outgoing)
            receive, untrusted_answer = _receiver(server), b""
            while len(untrusted_answer) < _STATUS_BYTES and not layer.ended:
                untrusted_answer += layer.read(receive())
        return untrusted_answer


def _receiver(server: socket.socket) -> Callable[[], bytes]:
    """Return a receive function with one deadline for all its calls, so that a slow sender cannot extend it."""
    deadline = time.monotonic() + ANSWER_SECONDS

    def receive() -> bytes:
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        server.settimeout(left)
        return server.recv(_CHUNK)

    return receive


def at_socket(path: Path) -> Endpoint:
    return Endpoint(str(path), lambda: sockets.connect(path))


def at_url(url: str, environment: Mapping[str, str]) -> Endpoint:
    """Return the endpoint at a URL. Plain http is refused unless the host is this machine's loopback."""
    try:
        scheme, destination, prefix = _parse(url)
    except ValueError as error:
        # The URL is not quoted: it may hold a password or the token.
        raise LaunchError(f"agent.attach.url is wrong: {error}.", "Write it as https://HOST[:PORT][/PATH].") from None
    addresses = fixed_addresses(destination.host)
    local = bool(addresses) and all(address.is_loopback for address in addresses)
    if scheme == "http" and not local:
        raise LaunchError(
            f"Plain http would carry the token and every chat to {destination} unencrypted.",
            "Use https, or a tunnel: ssh -N -L 9120:127.0.0.1:9119 HOST, with the url http://127.0.0.1:9120.",
        )
    dialler = Dialler(Upstreams() if local else Upstreams.named_in(environment), connect.resolve, connect.connect)
    authority = str(HostRule(destination.host, None if destination.port == _PORTS[scheme] else destination.port))
    context = ssl.create_default_context() if scheme == "https" else None
    return Endpoint(
        f"{scheme}://{authority}{prefix}",
        lambda: dialler.dial(destination, dialler.look_up(destination)),
        authority,
        prefix,
        (lambda: TlsClient(context, destination.host)) if context else None,
    )


def _parse(url: str) -> tuple[str, Destination, str]:
    try:
        parts = urlsplit(url)
    except ValueError:
        raise ValueError("it is not a URL") from None
    if parts.scheme not in _PORTS:
        raise ValueError("it must start with http:// or https://")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("it may hold no user, password, query or fragment")
    if not re.fullmatch(r"[\w.~%/+-]*", parts.path, re.ASCII):
        raise ValueError("its path has a character that needs a % code")
    host, port = split_port(parts.netloc)
    number = _PORTS[parts.scheme] if port is None else parse_port(port)
    return parts.scheme, Destination(normalise_host(host), number), parts.path.rstrip("/")
