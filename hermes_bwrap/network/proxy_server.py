"""The proxy's process, in a sandbox of its own. It parses what the other sandboxes send, and decides nothing."""

import contextlib
import importlib
import itertools
import queue
import resource
import socket
import sys
import threading
from typing import Any

from hermes_bwrap.network import proxy_channel
from hermes_bwrap.network.inspection import Inspection
from hermes_bwrap.network.proxy_connection import ProxyConnection
from hermes_bwrap.network.proxy_replies import UNAVAILABLE, Refused, Unreachable, response
from hermes_bwrap.network.rules import Decision, Destination
from hermes_bwrap.network.threaded_server import Client, ThreadedServer

HANDSHAKE_SECONDS = 30.0
BUSY = response(UNAVAILABLE, "hermes-bwrap refused this request: the sandbox has too many open connections.")
_MOST_REASON_CHARACTERS = 300


class Launcher:
    """The launcher, as the proxy's threads call it."""

    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self._numbers = itertools.count()
        self._waiting: dict[int, queue.SimpleQueue[tuple[Any, int | None]]] = {}

    def tell(self, *message: object) -> None:
        proxy_channel.send(self._channel, list(message))

    def ask(self, request: str, *details: object) -> tuple[int, Any, int | None]:
        """Return the request's number, the answer, and the descriptor that came with it."""
        answers = self._waiting[number := next(self._numbers)] = queue.SimpleQueue()
        self.tell(request, number, *details)
        return number, *answers.get()

    def deliver(self, number: int, answer: object, descriptor: int | None) -> None:
        self._waiting.pop(number).put((answer, descriptor))


class Dialled(socket.socket):
    """A connection from the launcher, which keeps a copy with which to end it until it hears of the close."""

    def __init__(self, descriptor: int, launcher: Launcher, number: int) -> None:
        super().__init__(fileno=descriptor)
        self.setblocking(False)
        self._launcher, self._number = launcher, number

    def close(self) -> None:
        was_open = self.fileno() >= 0
        super().close()
        if was_open:
            with contextlib.suppress(OSError):
                self._launcher.tell("closed", self._number)


class _Caller:
    """One client's way to the launcher."""

    def __init__(self, launcher: Launcher, service: str) -> None:
        self._launcher, self._service = launcher, service
        self._refusal: Decision | None = None  # the launcher's own, which it has logged
        self._inspection: Inspection | None = None

    def dial(self, destination: Destination) -> socket.socket:
        number, outcome, descriptor = self._launcher.ask("dial", self._service, destination.host, destination.port)
        if "refused" in outcome:
            self._refusal = Decision(destination.host, destination.port, False, *outcome["refused"])
            raise Refused(self._refusal)
        if descriptor is None:
            self._launcher.tell("closed", number)
            raise Unreachable(destination, outcome.get("unreachable", "there are too many open files"))
        self._inspection = outcome.get("inspection")
        return Dialled(descriptor, self._launcher, number)

    def report(self, decision: Decision) -> None:
        if decision is not self._refusal:
            reason = decision.reason[:_MOST_REASON_CHARACTERS]
            self._launcher.tell("report", self._service, decision.host, decision.port, decision.allowed, reason)

    def serve(self, client: Client) -> socket.socket | None:
        direct = None
        if client.family != socket.AF_UNIX:
            address, port = client.getsockname()
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            direct = Destination(self._launcher.ask("name", address)[1], port)
        section = f"{self._service.partition('-')[0]}.network"
        connection = ProxyConnection(
            client, self.dial, self.report, section, HANDSHAKE_SECONDS, lambda: self._inspection
        )
        return connection.serve(direct)


def _serve_names(server: socket.socket, launcher: Launcher) -> None:
    server.setblocking(True)
    server.recv(1, socket.MSG_PEEK)
    dns = importlib.import_module("hermes_bwrap.network.dns")  # at the first query, since dnslib takes 1 MB
    while True:
        with contextlib.suppress(OSError):
            untrusted_query, caller = server.recvfrom(dns.MAX_QUERY)
            if reply := dns.answer(untrusted_query, lambda name: launcher.ask("address", name)[1]):
                server.sendto(reply, caller)


def main() -> None:
    """Serve the launcher's orders, which come on standard input, until it has gone."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    launcher = Launcher(channel := socket.socket(fileno=sys.stdin.fileno()))
    servers: dict[str, ThreadedServer] = {}

    def listen(service: str, listener: socket.socket) -> None:
        if listener.type == socket.SOCK_DGRAM:
            threading.Thread(target=_serve_names, args=(listener, launcher), name="dns", daemon=True).start()
        elif service in servers:
            servers[service].add(listener)
        else:
            server = ThreadedServer(listener, lambda client: _Caller(launcher, service).serve(client), busy=BUSY)
            servers[service] = server.__enter__()

    launcher.tell("ready")
    while True:
        match proxy_channel.receive_order(channel):
            case ["answer", number, answer], descriptor:
                launcher.deliver(number, answer, descriptor)
            case ["listen", service], int(descriptor):
                listen(service, socket.socket(fileno=descriptor))
            case _:
                return
