"""Where a running launch's news goes."""

import time
from collections.abc import Callable

from hermes_bwrap.desktop.notifications import notify_on_a_thread
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch.logs import Log
from hermes_bwrap.launch.supervisor import Supervisor

WARNING_SECONDS = 5


def announce(profile_name: str, message: str, say: Callable[[str], None]) -> None:
    """The user is looking at the window, and may have no terminal."""
    say(message)
    notify_on_a_thread(profile_name, message)


class DisplayReports:
    def __init__(self, name: str, supervisor: Supervisor, log: Log, say: Callable[[str], None]) -> None:
        self._name = name
        self._supervisor = supervisor
        self._log = log
        self._say = say
        self._warned: dict[str, float] = {}

    def note(self, message: str) -> None:
        self._log.note(message)

    def warn(self, message: str) -> None:
        if time.monotonic() >= self._warned.get(message, 0):
            self._warned[message] = time.monotonic() + WARNING_SECONDS
            self._log.note(message)
            announce(self._name, message, self._say)

    def weston_misbehaved(self, offence: str) -> None:
        error = LaunchError(
            f"The X gate cut Weston off: {offence}.",
            "If this repeats with a trusted app, report it with the output of weston --version.",
        )
        self._supervisor.end(error, ask=False)
