"""What every kind of launch has, with a window or without: folders, logs, permissions and the control socket."""

import contextlib
import functools
import os
import resource
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hermes_bwrap import event_loop
from hermes_bwrap.agents.base import new_token
from hermes_bwrap.desktop.notifications import notify_on_a_thread
from hermes_bwrap.desktop.prompts import Prompts
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import control_orders, folders
from hermes_bwrap.launch.app_name import app_name
from hermes_bwrap.launch.deferred import Deferred
from hermes_bwrap.launch.events import Events
from hermes_bwrap.launch.logs import Log
from hermes_bwrap.launch.process import SandboxProcess
from hermes_bwrap.permissions import registry, service_switch
from hermes_bwrap.permissions.files.survey import take_survey
from hermes_bwrap.permissions.files.view import Survey
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, RunningSandbox, refuse_ports
from hermes_bwrap.permissions.write_holds import WriteHolds
from hermes_bwrap.profile.model import Profile, Role
from hermes_bwrap.sandbox import sockets
from hermes_bwrap.sandbox.bwrap import Sandbox
from hermes_bwrap.sandbox.plan import Plan

if TYPE_CHECKING:
    from hermes_bwrap.launch.code_snapshot import CodeSnapshot
    from hermes_bwrap.launch.live_grants import LiveGrants

MOST_DESCRIPTORS = 16384
POLL_SECONDS = 0.003
ROOT_WARNING = (
    "Warning: started by root, the sandboxes keep user id 0 towards the kernel and are weaker. Use a plain user."
)


class LaunchContext:
    """A launch's shared state. A sandbox is started in three steps: `prepare`, `spawn`, then `start_program`."""

    def __init__(
        self,
        profile: Profile,
        stack: contextlib.ExitStack,
        end: Callable[[LaunchError], None],
        say: Callable[[str], None],
        token: str | None = None,
        *,
        throw_away: Path | None = None,
        prompts: Prompts | None = None,
        deferred: Deferred | None = None,
        needs_every_port: bool = False,
        has_window: bool = False,
        is_interactive: bool = False,
    ) -> None:
        """Call it on the running event loop, unless `deferred` is given."""
        self.profile = profile
        self.stack = stack
        self.token = token or new_token()
        self.paths = folders.LaunchPaths(profile.name, stack.enter_context(folders.socket_folder()), throw_away)
        self._say = say
        self._deferred = deferred or Deferred().open()
        self._survey: Survey | None = None
        self._events = Events()
        self._after_sandboxes = contextlib.ExitStack()  # for what is made late, and must outlast them
        self._logs: dict[str, Log] = {}
        self._pids: dict[str, Callable[[], int | None]] = {}  # each part's outermost process
        self._roles: list[Role] = []  # those that have been prepared
        self._sandboxes: dict[str, RunningSandbox] = {}  # by role
        self._closed_ports: dict[str, dict[int, LaunchError]] = {}  # by role
        self.services = LaunchServices(
            stack=stack,
            say=self.say,
            log=lambda name: self.log(name).note,
            end=end,
            prompts=prompts or Prompts(app_name(profile.name), lambda: self._events.publish("questions", {})),
            reloads=[],
            later=self._deferred,
            ports_left_out=refuse_ports if needs_every_port else self._note_closed_ports,
            sandboxes=self._sandboxes,
            publish=self._events.publish,
            write_holds=WriteHolds(),
            done_once=set(),
            data=self.paths.app_home.parent,
            folder=self.paths.sockets,
            snapshot=self.snapshot,
            has_window=has_window,
            is_interactive=is_interactive,
            live_switches=set(),
            input_listeners=[],
            add_part=self.add_part,
            made_once={},
            write_proxy_code=lambda: self._code.write_proxy_code(),
            key_sources={},
            file_followers=[],
            mounted={},
            apply_grants=self._apply_grants,
        )
        self._orders = control_orders.handlers(profile, self.services, self._events, self._pids, self._closed_ports)
        self.add_order("switches", lambda: sorted(self.services.live_switches))
        self.add_order("allowed_once", lambda: service_switch.allowed_once(self.services))
        if os.geteuid() == 0:
            say(ROOT_WARNING)
        usual, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(usual, min(most, MOST_DESCRIPTORS)), most))

    def lock_homes(self, *homes: Path) -> None:
        """Lock these homes, and from then on answer the commands that are meant for the profile."""

        @contextlib.contextmanager
        def serving(listener: socket.socket) -> Iterator[None]:
            from hermes_bwrap.launch import control_server, pause

            self.add_order("files", self._live_grants.report)
            self.add_order("pause", (agent := pause.Pause(self.services)).set)
            self.add_order("is_paused", agent.is_paused)
            with control_server.serve(listener, self._orders):
                yield

        for home in homes:
            self.stack.enter_context(folders.home(home, self.profile.name))
        self.stack.push(self._after_sandboxes)
        self.services.serve_later(folders.control_address(self.paths.sockets, self.profile.name), serving)

    @functools.cached_property
    def _live_grants(self) -> "LiveGrants":
        from hermes_bwrap.launch.live_grants import LiveGrants

        return self._after_sandboxes.enter_context(LiveGrants(self.grantee("app"), self._roles, self.services))

    async def _apply_grants(self) -> Callable[[str], str]:
        grants = self._live_grants
        try:
            self.reload()
        except LaunchError as error:
            cause = str(error)
            return lambda path: cause
        return await grants.outcome()

    def say(self, message: str) -> None:
        self._events.publish("message", {"text": message})
        self._say(message)

    def announce(self, message: str) -> None:
        """Say it, and show it on the desktop too: the user is looking at the window, and may have no terminal."""
        self.say(message)
        notify_on_a_thread(self.profile.name, message)

    def log(self, name: str) -> Log:
        """Return the log of that name, opening it on first use."""
        if name not in self._logs:
            folders.make_private(self.paths.state)
            # Decisions are worth keeping from one launch to the next.
            log = Log(self.paths.state / f"{name}.log", self.token, carry_on=name == "network")
            self._logs[name] = self.stack.enter_context(log)
        return self._logs[name]

    def socket_path(self, name: str) -> Path:
        return self.paths.sockets / name

    def listen(self, name: str) -> socket.socket:
        return self.stack.enter_context(sockets.listen(self.socket_path(name)))

    def connect(self, name: str) -> socket.socket:
        return sockets.connect(self.socket_path(name))

    # Starting a sandbox

    def make_mount_points(self, survey: Survey | None = None) -> None:
        """Make the missing folders that are to be mounted, and fix the survey that all plans of this launch use.

        Call it before anything untrusted runs. A `survey` that was taken a moment ago saves taking another.
        """
        self._survey = registry.make_mount_points(self.profile, survey or take_survey(self.profile), self.services)

    def grantee(self, role: Role) -> Grantee:
        """Return what the permissions get for this role. It calls `make_mount_points` if nothing has yet."""
        if self._survey is None:
            self.make_mount_points()
        return Grantee(self.profile, role, self.paths.sockets, self._survey, self.services.data)

    def prepare(self, grantee: Grantee) -> None:
        """Have each permission make what the grantee's plan names."""
        self._roles.append(grantee.role)
        for permission in registry.PERMISSIONS:
            permission.prepare(grantee, self.services)

    @functools.cached_property
    def _code(self) -> "CodeSnapshot":
        from hermes_bwrap.launch.code_snapshot import CodeSnapshot

        return CodeSnapshot(self.paths.sockets)

    def snapshot(self, plan: Plan) -> Plan:
        """Return the plan with copies of our own files, so that an update changes nothing for it."""
        return self._code.with_files_copied(plan)

    def spawn(self, plan: Plan, name: str, ended: Callable[[SandboxProcess], None]) -> SandboxProcess:
        """Start bwrap, with its output going to the log of that name."""
        process = self.stack.enter_context(SandboxProcess(self.snapshot(plan), self.log(name), ended, self._deferred))
        self.add_part(name, lambda: process.sandbox.pid)
        if plan.host_ipc:
            # It makes no shared memory segment until the X gate is served.
            self._deferred(lambda: self._note_segment_maker(process.sandbox))
        return process

    def _note_segment_maker(self, sandbox: Sandbox) -> None:
        has_ended = sandbox.status is not None
        if pid := sandbox.pid:  # also if bwrap has ended, which its child can outlive
            folders.note_segment_maker(self.paths.sockets, pid)
        elif not has_ended:
            event_loop.running().call_later(POLL_SECONDS, self._note_segment_maker, sandbox)

    async def start_program(
        self,
        grantee: Grantee,
        sandbox: Sandbox,
        secrets: Mapping[str, str],
        terminal: bool = False,
        arguments: Sequence[str] = (),
    ) -> None:
        """Wait for the mounts, call each permission's `on_ready`, and have the guest start the program.

        If bwrap has failed this never returns, and the sandbox's exit says why.
        """
        await event_loop.readable(sandbox.ready_descriptor)
        if not sandbox.is_ready():
            await event_loop.running().create_future()
        for permission in registry.PERMISSIONS:
            on_ready = functools.partial(permission.on_ready, grantee, self.services, sandbox)
            if permission.blocks(grantee):
                await event_loop.on_daemon_thread(on_ready)
            else:
                on_ready()
        sandbox.start({**registry.private_variables(grantee), **secrets}, terminal=terminal, arguments=arguments)
        self.add_started(grantee.role, sandbox)

    def start_program_now(
        self,
        grantee: Grantee,
        sandbox: Sandbox,
        secrets: Mapping[str, str],
        terminal: bool = False,
        arguments: Sequence[str] = (),
    ) -> bool:
        """Do as `start_program` with no event loop, whose import takes 27 ms. Return False if bwrap has failed."""
        if self._deferred.has_work:  # a loop is to come, with its imports. Meanwhile bwrap makes the mounts
            self._code.keep_modules()
        if not sandbox.await_ready():
            return False
        for permission in registry.PERMISSIONS:
            permission.on_ready(grantee, self.services, sandbox)
        sandbox.start({**registry.private_variables(grantee), **secrets}, terminal=terminal, arguments=arguments)
        self.add_started(grantee.role, sandbox)
        return True

    def add_part(self, name: str, pid: Callable[[], int | None]) -> None:
        """Have `status` list a sandbox or container. `pid` returns its outermost process, once there is one."""
        self._pids[name] = pid

    def add_started(self, role: Role, sandbox: RunningSandbox) -> None:
        """Record that this role's program has been started, and publish that as an event."""
        self._sandboxes[role] = sandbox
        self._events.publish("started", {"part": role})

    # The orders of the control socket

    def add_order(self, name: str, handler: Callable[..., object]) -> None:
        self._orders[name] = handler

    def on_reload(self, follow: Callable[[Profile], None]) -> None:
        self.services.reloads.append(follow)

    def reload(self) -> None:
        control_orders.reload(self.profile, self.services)

    def _note_closed_ports(self, role: Role, errors: dict[int, LaunchError]) -> None:
        for port in sorted(errors.keys() - self._closed_ports.get(role, {})):
            self.announce(f"{errors[port].cause} It is left out. {errors[port].fix}")
        self._closed_ports[role] = errors
