"""Answer the proxy's requests, on threads of the launcher. It has parsed hostile input, so none of them is trusted."""

import contextlib
import queue
import socket
import threading
import time
from collections.abc import Callable
from typing import Self

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.network import proxy_channel
from hermes_bwrap.network.broker import Broker
from hermes_bwrap.network.names import NameTable
from hermes_bwrap.network.proxy_replies import NO_HOST, Refused, Unreachable
from hermes_bwrap.network.rules import Decision, Destination
from hermes_bwrap.network.threaded_server import default_limit
from hermes_bwrap.permissions.network import egress_proxy
from hermes_bwrap.permissions.network.previews import Previews
from hermes_bwrap.permissions.network.proxy_listeners import QUIET, ProxyListeners
from hermes_bwrap.permissions.permission import KeySource
from hermes_bwrap.profile.hosts import normalise_host
from hermes_bwrap.profile.model import Profile, Role
from hermes_bwrap.text import one_line

# The window's input is handled in this process, and a busy thread would keep it waiting for Python's lock.
MOST_BUSY_SHARE = 0.5  # of one core
BURST_SECONDS = 0.2
_MOST_IDLE_THREADS = 8


class Connection:
    """The launcher's copy of a connection that the proxy was given. Shutting it down ends the proxy's too."""

    def __init__(self, destination: Destination, keys: KeySource | None) -> None:
        self.destination, self._keys = destination, keys
        self._first_revisions = self._revisions()
        self._server: socket.socket | None = None
        self._is_cut = False
        self._lock = threading.Lock()

    def fileno(self) -> int:
        return -1 if self._is_cut else 0

    def _revisions(self) -> tuple[str, ...]:
        return self._keys.revisions(self.destination.host) if self._keys else ()

    @property
    def has_old_keys(self) -> bool:
        return self._revisions() != self._first_revisions

    def details(self) -> dict[str, object]:
        """Return what the proxy needs beside the socket. Raise LaunchError if a key cannot be used."""
        if self._keys and self._first_revisions:
            return {"inspection": self._keys.inspection(self.destination.host, self.destination.port)}
        return {}

    def hand_over(self, server: socket.socket, send: Callable[[socket.socket], None]) -> bool:
        """Send it, unless it has been cut meanwhile."""
        with self._lock:
            if self._is_cut:
                server.close()
                return False
            self._server, copy = server, server.dup()
        with copy:  # with no lock, since the proxy may never read
            send(copy)
        return True

    def cut(self) -> None:
        with self._lock:
            self._is_cut, server, self._server = True, self._server, None
        if server:
            with server, contextlib.suppress(OSError):
                server.shutdown(socket.SHUT_RDWR)


class ProxyServices:
    """What outlasts a restart of the proxy: the brokers with the user's answers, and the made-up addresses."""

    def __init__(self, listeners: ProxyListeners) -> None:
        self._listeners, self._services = listeners, listeners.services
        self.brokers: dict[str, Broker] = {}
        self.names = NameTable()
        self.connections: dict[int, Connection] = {}  # by the number of the request
        self._previews = Previews(listeners)
        self._services.log("network")
        self._services.stack.callback(self._close)  # before that log
        self._services.reloads.append(self._end_changed)

    def open(self, service: str) -> None:
        if service not in self.brokers:
            grantee, upstreams = self._listeners.grantees[role_of(service)], self._listeners.upstreams
            is_quiet = service.endswith(QUIET)
            self.brokers[service] = egress_proxy.broker_for(
                grantee, self._services, is_quiet=is_quiet, upstreams=upstreams
            )

    def _close(self) -> None:
        for broker in self.brokers.values():
            broker.close()

    def add(self, number: int, service: str, destination: Destination) -> Connection:
        connection = Connection(destination, self._services.key_sources.get(role_of(service)))
        self.connections[number] = connection
        if connection.has_old_keys:  # a reload came before it was listed
            connection.cut()
        return connection

    def _end_changed(self, _profile: Profile) -> None:
        for connection in list(self.connections.values()):
            if connection.has_old_keys:
                connection.cut()

    def dial(self, service: str, connection: Connection) -> tuple[socket.socket, dict[str, object]]:
        """Return the server's socket, and what the proxy needs beside it. Raise Refused or Unreachable."""
        broker, destination = self.brokers[service], connection.destination
        if service == "app" and (server := self._previews.dial(destination, broker)):
            return server, {}
        server = broker.dial(connection, destination)
        try:
            return server, connection.details()
        except LaunchError as error:
            server.close()
            raise Refused.because(f"its key cannot be used: {error}", destination) from None


def role_of(service: str) -> Role:
    return "app" if service == "app" else "agent"


class ProxyRequests:
    """Serves one run of the proxy for the time of a `with` block. `kill` ends a proxy that breaks the protocol."""

    def __init__(self, channel: socket.socket, services: ProxyServices, kill: Callable[[], None]) -> None:
        self._channel, self._services, self._kill = channel, services, kill
        self.is_ready = False
        self._work: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._idle = 0
        self._rested_until = 0.0
        self._lock = threading.Lock()
        self._sending = threading.Lock()
        self._stop = threading.Event()
        self._reader = threading.Thread(target=self._read, name="proxy", daemon=True)

    def __enter__(self) -> Self:
        self._reader.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._channel.shutdown(socket.SHUT_RDWR)
        self._reader.join()
        with self._sending:  # or a slow dial could answer to the next owner of the descriptor
            self._channel.close()
        for _each in range(_MOST_IDLE_THREADS):
            self._work.put(None)
        while self._services.connections:
            self._services.connections.popitem()[1].cut()

    def listen(self, listener: socket.socket, service: str) -> None:
        def send() -> None:
            with contextlib.suppress(OSError):  # it has ended, and the next one gets all
                self._send(["listen", service], listener)

        self._on_a_thread(send)  # the proxy may not be reading

    def _send(self, message: list[object], enclosed: socket.socket | None = None) -> None:
        with self._sending:
            proxy_channel.send(self._channel, message, enclosed)

    def _read(self) -> None:
        try:
            while not self._stop.wait(self._rested_until - time.monotonic() - BURST_SECONDS / MOST_BUSY_SHARE):
                self._measured(lambda: self._handle(proxy_channel.receive_request(self._channel)))
        except (OSError, ValueError, KeyError, RuntimeError):
            if not self._stop.is_set():
                self._kill()

    def _measured(self, work: Callable[[], None]) -> None:
        """Do the work, and have the reader rest in proportion to the processor time that it took."""
        before = time.thread_time()
        work()
        with self._lock:
            self._rested_until = (
                max(self._rested_until, time.monotonic()) + (time.thread_time() - before) / MOST_BUSY_SHARE
            )

    def _handle(self, untrusted_request: object) -> None:
        services = self._services
        match untrusted_request:
            case ["ready"]:
                self.is_ready = True
            case ["dial", int(number), str(service), str(host), int(port)] if service in services.brokers:
                if number in services.connections or len(services.connections) > 4 * default_limit():
                    raise ValueError("it has more connections than its own limits allow")
                connection = services.add(number, service, _destination(host, port))
                self._on_a_thread(lambda: self._dial(number, service, connection))
            case ["closed", int(number)]:
                if closed := services.connections.pop(number, None):
                    closed.cut()
            case ["address", int(number), str(name)]:
                self._send(["answer", number, services.names.address_for(normalise_host(name))])
            case ["name", int(number), str(address)]:
                self._send(["answer", number, services.names.name_at(address)])
            case ["report", str(service), str(host), int(port), bool(allowed), str(reason)]:
                where = Destination(NO_HOST, 0) if host == NO_HOST else _destination(host, port)
                with contextlib.suppress(OSError):
                    services.brokers[service].announce(Decision(where.host, where.port, allowed, one_line(reason, 300)))
            case _:
                raise ValueError("it is no request")

    def _dial(self, number: int, service: str, connection: Connection) -> None:
        def answer(outcome: dict[str, object], server: socket.socket | None = None) -> None:
            self._send(["answer", number, outcome], server)

        try:
            try:
                server, outcome = self._services.dial(service, connection)
                if not connection.hand_over(server, lambda copy: answer(outcome, copy)):
                    answer({"unreachable": "the rules changed meanwhile"})
            except Refused as refusal:
                if self._services.connections.get(number) is connection:
                    del self._services.connections[number]
                self._services.brokers[service].announce(refusal.decision)
                answer({"refused": [refusal.decision.reason, refusal.decision.fix]})
            except Unreachable as failure:
                answer({"unreachable": failure.cause})
        except OSError:
            connection.cut()
            with contextlib.suppress(OSError):
                answer({"unreachable": "the launcher failed to connect"})

    def _on_a_thread(self, work: Callable[[], None]) -> None:
        """Give the work to an idle thread or a new one, since a question or a slow host may keep it for long."""
        with self._lock:
            has_idle, self._idle = self._idle > 0, max(self._idle - 1, 0)
        self._work.put(work)
        if not has_idle:
            threading.Thread(target=self._run, name="dial", daemon=True).start()

    def _run(self) -> None:
        while work := self._work.get():
            self._measured(work)
            with self._lock:
                if self._idle >= _MOST_IDLE_THREADS or self._stop.is_set():
                    return
                self._idle += 1


def _destination(untrusted_host: str, untrusted_port: int) -> Destination:
    if not 0 < untrusted_port < 1 << 16:
        raise ValueError("that is no port")
    return Destination(normalise_host(untrusted_host), int(untrusted_port))
