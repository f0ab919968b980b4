"""What a permission consists of, and what it is given to work with."""

import contextlib
import socket
from collections.abc import Awaitable, Callable, Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar, cast

from hermes_bwrap import event_loop
from hermes_bwrap.desktop.notifications import notify_on_a_thread
from hermes_bwrap.desktop.prompts import Prompts
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.flags import ListFlag
from hermes_bwrap.permissions.reporting import Reports
from hermes_bwrap.permissions.write_holds import WriteHolds
from hermes_bwrap.profile.hosts import HostRule
from hermes_bwrap.profile.keys import Key
from hermes_bwrap.profile.model import Agent, App, Profile, Role
from hermes_bwrap.records import Record
from hermes_bwrap.sandbox import sockets
from hermes_bwrap.sandbox.plan import Plan, PlanFragment

if TYPE_CHECKING:
    from hermes_bwrap.network.inspection import Inspection
    from hermes_bwrap.permissions.files.mount_check import Watch
    from hermes_bwrap.permissions.files.mount_handles import MountHandles
    from hermes_bwrap.permissions.files.view import FileView, Survey
    from hermes_bwrap.sandbox.bwrap import Sandbox

_Shared = TypeVar("_Shared")
_NOWHERE = Path("/nonexistent")


class Grantee(Record):
    """The sandbox that gets a permission. That of `exec` counts as an app's."""

    profile: Profile
    role: Role
    sockets: Path = _NOWHERE  # the launch's folder. The default is for questions about one that is not being started
    survey: "Survey | None" = None  # needed for a plan, and for any question about files
    data: Path | None = None  # as in LaunchServices. The default stands for the profile's usual folder

    @property
    def settings(self) -> App | Agent:
        return self.profile.settings(self.role)

    @property
    def view(self) -> "FileView":
        """What it sees of the host's files."""
        if self.survey is None:
            raise ValueError("the grants have not been surveyed")
        return self.survey[self.role]

    def socket(self, name: str) -> Path:
        return self.sockets / f"{self.role}-{name}"


def refuse_ports(_role: Role, errors: dict[int, LaunchError]) -> None:
    """Raise the first error, if any port could not be opened."""
    for error in errors.values():
        raise error


async def _no_live_grants() -> Callable[[str], str]:
    return lambda path: "This launch's grants cannot change."


class FileFollower(NamedTuple):
    """What a permission does when a running launch's file grants change."""

    before: Callable[
        [Profile, "Survey"], object
    ]  # on a thread, with those to come. It may block, and raise LaunchError
    after: Callable[[Profile, "Survey"], None]  # on the event loop, with those in force, also if the change has failed


class KeySource(Protocol):
    """One sandbox's held keys, as the launcher's side of the proxy asks for them. It is used on any thread."""

    hosts: tuple[HostRule, ...]  # at the start
    had_model_key: bool

    def revisions(self, host: str) -> tuple[str, ...]:
        """Return a mark for each of this host's keys, at once. If a reload changes one, its connections are ended."""

    def follow(self, names: Collection[str]) -> tuple[str, ...]:
        """At a reload, keep the keys of these names that are still held as at the start, and return their names."""

    def inspection(self, host: str, port: int) -> "Inspection":
        """Return all that the proxy needs for such a host. It may block. A LaunchError refuses the connection."""


class LaunchServices(Record):
    """What a running launch offers. Only `later`, `publish` and what `log` returns may be used on other threads."""

    stack: contextlib.ExitStack
    say: Callable[[str], None]
    log: Callable[[str], Callable[[str], None]]  # from a log's name to a function that adds a line
    end: Callable[[LaunchError], None]
    prompts: Prompts
    reloads: list[Callable[[Profile], None]]  # each is called with the profile after a grant; it may raise LaunchError
    later: Callable[[Callable[[], object]], None]  # has work done on the event loop, once there is one
    # Is given the ports that could not be opened, after each attempt. By default that is an error.
    ports_left_out: Callable[[Role, dict[int, LaunchError]], None] = refuse_ports
    sandboxes: Mapping[str, "RunningSandbox"] = {}  # by role, those whose programs have been started
    publish: Callable[[str, Mapping[str, object]], None] = lambda kind, details: None  # on the stream of events
    write_holds: WriteHolds = WriteHolds()
    done_once: set[str] = set()  # noqa: RUF012 - the permissions that have done what both roles share
    data: Path = _NOWHERE  # where the profile's homes are kept. No sandbox is given it, and no grant can reach it
    folder: Path = _NOWHERE  # the launch's own, which goes with it
    snapshot: Callable[[Plan], Plan] = lambda plan: plan  # gives it copies of our files, which an update leaves alone
    has_window: bool = False  # and so the app's `prepare` comes first, and nothing slow may be done in it
    is_interactive: bool = False  # its window is on the user's desktop, so the user can have caused what the app does
    live_switches: set[str] = set()  # noqa: RUF012 - the keys in [permissions] whose changes this launch follows
    input_listeners: list[Callable[[str], None]] = []  # noqa: RUF012 - each gets "Enter", "key" or "click"
    add_part: Callable[[str, Callable[[], int | None]], None] = lambda name, pid: None  # for `status`
    made_once: dict[object, object] = {}  # noqa: RUF012
    write_proxy_code: Callable[[], Path] = lambda: _NOWHERE  # returns a folder with the proxy's modules as at the start
    key_sources: dict[Role, KeySource] = {}  # noqa: RUF012
    file_followers: list[FileFollower] = []  # noqa: RUF012
    mounted: "dict[Role, tuple[Sandbox, MountHandles, Watch]]" = {}  # noqa: RUF012 - those whose mounts can change
    # Reloads the profile and awaits the mounts. It returns a function from a real path to why that was left out.
    apply_grants: Callable[[], Awaitable[Callable[[str], str]]] = _no_live_grants

    def shared(self, make: "Callable[[LaunchServices], _Shared]") -> _Shared:
        """Return the launch's one object of this class, which both roles use."""
        if make not in self.made_once:
            self.made_once[make] = make(self)
        return cast(_Shared, self.made_once[make])

    def is_first(self, name: str) -> bool:
        """Return True once for each name, so that what the app and the agent share is prepared once."""
        is_first = name not in self.done_once
        self.done_once.add(name)
        return is_first

    def announce(self, message: str) -> None:
        """Say it, and for a launch with a window show it on the desktop too: there may be no terminal."""
        self.say(message)
        if self.has_window:
            notify_on_a_thread(self.data.name, message)

    def serve_later(
        self, path: Path, serving: Callable[[socket.socket], contextlib.AbstractContextManager[object]]
    ) -> None:
        """Listen at `path` now, and call `serving` at the first connection, which many sockets never get."""
        listener = self.stack.enter_context(sockets.listen(path))
        place = self.stack.enter_context(contextlib.ExitStack())

        def await_connection() -> None:
            def begin() -> None:
                place.close()
                place.enter_context(serving(listener))

            loop = event_loop.running()
            loop.add_reader(listener, begin)
            place.callback(loop.remove_reader, listener)

        self.later(await_connection)


class RunningSandbox(Protocol):
    """A sandbox or container whose mounts have been made."""

    plan: Plan

    @property
    def pid(self) -> int | None: ...

    def serve(self, listener: socket.socket, port: int, *, patient: bool) -> None: ...
    def bridge(self, port: int, path: str) -> None: ...
    def kill(self) -> None: ...


class Permission(Record):
    """All that the package knows of one permission. Every field is optional."""

    # In the order of a start. The event loop may not run yet, and the start waits: leave what you can to `later`.
    # Returns its part of the plan. It changes nothing, and raises LaunchError for a grant that cannot be given.
    fragment: Callable[[Grantee], PlanFragment] = lambda grantee: PlanFragment()
    # Makes what the plan names, before bwrap starts. To follow `grant` and `revoke` it adds to `services.reloads`.
    prepare: Callable[[Grantee, LaunchServices], None] = lambda grantee, services: None
    # Runs when the mounts are made and nothing untrusted has run yet.
    on_ready: Callable[[Grantee, LaunchServices, RunningSandbox], None] = lambda grantee, services, sandbox: None
    # Whether `on_ready` waits for another program. If so it may run on a thread, and must not use `services`.
    blocks: Callable[[Grantee], bool] = lambda grantee: False
    # Returns the plan with changes that depend on all the rest of it.
    finish: Callable[[Grantee, Plan], Plan] = lambda grantee, plan: plan
    # Returns variables for the program that the plan, which can be shown, must not hold.
    private_variables: Callable[[Grantee], Mapping[str, str]] = lambda grantee: {}

    keys: tuple[Key, ...] = ()
    flags: tuple[ListFlag, ...] = ()  # of `exec`, `grant` and `revoke`
    agent_use: str = ""  # what the agent's hint says that the switch is for
    works_in_container: bool = False
    mounts_files: bool = False  # the mounts of its fragment follow the survey, also in a running launch
    # Its switch is turned off for a launch if `fragment` raises, and for the real programs that `verify` starts.
    uses_desktop: bool = False

    # Returns its texts and checks. It is a function, so that a large permission can import them when they are needed.
    reports: Callable[[], Reports] = Reports
