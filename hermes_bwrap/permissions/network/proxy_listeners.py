"""The sockets on which a launch's proxy is reached. They outlast it, and the first use of one starts it."""

import contextlib
import importlib
import os
import socket
from typing import TYPE_CHECKING

from hermes_bwrap import event_loop
from hermes_bwrap.permissions.network import bridges
from hermes_bwrap.permissions.network.proxy_settings import GATEWAY, OWN_ADDRESS
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, RunningSandbox
from hermes_bwrap.profile.model import Profile, Role
from hermes_bwrap.records import replace
from hermes_bwrap.sandbox import sockets

if TYPE_CHECKING:
    from hermes_bwrap.network.upstream import Upstreams
    from hermes_bwrap.permissions.network.proxy_process import ProxyProcess

# A direct connection arrives only at a port that is listened on: these, and those of the rules.
USUAL_PORTS = (22, 80, 443, 465, 587, 993, 3306, 5432, 6379, 8000, 8080, 8443, 9418, 27017)
MOST_PORTS = 128
QUIET = "-quiet"  # ends the name of a service that asks no questions


class ProxyListeners:
    """Each listener with its service, and each role's grantee as the latest reload has it."""

    def __init__(self, services: LaunchServices) -> None:
        self.services = services
        self.sockets: dict[socket.socket, str] = {}
        self.grantees: dict[Role, Grantee] = {}
        self.upstreams: Upstreams | None = None
        self._stack = services.stack.enter_context(contextlib.ExitStack())
        services.stack.callback(self._stop_watching)
        self._process: ProxyProcess | None = None
        self._is_watching = False
        self._networks: dict[Role, int] = {}  # each sandbox's network namespace
        self._gateways: dict[Role, tuple[int, set[int]]] = {}  # with the ports that are listened on there
        services.reloads.append(self._reload)
        services.later(self.watch)

    def open(self, grantee: Grantee, upstreams: "Upstreams | None") -> None:
        self.grantees[grantee.role], self.upstreams = grantee, upstreams
        for name in bridges.proxy_ports(grantee):
            service = grantee.role + QUIET * (name == bridges.QUIET_PROXY_SOCKET)
            self._add(sockets.listen(bridges.folder(grantee) / name), service)

    def open_direct(self, role: Role, sandbox: RunningSandbox) -> None:
        """Let the sandbox look names up and connect with no proxy settings, once it may reach any host."""
        with contextlib.suppress(OSError):  # it has ended
            self._stack.callback(os.close, network := os.open(f"/proc/{sandbox.pid}/ns/net", os.O_RDONLY))
            if role in self.grantees and not os.path.samestat(os.fstat(network), os.stat("/proc/self/ns/net")):
                self._networks[role] = network
                self._follow_rules(role)

    def _reload(self, profile: Profile) -> None:
        self.grantees = {role: replace(grantee, profile=profile) for role, grantee in self.grantees.items()}
        for role in list(self._networks):
            self._follow_rules(role)

    def _follow_rules(self, role: Role) -> None:
        settings = self.grantees[role].settings.network
        if not (role == "agent" or settings.allow or settings.ask or role in self.services.key_sources):
            return
        gateway = importlib.import_module("hermes_bwrap.sandbox.gateway")  # with ctypes, which takes 3 ms
        source = self.services.key_sources.get(role)
        rules = (*(source.hosts if source else ()), *settings.allow)
        wanted = [*USUAL_PORTS, *(rule.port for rule in rules if isinstance(rule.port, int))]
        try:
            if is_new := role not in self._gateways:
                self._stack.callback(os.close, made := gateway.make(self._networks[role], OWN_ADDRESS, GATEWAY))
                self._gateways[role] = made, set()
            namespace, listening = self._gateways[role]
            ports = [port for port in dict.fromkeys(wanted) if port not in listening][: MOST_PORTS - len(listening)]
            for listener in gateway.listen(namespace, ports, GATEWAY if is_new else "") if ports else ():
                self._add(listener, role)
            listening.update(ports)
        except OSError as error:
            del self._networks[role]
            self.services.say(
                f"The {role}'s programs reach the network only through the proxy variables, since no veth link could "
                f"be made: {error.strerror}. Check that the kernel has its veth module."
            )

    def _add(self, listener: socket.socket, service: str) -> None:
        self.sockets[self._stack.enter_context(listener)] = service
        if self._is_watching:
            event_loop.running().add_reader(listener, self._start)
        elif self._process:
            self._process.listen(listener, service)

    def watch(self) -> None:
        """Start the proxy at the next use of a socket."""
        self._is_watching = True
        for listener in self.sockets:
            event_loop.running().add_reader(listener, self._start)

    def _stop_watching(self) -> None:
        if self._is_watching:
            self._is_watching = False
            for listener in self.sockets:
                event_loop.running().remove_reader(listener)

    def _start(self) -> None:
        from hermes_bwrap.permissions.network.proxy_process import ProxyProcess

        self._stop_watching()
        self._process = self._process or ProxyProcess(self)
        self._process.start()
