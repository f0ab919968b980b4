"""A session bus with nothing on it but a notification server, which passes titles and bodies to the launcher.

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

BUS = "org.freedesktop.DBus"
SERVICE = "org.freedesktop.Notifications"
OWNER = ":1.0"
ALREADY_RUNNING = 2
MAX_CHARACTERS = 500  # of up to four bytes, so that a title and a body always fit in a request

_numbers = itertools.count(1)


class Failure(Exception):
    """A call gets a D-Bus error. The argument is the last word of the error's name."""


def prepare(_guest: object, path: str, launcher: str) -> None:
    _thread.start_new_thread(_accept, (_listen(path), launcher))


def main(path: str, launcher: str) -> None:
    _accept(_listen(path), launcher)


def _listen(path: str) -> _socket.socket:
    listener = _socket.socket(_socket.AF_UNIX)
    listener.bind(path)
    listener.listen()
    return listener


def _accept(listener: _socket.socket, launcher: str) -> None:
    while True:
        _thread.start_new_thread(_serve_connection, (listener._accept()[0], launcher))  # type: ignore[attr-defined]


def _serve_connection(descriptor: int, launcher: str) -> None:
    connection = _socket.socket(fileno=descriptor)
    try:
        with open(descriptor, "rb", closefd=False) as stream:
            _serve(stream, connection.sendall, launcher)
    except OSError:
        return
    finally:
        connection.close()


def _serve(stream: BinaryIO, send: Callable[[bytes], object], launcher: str) -> None:
    name = f":1.{next(_numbers)}"
    _greet(stream, send)
    while message := wire.read(stream):
        if message.kind == wire.CALL:
            reply = _reply(message, name, launcher)
            if not message.flags & wire.NO_REPLY_EXPECTED:
                send(reply)


def _greet(stream: BinaryIO, send: Callable[[bytes], object]) -> None:
    stream.read(1)
    while (words := stream.readline().split()) and words != [b"BEGIN"]:
        if words == [b"AUTH", b"EXTERNAL"]:
            send(b"DATA\r\n")
        elif words[:2] == [b"AUTH", b"EXTERNAL"] or words[0] == b"DATA":
            send(b"OK %s\r\n" % os.urandom(16).hex().encode())
        else:
            send(b"REJECTED EXTERNAL\r\n" if words[0] == b"AUTH" else b"ERROR\r\n")


def _reply(call: wire.Message, caller: str, launcher: str) -> bytes:
    destination, member = call.fields.get(wire.DESTINATION), call.fields.get(wire.MEMBER, "")
    ours = destination in (SERVICE, OWNER)
    fields = {wire.REPLY_SERIAL: call.serial, wire.DESTINATION: caller, wire.SENDER: OWNER if ours else BUS}
    try:
        if not ours and destination != BUS:
            raise Failure("ServiceUnknown")
        types, values = (
            _as_server(member, call.arguments, launcher) if ours else _as_bus(member, call.arguments, caller)
        )
    except Failure as failure:
        fields[wire.ERROR_NAME] = f"{BUS}.Error.{failure}"
        return wire.write(wire.ERROR, next(_numbers), fields, ["s"], ["This sandbox's bus has only notifications"])
    return wire.write(wire.RETURN, next(_numbers), fields, types.split(), values)


def _as_bus(member: str, arguments: list[Any], caller: str) -> tuple[str, list[Any]]:
    exists = arguments[:1] == [SERVICE]
    if member == "GetNameOwner" and not exists:
        raise Failure("NameHasNoOwner")
    if member == "StartServiceByName" and not exists:
        raise Failure("ServiceUnknown")
    answers: dict[str, tuple[str, list[Any]]] = {
        "Hello": ("s", [caller]),
        "AddMatch": ("", []),
        "RemoveMatch": ("", []),
        "NameHasOwner": ("b", [exists]),
        "GetNameOwner": ("s", [OWNER]),
        "StartServiceByName": ("u", [ALREADY_RUNNING]),
        "ListNames": ("as", [[BUS, SERVICE]]),
        "ListActivatableNames": ("as", [[]]),
    }
    if member not in answers:
        raise Failure("UnknownMethod")
    return answers[member]


def _as_server(member: str, arguments: list[Any], launcher: str) -> tuple[str, list[Any]]:
    if member == "Notify" and len(arguments) == 5:
        _app, _replaced, _icon, *texts = arguments
        _pass_on("\0".join(str(text)[:MAX_CHARACTERS] for text in texts).encode(), launcher)
        return "u", [next(_numbers)]
    if member == "GetCapabilities":
        return "as", [["body", "actions"]]  # Chromium uses no server that lacks either, though no action ever comes
    if member == "GetServerInformation":
        return "s s s s", ["hermes-bwrap", "hermes-bwrap", "1", "1.2"]
    if member == "CloseNotification":
        return "", []
    raise Failure("UnknownMethod")


def _pass_on(request: bytes, launcher: str) -> None:
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.connect(launcher)
        connection.sendall(request)
        connection.shutdown(_socket.SHUT_WR)
        connection.recv(1)
    except OSError:  # the launcher has refused it
        return
    finally:
        connection.close()
