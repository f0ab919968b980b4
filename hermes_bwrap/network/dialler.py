"""Connect to a destination that the rules allow: directly, or through the upstream proxy."""

import errno
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from hermes_bwrap.network import connect, upstream_handshake
from hermes_bwrap.network.addresses import Address
from hermes_bwrap.network.rules import Destination, fixed_addresses
from hermes_bwrap.network.upstream import Upstream, Upstreams

_ANSWER_SECONDS = 30.0


@dataclass(frozen=True)
class Dialler:
    """Resolves and connects in two steps, so that the caller can check the addresses in between."""

    upstreams: Upstreams
    resolve: connect.Resolver
    connect: connect.Connector

    def look_up(self, destination: Destination) -> Sequence[Address]:
        """Return the destination's addresses. If the lookup fails, raise OSError, or return none behind a proxy."""
        try:
            return self._addresses(destination.host)
        except OSError:
            if self.upstreams.towards(destination):
                return ()  # behind a proxy, outside names often resolve only there
            raise

    def dial(self, destination: Destination, addresses: Sequence[Address]) -> socket.socket:
        if (upstream := self.upstreams.towards(destination)) is None:
            return self.connect(addresses, destination.port)
        try:
            return self._through(upstream, destination)
        except OSError as error:
            raise OSError(error.errno, f"the upstream proxy failed ({error.strerror or 'no answer'})") from None

    def _addresses(self, host: str) -> Sequence[Address]:
        return fixed_addresses(host) or self.resolve(host)

    def _through(self, upstream: Upstream, destination: Destination) -> socket.socket:
        server = self.connect(self._addresses(upstream.address.host), upstream.address.port)
        try:
            server.settimeout(_ANSWER_SECONDS)
            _run_handshake(upstream_handshake.handshake(upstream, destination), server)
        except OSError:
            server.close()
            raise
        return server


def _run_handshake(steps: upstream_handshake.Handshake, server: socket.socket) -> None:
    message, size = next(steps)
    with suppress(StopIteration):
        while True:
            if message:
                server.sendall(message, socket.MSG_NOSIGNAL)
            answer = b""
            while len(answer) < size:
                if not (data := server.recv(size - len(answer))):
                    raise OSError(errno.ECONNRESET, "it closed the connection")
                answer += data
            message, size = steps.send(answer)
