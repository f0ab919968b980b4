"""Forwarded and published ports, opened and closed while the sandbox runs."""

import contextlib
import socket
from collections.abc import Callable, Iterator
from pathlib import Path

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.network.forward import PortForward
from hermes_bwrap.network.server import Server, default_limit
from hermes_bwrap.permissions.base import Enclosure, Holder, refuse_ports
from hermes_bwrap.permissions.network import plan
from hermes_bwrap.profile.model import Profile, Role
from hermes_bwrap.records import replace
from hermes_bwrap.sandbox import sockets

MOST_PUBLISHED_CONNECTIONS = 256

_TCP_LISTEN = "0A"
_RESTART = "Start the sandbox again to apply the change."

_Opener = Callable[[int, contextlib.ExitStack], None]


class Ports:
    def __init__(
        self,
        holder: Holder,
        sandbox: Enclosure,
        left_out: Callable[[Role, dict[int, LaunchError]], None] = refuse_ports,
    ) -> None:
        self._holder = holder
        self._left_out = left_out
        self._sandbox = sandbox
        self._proxy_ports = plan.proxy_ports(holder).values()
        self._bridged = set(plan.leading_out(holder))  # the guest never closes one: it just leads nowhere
        self._open: dict[tuple[int, _Opener], contextlib.ExitStack] = {}

    def follow(self, profile: Profile) -> None:
        """Make the open ports those of this profile. Closing one ends its connections.

        One that cannot be opened keeps no other from it, and is tried again the next time.
        """
        holder = replace(self._holder, profile=profile)
        wanted: dict[int, _Opener] = dict.fromkeys(holder.settings.network.forward, self._forward)
        wanted |= dict.fromkeys(plan.from_the_agent(holder), self._share)
        wanted |= dict.fromkeys(holder.settings.network.publish, self._publish)
        for key in self._open.keys() - wanted.items():
            self._open.pop(key).close()
        plan.check(holder)  # only now, so that nothing stands in the way of a revocation
        errors = {}
        for port, opener in wanted.items():
            if (port, opener) not in self._open:
                try:
                    with contextlib.ExitStack() as stack:
                        opener(port, stack)
                        self._open[port, opener] = stack.pop_all()
                except LaunchError as error:
                    errors[port] = error
        self._left_out(holder.role, errors)

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def _forward(self, port: int, stack: contextlib.ExitStack) -> None:
        stack.enter_context(PortForward(self._lead_out(port, stack), port))

    def _share(self, port: int, stack: contextlib.ExitStack) -> None:
        """Not by way of the host's port, which another program would have if publishing failed."""
        stack.enter_context(_leading_in(self._lead_out(port, stack), replace(self._holder, role="agent"), port))

    def _publish(self, port: int, stack: contextlib.ExitStack) -> None:
        if port in self._proxy_ports or port in self._bridged:
            raise LaunchError(f"Port {port} in the {self._holder.role}'s sandbox still leads outwards.", _RESTART)
        try:
            listener = stack.enter_context(socket.create_server(("127.0.0.1", port)))
        except OSError:
            raise LaunchError(
                f"{self._holder.role}.network.publish names port {port}, which is taken on this machine.",
                "Stop the program that has it, or publish another port.",
            ) from None
        self._sandbox.serve(stack.enter_context(_listening(_inlet(self._holder, port))), port, patient=False)
        stack.enter_context(_leading_in(listener, self._holder, port))

    def _lead_out(self, port: int, stack: contextlib.ExitStack) -> socket.socket:
        listener = stack.enter_context(_listening(plan.folder(self._holder) / str(port)))
        if port not in self._bridged:
            # The guest does not report a port that it failed to open, so the kernel is asked first.
            if port in self._proxy_ports or port in listening_ports(self._sandbox.pid):
                raise LaunchError(f"Port {port} is in use in the {self._holder.role}'s sandbox.", _RESTART)
            self._sandbox.bridge(port, f"{plan.INNER_FOLDER}/{port}")
            self._bridged.add(port)
        return listener


def _inlet(holder: Holder, port: int) -> Path:
    """The socket whose connections the guest leads to a port inside. No sandbox has its path."""
    return holder.socket(f"publish-{port}")


def _leading_in(listener: socket.socket, owner: Holder, port: int) -> Server:
    limit = min(MOST_PUBLISHED_CONNECTIONS, default_limit())
    return Server(listener, lambda _client: sockets.connect(_inlet(owner, port)), limit)


@contextlib.contextmanager
def _listening(path: Path) -> Iterator[socket.socket]:
    with sockets.listen(path) as listener:
        try:
            yield listener
        finally:
            path.unlink(missing_ok=True)


def listening_ports(pid: int | str | None) -> set[int]:
    """Return the TCP ports that listen in the network of that process."""
    ports = set()
    for table in ("tcp", "tcp6"):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/net/{table}") as rows:
            ports |= {int(local[-4:], 16) for _, local, _, state, *_ in map(str.split, rows) if state == _TCP_LISTEN}
    return ports
