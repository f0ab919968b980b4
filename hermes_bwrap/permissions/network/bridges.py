"""The network's part of a sandbox's plan.

Its sockets lie in one folder that is mounted whole, so that one made by a later grant appears inside.
"""

import itertools
from pathlib import Path

from hermes_bwrap.agents.registry import AGENT
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.network import proxy_settings
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.sandbox.plan import SOCKETS, Bridge, PlanFragment, ReadOnly

INNER_FOLDER = f"{SOCKETS}/network"
PROXY_SOCKET = "proxy"
QUIET_PROXY_SOCKET = "quiet-proxy"  # the agent's second, with the same rules and no prompts

_USUAL_PROXY_PORT = 3128
_USUAL_QUIET_PORT = 31280  # far from the ports that servers choose, and below those that the kernel does


def folder(grantee: Grantee) -> Path:
    return grantee.socket("network")


def has_proxy(grantee: Grantee) -> bool:
    """Return whether it gets a proxy. With a profile file it does: a live grant could not add the variables."""
    settings = grantee.settings.network
    return bool(grantee.role == "agent" or settings.allow or settings.ask or grantee.profile.file)


def has_folder(grantee: Grantee) -> bool:
    return has_proxy(grantee) or bool(outbound_ports(grantee))


def has_previews(grantee: Grantee) -> bool:
    """Return whether the app's pages can come from servers on the agent's loopback."""
    return bool(grantee.profile.agent and grantee.profile.agent.mode != "attach")


def from_the_agent(grantee: Grantee) -> frozenset[int]:
    """Return the agent's published ports, which the app has on its loopback as well."""
    agent = grantee.profile.agent
    return frozenset(agent.network.publish if agent and grantee.role == "app" else ())


def outbound_ports(grantee: Grantee) -> frozenset[int]:
    """Return the ports inside that are forwarded to the launcher, other than the proxy's."""
    return from_the_agent(grantee).union(grantee.settings.network.forward)


def proxy_port(grantee: Grantee) -> int:
    return _free_port(grantee, _USUAL_PROXY_PORT)


def proxy_ports(grantee: Grantee) -> dict[str, int]:
    """Return the port inside of each proxy, by the name of its socket."""
    ports = {PROXY_SOCKET: proxy_port(grantee)} if has_proxy(grantee) else {}
    return ports | ({QUIET_PROXY_SOCKET: _free_port(grantee, _USUAL_QUIET_PORT)} if grantee.role == "agent" else {})


def _free_port(grantee: Grantee, usual: int) -> int:
    taken = outbound_ports(grantee).union(grantee.settings.network.publish)
    return next(port for port in itertools.count(usual) if port not in taken)


def check(grantee: Grantee) -> None:
    """Raise if a port is the agent's own, or is both published and outbound."""
    settings = grantee.settings.network
    for key, ports in (("forward", settings.forward), ("publish", settings.publish)):
        if grantee.profile.agent and AGENT.port in ports:
            raise LaunchError(
                f"{grantee.role}.network.{key} names port {AGENT.port}, which is the agent's own.",
                "Remove it from the profile.",
            )
    if clashes := outbound_ports(grantee).intersection(settings.publish):
        port = min(clashes)
        other = f"{grantee.role}.network.forward" if port in settings.forward else "agent.network.publish"
        raise LaunchError(
            f"{grantee.role}.network.publish and {other} both name port {port}.", "Remove it from one of them."
        )


def fragment(grantee: Grantee) -> PlanFragment:
    check(grantee)
    if not has_folder(grantee):
        return PlanFragment()
    bridges = []
    for port in sorted(outbound_ports(grantee)):
        whose = "agent's" if port in from_the_agent(grantee) else "host's"
        bridges.append(Bridge(port, f"{INNER_FOLDER}/{port}", f"port {port} on the {whose} loopback"))
    mount = ReadOnly(INNER_FOLDER, "the sockets of the egress proxy and of forwarded ports", folder(grantee))
    found = PlanFragment(mounts=(mount,), bridges=tuple(bridges))
    return found + _proxy(grantee) if has_proxy(grantee) else found


def _proxy(grantee: Grantee) -> PlanFragment:
    ports = proxy_ports(grantee)
    found = PlanFragment(
        bridges=tuple(
            Bridge(port, f"{INNER_FOLDER}/{name}", "the egress proxy", is_proxy=True) for name, port in ports.items()
        )
    )
    found += proxy_settings.for_programs(ports[PROXY_SOCKET]) + proxy_settings.authorities() + proxy_settings.names()
    if grantee.role == "app" and has_previews(grantee):
        found += proxy_settings.for_previews(AGENT.port)
    if grantee.role == "app":
        return found + proxy_settings.for_chromium(ports[PROXY_SOCKET])
    return found + proxy_settings.for_background_work(ports[QUIET_PROXY_SOCKET])
