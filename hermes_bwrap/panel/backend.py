"""Do what the panel's window asks, and tell it what to show. They exchange lines of JSON.

The window sends `[number, action, arguments]`. It gets `[number, result]`, and unasked `[topic, content]`.
"""

import contextlib
import json
import socket
import threading
from collections.abc import Callable
from typing import Any

from hermes_bwrap import api
from hermes_bwrap.panel import access
from hermes_bwrap.panel.actions import Actions
from hermes_bwrap.panel.activity import Activity
from hermes_bwrap.text import printable

REFRESH_SECONDS = 2


def serve(target: str, channel: socket.socket) -> None:
    """Return when the window has gone. Actions that are under way, such as an undo, are finished before the exit."""
    profile, sending, is_due = api.load_profile(target), threading.Lock(), threading.Event()

    def send(*message: object) -> None:
        with sending, contextlib.suppress(OSError):
            channel.sendall(json.dumps(message).encode() + b"\n")

    def carry_out(number: int, action: str, arguments: dict[str, Any]) -> None:
        said: list[str] = []
        outcome = _attempt(lambda: getattr(actions, action)(say=said.append, **arguments))
        send(number, {**outcome, "said": said})
        is_due.set()

    actions = Actions(profile.target or profile.name)
    threading.Thread(target=_refresh, args=(actions.target, send, is_due), daemon=True).start()
    with contextlib.suppress(ConnectionError), channel.makefile("rb") as lines:
        for line in lines:
            threading.Thread(target=carry_out, args=json.loads(line)).start()


def _attempt(work: Callable[[], object]) -> dict[str, object]:
    try:
        return {"result": work()}
    except (api.LaunchError, OSError) as error:
        return {"error": printable(str(error))}


def _refresh(target: str, send: Callable[..., None], is_due: threading.Event) -> None:
    """Send each topic when it has changed. It is read after every action, when the launch says so, and regularly."""
    activity = Activity(target, is_due.set, lambda rows: send("activity", {"result": rows}))
    sent: dict[str, object] = {}
    while True:
        is_due.clear()
        for topic, read in (("access", lambda: access.describe(target)), ("launch", activity.look)):
            if (outcome := _attempt(read)) != sent.get(topic):
                sent[topic] = outcome
                send(topic, outcome)
        is_due.wait(REFRESH_SECONDS)
