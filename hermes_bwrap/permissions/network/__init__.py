"""The network: allowed hosts through the egress proxy, forwarded ports and published ones."""

import functools
import os
from contextlib import ExitStack
from typing import TYPE_CHECKING

from hermes_bwrap.permissions.flags import ListFlag, ValueKind
from hermes_bwrap.permissions.network import bridges, proxy_settings
from hermes_bwrap.permissions.network.proxy_listeners import ProxyListeners
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, Permission, RunningSandbox
from hermes_bwrap.permissions.reporting import Reports
from hermes_bwrap.profile import values
from hermes_bwrap.profile.keys import Key
from hermes_bwrap.sandbox.bwrap import Sandbox

if TYPE_CHECKING:
    from hermes_bwrap.network.upstream import Upstreams
    from hermes_bwrap.permissions.network.port_forwarding import PortForwarding


def prepare(grantee: Grantee, services: LaunchServices) -> None:
    """Listen on the proxy's sockets. The proxy itself is started at the first connection."""
    if bridges.has_folder(grantee):
        bridges.folder(grantee).mkdir(0o700)
    if bridges.has_proxy(grantee):
        # Now, so that a wrong variable keeps the sandbox from starting.
        services.shared(ProxyListeners).open(grantee, _upstreams())


def _upstreams() -> "Upstreams | None":
    if not proxy_settings.host_names_a_proxy():
        return None
    from hermes_bwrap.network.upstream import Upstreams

    return Upstreams.named_in(os.environ)


def on_ready(grantee: Grantee, services: LaunchServices, sandbox: RunningSandbox) -> None:
    """Open the forwarded and published ports, and update them when the profile is reloaded."""

    @functools.cache
    def ports() -> "PortForwarding":
        from hermes_bwrap.permissions.network.port_forwarding import PortForwarding

        made = PortForwarding(grantee, sandbox, services.ports_left_out)
        place.callback(made.close)
        return made

    if bridges.has_proxy(grantee) and isinstance(sandbox, Sandbox):
        services.shared(ProxyListeners).open_direct(grantee.role, sandbox)
    place = services.stack.enter_context(ExitStack())
    if bridges.outbound_ports(grantee) or grantee.settings.network.publish:
        ports().follow(grantee.profile)
    if bridges.has_folder(grantee) or grantee.settings.network.publish:
        services.reloads.append(lambda profile: ports().follow(profile))


def _reports() -> Reports:
    from hermes_bwrap.permissions.network import checks, explain

    return Reports(
        explain=explain.statements,
        caveats=explain.caveats,
        granted=explain.granted,
        doctor=checks.doctor,
        asks=lambda profile: any(profile.settings(role).network.ask for role in profile.roles),
        network_checks=checks.CHECKS,
    )


def _host(text: str) -> str:
    values.host_rules([text])
    return text


def _port(text: str) -> int:
    return values.port(int(text) if text.isascii() and text.isdigit() else text)


_HOST = ValueKind("HOST[:PORT]", _host, _host, lambda entry: values.host_rules([entry]))
_PORT = ValueKind("PORT", _port, _port, values.port)

PERMISSION = Permission(
    bridges.fragment,
    prepare,
    on_ready,
    keys=tuple(Key("{role}.network." + name, is_live=True) for name in ("allow", "deny", "forward", "publish", "ask")),
    flags=(
        ListFlag(
            "--allow",
            "network.allow",
            _HOST,
            "Reach this host, *.domain or @preset; port 443 unless given.",
            title="Hosts",
            risk="It can send all that it can read to these hosts, and fetch programs from them.",
            request="connect to this host",
        ),
        ListFlag(
            "--deny-host",
            "network.deny",
            _HOST,
            "Never reach this host, whatever is allowed.",
            title="Blocked hosts",
            risk="Removing one opens it again, if a rule or the defaults allow it.",
        ),
        ListFlag(
            "--forward",
            "network.forward",
            _PORT,
            "Reach this port on the host's loopback.",
            title="Ports of this computer",
            risk="It can do all that the server on such a port lets a local program do.",
            request="use this port of your computer",
        ),
        ListFlag(
            "--publish",
            "network.publish",
            _PORT,
            "Open this port inside on the host's loopback.",
            title="Its own ports",
            risk="Your browser and other programs can reach its server, which may try to mislead them.",
            request="open this port on your computer",
        ),
    ),
    works_in_container=True,
    reports=_reports,
)
