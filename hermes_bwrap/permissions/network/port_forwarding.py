"""Forwarded and published ports, opened and closed while the sandbox runs."""

import contextlib
import socket
from collections.abc import Callable, Iterator
from pathlib import Path

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.network.port_forward import PortForward
from hermes_bwrap.network.threaded_server import ThreadedServer, default_limit
from hermes_bwrap.permissions.network import bridges
from hermes_bwrap.permissions.permission import Grantee, RunningSandbox, refuse_ports
from hermes_bwrap.profile.model import Profile, Role
from hermes_bwrap.records import replace
from hermes_bwrap.sandbox import sockets

MOST_PUBLISHED_CONNECTIONS = 256

_RESTART = "Start the sandbox again to apply the change."

_Opener = Callable[[int, contextlib.ExitStack], None]


class PortForwarding:
    """One sandbox's open ports, which `follow` keeps in step with the profile."""

    def __init__(
        self,
        grantee: Grantee,
        sandbox: RunningSandbox,
        left_out: Callable[[Role, dict[int, LaunchError]], None] = refuse_ports,
    ) -> None:
        self._grantee = grantee
        self._left_out = left_out
        self._sandbox = sandbox
        self._proxy_ports = bridges.proxy_ports(grantee).values()
        self._bridged = set(bridges.outbound_ports(grantee))  # the guest never closes one: it just leads nowhere
        self._open: dict[tuple[int, _Opener], contextlib.ExitStack] = {}

    def follow(self, profile: Profile) -> None:
        """Make the open ports those of this profile. Closing one ends its connections.

        One that cannot be opened keeps no other from it, and is tried again the next time.
        """
        grantee = replace(self._grantee, profile=profile)
        wanted: dict[int, _Opener] = dict.fromkeys(grantee.settings.network.forward, self._forward)
        wanted |= dict.fromkeys(bridges.from_the_agent(grantee), self._share)
        wanted |= dict.fromkeys(grantee.settings.network.publish, self._publish)
        for key in self._open.keys() - wanted.items():
            self._open.pop(key).close()
        bridges.check(grantee)  # only now, so that nothing blocks a revocation
        errors = {}
        for port, opener in wanted.items():
            if (port, opener) not in self._open:
                try:
                    with contextlib.ExitStack() as stack:
                        opener(port, stack)
                        self._open[port, opener] = stack.pop_all()
                except LaunchError as error:
                    errors[port] = error
        self._left_out(grantee.role, errors)

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def _forward(self, port: int, stack: contextlib.ExitStack) -> None:
        stack.enter_context(PortForward(self._open_outbound(port, stack), port))

    def _share(self, port: int, stack: contextlib.ExitStack) -> None:
        """Forward to the agent's port directly. If publishing failed, another program would have the host's."""
        stack.enter_context(
            _inbound_server(self._open_outbound(port, stack), replace(self._grantee, role="agent"), port)
        )

    def _publish(self, port: int, stack: contextlib.ExitStack) -> None:
        if port in self._proxy_ports or port in self._bridged:
            raise LaunchError(f"Port {port} in the {self._grantee.role}'s sandbox still leads outwards.", _RESTART)
        try:
            listener = stack.enter_context(socket.create_server(("127.0.0.1", port)))
        except OSError:
            raise LaunchError(
                f"{self._grantee.role}.network.publish names port {port}, which is taken on this machine.",
                "Stop the program that has it, or publish another port.",
            ) from None
        self._sandbox.serve(stack.enter_context(_listening(_inbound_socket(self._grantee, port))), port, patient=False)
        stack.enter_context(_inbound_server(listener, self._grantee, port))

    def _open_outbound(self, port: int, stack: contextlib.ExitStack) -> socket.socket:
        listener = stack.enter_context(_listening(bridges.folder(self._grantee) / str(port)))
        if port not in self._bridged:
            # The guest does not report a port that it failed to open, so the kernel is asked first.
            if port in self._proxy_ports or port in sockets.listening_ports(self._sandbox.pid):
                raise LaunchError(f"Port {port} is in use in the {self._grantee.role}'s sandbox.", _RESTART)
            self._sandbox.bridge(port, f"{bridges.INNER_FOLDER}/{port}")
            self._bridged.add(port)
        return listener


def _inbound_socket(grantee: Grantee, port: int) -> Path:
    """Return the socket whose connections the guest forwards to a port inside. No sandbox has its path."""
    return grantee.socket(f"publish-{port}")


def _inbound_server(listener: socket.socket, owner: Grantee, port: int) -> ThreadedServer:
    limit = min(MOST_PUBLISHED_CONNECTIONS, default_limit())
    return ThreadedServer(listener, lambda _client: sockets.connect(_inbound_socket(owner, port)), limit)


@contextlib.contextmanager
def _listening(path: Path) -> Iterator[socket.socket]:
    with sockets.listen(path) as listener:
        try:
            yield listener
        finally:
            path.unlink(missing_ok=True)
