"""The network's part of a sandbox's plan.

Its sockets lie in one folder that is mounted whole, so that one made by a later grant appears inside.
"""

import itertools
from pathlib import Path

from hermes_bwrap.agent.server import PORT as AGENT_PORT
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.base import Holder
from hermes_bwrap.permissions.network import clients
from hermes_bwrap.sandbox.plan import SOCKETS, Bridge, Piece, ReadOnly

INNER_FOLDER = f"{SOCKETS}/network"
PROXY_REASON = "the egress proxy"
PROXY_SOCKET = "proxy"
QUIET_PROXY_SOCKET = "quiet-proxy"  # the agent's second, with the same rules and no questions

_USUAL_PROXY_PORT = 3128
_USUAL_QUIET_PORT = 31280  # far from the ports that servers choose, and below those that the kernel does


def folder(holder: Holder) -> Path:
    return holder.socket("network")


def has_proxy(holder: Holder) -> bool:
    """A profile with a file may be granted a host while it runs, and variables cannot be added then."""
    settings = holder.settings.network
    return bool(holder.role == "agent" or settings.allow or settings.ask or holder.profile.file)


def has_folder(holder: Holder) -> bool:
    return has_proxy(holder) or bool(leading_out(holder))


def from_the_agent(holder: Holder) -> frozenset[int]:
    """The agent's published ports, which the app has on its loopback as well."""
    agent = holder.profile.agent
    return frozenset(agent.network.publish if agent and holder.role == "app" else ())


def leading_out(holder: Holder) -> frozenset[int]:
    """The ports inside that lead to the launcher, other than the proxy's."""
    return from_the_agent(holder).union(holder.settings.network.forward)


def proxy_port(holder: Holder) -> int:
    return _free_port(holder, _USUAL_PROXY_PORT)


def proxy_ports(holder: Holder) -> dict[str, int]:
    """Return the port inside of each proxy, by the name of its socket."""
    ports = {PROXY_SOCKET: proxy_port(holder)} if has_proxy(holder) else {}
    return ports | ({QUIET_PROXY_SOCKET: _free_port(holder, _USUAL_QUIET_PORT)} if holder.role == "agent" else {})


def _free_port(holder: Holder, usual: int) -> int:
    taken = leading_out(holder).union(holder.settings.network.publish)
    return next(port for port in itertools.count(usual) if port not in taken)


def check(holder: Holder) -> None:
    settings = holder.settings.network
    for key, ports in (("forward", settings.forward), ("publish", settings.publish)):
        if holder.profile.agent and AGENT_PORT in ports:
            raise LaunchError(
                f"{holder.role}.network.{key} names port {AGENT_PORT}, which is the agent's own.",
                "Remove it from the profile.",
            )
    if clashes := leading_out(holder).intersection(settings.publish):
        port = min(clashes)
        other = f"{holder.role}.network.forward" if port in settings.forward else "agent.network.publish"
        raise LaunchError(
            f"{holder.role}.network.publish and {other} both name port {port}.", "Remove it from one of them."
        )


def piece(holder: Holder) -> Piece:
    check(holder)
    if not has_folder(holder):
        return Piece()
    bridges = []
    for port in sorted(leading_out(holder)):
        whose = "agent's" if port in from_the_agent(holder) else "host's"
        bridges.append(Bridge(port, f"{INNER_FOLDER}/{port}", f"port {port} on the {whose} loopback"))
    mount = ReadOnly(INNER_FOLDER, "the sockets of the egress proxy and of forwarded ports", folder(holder))
    found = Piece(mounts=(mount,), bridges=tuple(bridges))
    return found + _proxy(holder) if has_proxy(holder) else found


def _proxy(holder: Holder) -> Piece:
    ports = proxy_ports(holder)
    found = Piece(bridges=tuple(Bridge(port, f"{INNER_FOLDER}/{name}", PROXY_REASON) for name, port in ports.items()))
    found += clients.for_programs(ports[PROXY_SOCKET]) + clients.authorities()
    if holder.role == "app":
        return found + clients.for_chromium(ports[PROXY_SOCKET])
    return found + clients.for_background_work(ports[QUIET_PROXY_SOCKET])
