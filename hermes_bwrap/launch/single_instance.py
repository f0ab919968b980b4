"""Keep a profile to one launch: a second one raises the first one's window, and hands it the arguments."""

import contextlib
import os
import re
import time
from collections.abc import Callable, Sequence
from typing import Any

from hermes_bwrap import event_loop
from hermes_bwrap.desktop.systemd_notify import notify_ready
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import control_client, folders

PATIENCE_SECONDS = 1  # a launch holds its home for a moment before it answers
ENDING_SECONDS = 10
SHOWN, ENDING = "shown", "ending"
_STARTUP_VARIABLES = ("DESKTOP_STARTUP_ID", "XDG_ACTIVATION_TOKEN")


def take_startup_id() -> str:
    """Return the desktop's startup id and unset its variables. It is used once, so no child may inherit it."""
    found = _startup_id()
    for name in _STARTUP_VARIABLES:
        os.environ.pop(name, None)
    return found


def _startup_id() -> str:
    found = [os.environ.get(name, "") for name in _STARTUP_VARIABLES]
    return next((each for each in found if each and each.isprintable() and len(each) < 1024), "")


def shown_at_once(name: str) -> bool:
    """Show the window of a running profile, and return whether there was one. It needs no profile and few imports."""
    if not (re.fullmatch(r"\w[\w.+-]*", name) and folders.is_in_use(name)):
        return False
    details = {"arguments": [], "startup_id": _startup_id()}
    with contextlib.suppress(LaunchError):  # a launch meets it again, and reports it
        if SHOWN in [control_client.ask(address, "show", (), **details) for address in control_client.addresses(name)]:
            notify_ready()
            return True
    return False


def handed_over(name: str, arguments: Sequence[str], startup_id: str) -> bool:
    """Send the arguments to the profile's running launch, and return whether there was one that took them."""
    return _is_taken(name, "show", arguments=list(arguments), startup_id=startup_id)


def goes_on(name: str) -> bool:
    """Return whether the profile has a launch that is not ending, without showing it."""
    return _is_taken(name, "goes_on")


def _is_taken(name: str, order: str, **details: Any) -> bool:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while folders.is_in_use(name) and time.monotonic() < deadline:
        answers = [control_client.ask(address, order, (), **details) for address in control_client.addresses(name)]
        if SHOWN in answers:
            return True
        if ENDING in answers:  # the user has just closed it, and wants a new one
            deadline = time.monotonic() + ENDING_SECONDS
        time.sleep(0.05)
    return False


class Clicks:
    """The running launch's end of `handed_over`. It queues later launches' requests until `deliver_to` is called."""

    def __init__(self, is_ending: Callable[[], bool]) -> None:
        self._is_ending = is_ending
        self._waiting: list[tuple[list[str], str]] = []
        self._deliver: Callable[[list[str], str], None] | None = None

    def take(self, arguments: list[str], startup_id: str) -> str:
        """Handle the order "show"."""
        if self._is_ending():
            return ENDING
        if self._deliver:
            event_loop.running().call_soon(self._deliver, arguments, startup_id)
        else:
            self._waiting.append((arguments, startup_id))
        return SHOWN

    def state(self) -> str:
        """Handle the order "goes_on"."""
        return ENDING if self._is_ending() else SHOWN

    def deliver_to(self, deliver: Callable[[list[str], str], None]) -> None:
        self._deliver = deliver
        while self._waiting:
            deliver(*self._waiting.pop(0))
