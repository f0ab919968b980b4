"""Keep a profile to one launch: a second one raises the first one's window, and hands it the arguments."""

import os
import time
from collections.abc import Callable, Sequence

from hermes_bwrap import event_loop
from hermes_bwrap.launch import control_client, folders

PATIENCE_SECONDS = 1  # a launch holds its home for a moment before it answers
ENDING_SECONDS = 10
SHOWN, ENDING = "shown", "ending"


def take_startup_id() -> str:
    """Return the desktop's startup id and unset its variables. It is used once, so no child may inherit it."""
    found = [os.environ.pop(name, "") for name in ("DESKTOP_STARTUP_ID", "XDG_ACTIVATION_TOKEN")]
    return next((each for each in found if each and each.isprintable() and len(each) < 1024), "")


def handed_over(name: str, arguments: Sequence[str], startup_id: str) -> bool:
    """Send the arguments to the profile's running launch, and return whether there was one that took them."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while folders.is_in_use(name) and time.monotonic() < deadline:
        details = {"arguments": list(arguments), "startup_id": startup_id}
        answers = [control_client.ask(address, "show", (), **details) for address in control_client.addresses(name)]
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

    def deliver_to(self, deliver: Callable[[list[str], str], None]) -> None:
        self._deliver = deliver
        while self._waiting:
            deliver(*self._waiting.pop(0))
