"""The notification server on the app's own bus, which passes titles and bodies to the launcher."""

from __future__ import annotations

import _signal as signal  # type: ignore[import-not-found]

from . import dbus_wire as wire
from . import session_bus
from .session_bus import ALREADY_RUNNING, BUS, OWNER, Failure

__all__ = ["ALREADY_RUNNING", "BUS", "MAX_CHARACTERS", "OWNER", "SERVICE", "Failure", "main", "prepare"]

SERVICE = "org.freedesktop.Notifications"
MAX_CHARACTERS = 500  # of up to four bytes, so that a title and a body always fit in a request


def prepare(_guest: object, path: str, launcher: str) -> None:
    session_bus.add(path, SERVICE, lambda call, _caller: answer(call, launcher))


def main(path: str, launcher: str) -> None:
    prepare(None, path, launcher)
    while True:
        signal.pause()


def answer(call: wire.Message, launcher: str) -> session_bus.Answer:
    member = call.fields.get(wire.MEMBER)
    if member == "Notify" and len(call.arguments) >= 5:
        texts = (str(text)[:MAX_CHARACTERS] for text in call.arguments[3:5])
        session_bus.ask_launcher(launcher, "\0".join(texts).encode())
        return "u", [next(session_bus.numbers)]
    if member == "GetCapabilities":
        return "as", [["body", "actions"]]  # Chromium uses no server that lacks either, though no action ever comes
    if member == "GetServerInformation":
        return "s s s s", ["hermes-bwrap", "hermes-bwrap", "1", "1.2"]
    if member == "CloseNotification":
        return "", []
    raise Failure("UnknownMethod")
