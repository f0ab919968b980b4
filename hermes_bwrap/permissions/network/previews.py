"""Lead the app's requests for a loopback port to its own server, or else to the agent's."""

import functools
import socket
import threading

from hermes_bwrap.agents.registry import AGENT
from hermes_bwrap.network.addresses import LOOPBACK
from hermes_bwrap.network.broker import Broker
from hermes_bwrap.network.rules import Decision, Destination, decide, fixed_addresses
from hermes_bwrap.permissions.network import bridges
from hermes_bwrap.permissions.network.proxy_listeners import ProxyListeners
from hermes_bwrap.profile.hosts import HostRule
from hermes_bwrap.profile.model import Role
from hermes_bwrap.sandbox import sockets

MOST_PORTS = 256


class Previews:
    """Connects to the servers inside a launch's sandboxes. `dial` is for any thread."""

    def __init__(self, listeners: ProxyListeners) -> None:
        self._listeners, self._services = listeners, listeners.services
        self._served: set[tuple[Role, int]] = set()
        self._lock = threading.Lock()

    def dial(self, destination: Destination, broker: Broker) -> socket.socket | None:
        """Return a connection, or None if the rules for the host's loopback are to decide."""
        host, port = destination.host, destination.port
        if not (host.endswith(".localhost") or host == "0.0.0.0" or set(fixed_addresses(host)) & set(LOOPBACK)):
            return None
        if not bridges.has_previews(self._listeners.grantees["app"]):
            return None
        if self._has_server("app", port) and port not in bridges.proxy_ports(self._listeners.grantees["app"]).values():
            return self._connect("app", port)
        own = Destination("localhost", port)
        is_denied = not decide(broker.policy.allowing([HostRule(own.host, port)]), own).allowed
        if is_denied or decide(broker.policy, own).allowed or not self._has_server("agent", port):
            return None
        agent = self._listeners.grantees["agent"]
        # These lead out of the agent's sandbox, and are not its servers.
        if port in (AGENT.port, *bridges.outbound_ports(agent), *bridges.proxy_ports(agent).values()):
            return None
        broker.announce(Decision(host, port, True, "it is a server of the agent's"))
        return self._connect("agent", port)

    def _has_server(self, role: Role, port: int) -> bool:
        sandbox = self._services.sandboxes.get(role)
        return sandbox is not None and port in sockets.listening_ports(sandbox.pid)

    def _connect(self, role: Role, port: int) -> socket.socket | None:
        path = self._listeners.grantees[role].socket(f"preview-{port}")
        with self._lock:
            if (role, port) not in self._served:
                if len(self._served) >= MOST_PORTS:
                    return None
                self._services.later(functools.partial(self._serve, role, sockets.listen(path), port))
                self._served.add((role, port))
        return sockets.connect(path)

    def _serve(self, role: Role, listener: socket.socket, port: int) -> None:
        with listener:
            self._services.sandboxes[role].serve(listener, port, patient=False)
