"""The app's own session bus. It has only the services that are added here, and never reaches the host's bus.

It runs inside, so that no D-Bus message of the app's is ever parsed on the host. It is not a security boundary.
Electron calls the bus at every start, so this runs on the guest's threads and, like `main`, imports little.
"""

from __future__ import annotations

import _socket
import _thread
import itertools
import os

from . import dbus_wire as wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, BinaryIO

    Answer = tuple[str, list[Any]]  # types with spaces between, and values
    Service = Callable[[wire.Message, "Caller"], Answer]

BUS = "org.freedesktop.DBus"
OWNER = ":1.0"  # of every service
ALREADY_RUNNING = 2

numbers = itertools.count(1)
services: dict[str, Service] = {}


class Failure(Exception):
    """A call gets a D-Bus error. The argument is the last word of the error's name."""


class Caller:
    """One connection to the bus. Any thread may send to it."""

    def __init__(self, send: Callable[[bytes], object]) -> None:
        self.name = f":1.{next(numbers)}"
        self.after_reply: list[Callable[[], None]] = []  # each is then started on a thread
        self._send, self._lock = send, _thread.allocate_lock()

    def send(self, kind: int, fields: dict[int, Any], types: str, values: list[Any]) -> None:
        addressed = {wire.SENDER: OWNER, wire.DESTINATION: self.name, **fields}
        with self._lock:
            self._send(wire.write(kind, next(numbers), addressed, types.split(), values))


def add(path: str, name: str, service: Service) -> None:
    """Add a service. The first starts the bus."""
    if not services:
        listener = _socket.socket(_socket.AF_UNIX)
        listener.bind(path)
        listener.listen()
        _thread.start_new_thread(_accept, (listener,))
    services[name] = service


def ask_launcher(path: str, request: bytes) -> bytes:
    """Return the launcher's answer, which is empty if it has refused."""
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.connect(path)
        connection.sendall(request)
        connection.shutdown(_socket.SHUT_WR)
        return b"".join(iter(lambda: connection.recv(1 << 16), b""))
    except OSError:
        return b""
    finally:
        connection.close()


def _accept(listener: _socket.socket) -> None:
    while True:
        _thread.start_new_thread(_serve_connection, (listener._accept()[0],))  # type: ignore[attr-defined]


def _serve_connection(descriptor: int) -> None:
    connection = _socket.socket(fileno=descriptor)
    try:
        with open(descriptor, "rb", closefd=False) as stream:
            serve(stream, connection.sendall)
    except OSError:
        return
    finally:
        connection.close()


def serve(stream: BinaryIO, send: Callable[[bytes], object]) -> None:
    caller = Caller(send)
    _greet(stream, send)
    while message := wire.read(stream):
        if message.kind == wire.CALL:
            _reply(message, caller)
        while caller.after_reply:
            _thread.start_new_thread(caller.after_reply.pop(), ())


def _greet(stream: BinaryIO, send: Callable[[bytes], object]) -> None:
    stream.read(1)
    while (words := stream.readline().split()) and words != [b"BEGIN"]:
        if words == [b"AUTH", b"EXTERNAL"]:
            send(b"DATA\r\n")
        elif words[:2] == [b"AUTH", b"EXTERNAL"] or words[0] == b"DATA":
            send(b"OK %s\r\n" % os.urandom(16).hex().encode())
        else:
            send(b"REJECTED EXTERNAL\r\n" if words[0] == b"AUTH" else b"ERROR\r\n")


def _reply(call: wire.Message, caller: Caller) -> None:
    destination, path = (str(call.fields.get(field)) for field in (wire.DESTINATION, wire.PATH))
    if destination == OWNER:  # a service's objects lie under the start of its name
        destination = next((name for name in services if path.split("/")[3:4] == name.split(".")[2:3]), "")
    kind, fields = wire.RETURN, {wire.REPLY_SERIAL: call.serial, wire.SENDER: OWNER if destination in services else BUS}
    try:
        if destination not in (BUS, *services):
            raise Failure("ServiceUnknown")
        answer = services.get(destination, _as_bus)(call, caller)
    except Failure as failure:
        kind, fields[wire.ERROR_NAME] = wire.ERROR, f"{BUS}.Error.{failure}"
        answer = "s", ["This sandbox's bus has only notifications and file dialogs"]
    if not call.flags & wire.NO_REPLY_EXPECTED:
        caller.send(kind, fields, *answer)


def _as_bus(call: wire.Message, caller: Caller) -> Answer:
    member, exists = str(call.fields.get(wire.MEMBER)), any(call.arguments[:1] == [name] for name in services)
    if member == "GetNameOwner" and not exists:
        raise Failure("NameHasNoOwner")
    if member == "StartServiceByName" and not exists:
        raise Failure("ServiceUnknown")
    answers: dict[str, Answer] = {
        "Hello": ("s", [caller.name]),
        "AddMatch": ("", []),
        "RemoveMatch": ("", []),
        "NameHasOwner": ("b", [exists]),
        "GetNameOwner": ("s", [OWNER]),
        "StartServiceByName": ("u", [ALREADY_RUNNING]),
        "ListNames": ("as", [[BUS, *services]]),
        "ListActivatableNames": ("as", [[]]),
    }
    if member not in answers:
        raise Failure("UnknownMethod")
    return answers[member]
