"""What a launch needs of a backend."""

import socket
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, Protocol

from hermes_bwrap.agents.base import new_token
from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.launch.process import SandboxProcess
from hermes_bwrap.permissions.files.view import Survey
from hermes_bwrap.profile.model import Profile

if TYPE_CHECKING:
    from hermes_bwrap.launch.supervisor import LaunchSupervisor

# Starts the agent. The coroutine waits until the token is known to be enforced, starts forwarding the app's
# connections from the listening socket to the agent, and returns.
Start = Callable[[LaunchContext, "LaunchSupervisor", socket.socket], Coroutine[Any, Any, None]]
# Does what it can of that before there is an event loop. The second argument is called when the agent has ended.
StartEarly = Callable[[LaunchContext, Callable[[SandboxProcess], None]], None]


class Backend:
    """An agent that is ready to start: the function that starts it, its token, and whether it uses the agent's home."""

    def __init__(
        self, start: Start, uses_home: bool = True, token: str | None = None, start_early: StartEarly | None = None
    ) -> None:
        self.start = start
        self.start_early = start_early
        self.uses_home = uses_home
        self.token = token or new_token()


class BackendModule(Protocol):
    """The functions that the attach and container backends each provide."""

    def check(self, profile: Profile, survey: Survey | None = None) -> None: ...
    def prepare(self, profile: Profile, dashboard: bool, say: Callable[[str], None]) -> Backend: ...
