"""What every kind of launch stands on: its folders, its logs, and the host's side of its permissions."""

import contextlib
import functools
import os
import resource
import signal
import socket
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from hermes_bwrap.agent.token import new_token
from hermes_bwrap.desktop.prompts import Prompts
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import folders
from hermes_bwrap.launch.kept_files import KeptFiles
from hermes_bwrap.launch.later import Later
from hermes_bwrap.launch.layout import Layout
from hermes_bwrap.launch.logs import TIME_FORMAT, Log
from hermes_bwrap.launch.part import SOCKET_POLL_SECONDS, Part
from hermes_bwrap.permissions.base import Enclosure, Holder, Host, refuse_ports
from hermes_bwrap.permissions.catalogue import PERMISSIONS
from hermes_bwrap.profile.model import Profile, Role
from hermes_bwrap.sandbox import sockets
from hermes_bwrap.sandbox.bwrap import Sandbox
from hermes_bwrap.sandbox.plan import Plan

MOST_DESCRIPTORS = 16384
ROOT_WARNING = (
    "Warning: started by root, the sandboxes keep user id 0 towards the kernel and are weaker. Use a plain user."
)


class Stage:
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
        later: Later | None = None,
        needs_every_port: bool = False,
    ) -> None:
        """Without `later`, make it on the running event loop."""
        self._later = later or Later().open()
        self.profile = profile
        self.stack = stack
        self.say = say
        self.token = token or new_token()
        self.parts: dict[str, Callable[[], int | None]] = {}  # each one's outermost process, for `status`
        self.layout = Layout(profile.name, stack.enter_context(folders.socket_folder()), throw_away)
        self.kept_files = KeptFiles(self.layout.sockets, stack)
        self._closed_ports: dict[str, dict[int, LaunchError]] = {}  # by role
        left_out = refuse_ports if needs_every_port else self._note_closed_ports
        self.sandboxes: dict[str, Enclosure] = {}  # by role
        self.host = Host(
            stack,
            say,
            lambda name: self.log(name).note,
            end,
            prompts or Prompts(),
            [],
            self._later,
            left_out,
            self.sandboxes,
        )
        self.orders: dict[str, Callable[..., object]] = {
            "reload": self._reload,
            "closed_ports": self._describe_closed_ports,
            "shell": self._open_shell,
            "describe": self._describe,
            "stop": _stop,
        }
        self._started = time.strftime(TIME_FORMAT)
        self._logs: dict[str, Log] = {}
        if os.geteuid() == 0:
            say(ROOT_WARNING)
        usual, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(usual, min(most, MOST_DESCRIPTORS)), most))

    def move_in(self, *homes: Path) -> None:
        """Take these homes, and from then on answer the commands that are meant for the profile."""
        from hermes_bwrap.launch import control

        for home in homes:
            self.stack.enter_context(folders.home(home, self.profile.name))
        address = control.address_in(self.layout.sockets, self.profile.name)
        self.host.serve_later(address, lambda listener: control.serve(listener, self.orders))

    def holder(self, role: Role) -> Holder:
        return Holder(self.profile, role, self.layout.sockets)

    def log(self, name: str) -> Log:
        if name not in self._logs:
            folders.make_private(self.layout.state)
            # Decisions are worth keeping from one launch to the next.
            log = Log(self.layout.state / f"{name}.log", self.token, carry_on=name == "network")
            self._logs[name] = self.stack.enter_context(log)
        return self._logs[name]

    def listen(self, name: str) -> socket.socket:
        return self.stack.enter_context(sockets.listen(self.layout.sockets / name))

    def start(self, plan: Plan, name: str, ended: Callable[[Part], None]) -> Part:
        part = self.stack.enter_context(Part(self.kept_files.applied(plan), self.log(name), ended, self._later))
        self.parts[name] = lambda: part.sandbox.pid
        if plan.host_ipc:
            self._later(lambda: self._note_segment_maker(part.sandbox))  # it makes none until the X gate is served
        return part

    def _note_segment_maker(self, sandbox: Sandbox) -> None:
        import asyncio

        has_ended = sandbox.status is not None
        if pid := sandbox.pid:  # also if bwrap has ended, which its child can outlive
            folders.note_segment_maker(self.layout.sockets, pid)
        elif not has_ended:
            asyncio.get_running_loop().call_later(SOCKET_POLL_SECONDS, self._note_segment_maker, sandbox)

    def provide(self, holder: Holder) -> None:
        for permission in PERMISSIONS:
            permission.provide(holder, self.host)

    async def begin(
        self,
        holder: Holder,
        sandbox: Sandbox,
        secrets: Mapping[str, str],
        terminal: bool = False,
        arguments: Sequence[str] = (),
    ) -> None:
        """If bwrap has failed this never returns, and the sandbox's exit says why."""
        import asyncio

        loop, heard = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(descriptor := sandbox.ready_descriptor, heard.set)
        try:
            await heard.wait()
        finally:
            loop.remove_reader(descriptor)
        if not sandbox.is_ready():
            await loop.create_future()
        for permission in PERMISSIONS:
            if permission.blocks(holder):
                await _on_a_thread(functools.partial(permission.attend, holder, self.host, sandbox))
            else:
                permission.attend(holder, self.host, sandbox)
        sandbox.start(secrets, terminal=terminal, arguments=arguments)
        self.sandboxes[holder.role] = sandbox

    def begin_now(
        self,
        holder: Holder,
        sandbox: Sandbox,
        secrets: Mapping[str, str],
        terminal: bool = False,
        arguments: Sequence[str] = (),
    ) -> bool:
        """Blocks until the sandbox stands, and has its program started. False if bwrap has failed. Not for the loop."""
        if self._later.has_work:  # an event loop is to come, with its imports. Meanwhile bwrap builds the sandbox
            from hermes_bwrap.launch import kept_modules

            kept_modules.keep()
        if not sandbox.await_ready():
            return False
        for permission in PERMISSIONS:
            permission.attend(holder, self.host, sandbox)
        sandbox.start(secrets, terminal=terminal, arguments=arguments)
        self.sandboxes[holder.role] = sandbox
        return True

    def _describe(self) -> object:
        parts = {name: pid() for name, pid in self.parts.items()}
        return {"name": self.profile.name, "pid": os.getpid(), "started": self._started, "parts": parts}

    def _note_closed_ports(self, role: Role, errors: dict[int, LaunchError]) -> None:
        for port in sorted(errors.keys() - self._closed_ports.get(role, {})):
            announce(self.profile.name, f"{errors[port].cause} It is left out. {errors[port].fix}", self.say)
        self._closed_ports[role] = errors

    def _describe_closed_ports(self) -> object:
        by_role = self._closed_ports.items()
        return [(role, port, error.cause, error.fix) for role, errors in by_role for port, error in errors.items()]

    def _reload(self) -> bool:
        from hermes_bwrap.profile.targets import load_target

        profile = load_target(self.profile.target or self.profile.name)
        with contextlib.ExitStack() as every:  # one that fails must not keep a revoke from the others
            for reload in self.host.reloads:
                every.callback(reload, profile)
        return True

    def _open_shell(self, terminal: int, report: int, /, role: str) -> bool:
        if isinstance(sandbox := self.sandboxes.get(role), Sandbox):
            sandbox.open_shell(terminal, report)
        return isinstance(sandbox, Sandbox)


def announce(profile_name: str, message: str, say: Callable[[str], None]) -> None:
    """Say it, and show it on the desktop. Most starts have nothing to announce, and need not wait for the import."""
    from hermes_bwrap.launch import reports

    reports.announce(profile_name, message, say)


async def _on_a_thread(work: Callable[[], None]) -> None:
    """Unlike with `asyncio.to_thread`, the end of the launch does not wait for it."""
    import asyncio
    from concurrent.futures import Future

    def run() -> None:
        try:
            work()
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    outcome: Future[None] = Future()
    outcome.set_running_or_notify_cancel()
    threading.Thread(target=run, name="attend", daemon=True).start()
    await asyncio.wrap_future(outcome)


def _stop() -> int:
    """Every kind of launch knows how to end on this signal."""
    os.kill(os.getpid(), signal.SIGTERM)
    return os.getpid()
