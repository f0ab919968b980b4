"""Run one command in a sandbox, with no window: the engine of `exec` and `shell`."""

import contextlib
import os
import select
import signal
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch.later import Later
from hermes_bwrap.launch.stage import Stage
from hermes_bwrap.permissions import files
from hermes_bwrap.permissions.base import Holder
from hermes_bwrap.permissions.catalogue import granted
from hermes_bwrap.profile.model import Profile, Role
from hermes_bwrap.sandbox import base, programs
from hermes_bwrap.sandbox.bwrap import Sandbox, Streams, is_readable
from hermes_bwrap.sandbox.plan import Piece, Plan, variables

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
_PASSED_ON = (*_ENDING, signal.SIGWINCH, signal.SIGCONT)


def execute(profile: Profile, command: Sequence[str], say: Callable[[str], None]) -> int:
    """The command's exit status. It has this process's streams and a home that ends with it."""
    for number in range(3):
        if stat.S_ISDIR(os.fstat(number).st_mode):  # through it, the command could walk the host's whole tree
            raise LaunchError("A standard stream is a folder.", "Redirect it from a file, or grant the folder.")

    def plan(stage: Stage, holder: Holder) -> Plan:
        return command_plan(holder, command, _surroundings(holder))

    return run_attached(profile, "app", plan, Streams(0, 1, 2), say, needs_every_port=True)


def command_plan(holder: Holder, command: Sequence[str], surroundings: Piece) -> Plan:
    """Not with the other plans, whose imports a command need not wait for."""
    contents = base.habitat(holder.profile.name, None) + granted(holder) + surroundings
    return Plan("the command", (), contents, guest=True).running(command)


def _surroundings(holder: Holder) -> Piece:
    kept = {name: os.environ[name] for name in ("TERM", "COLORTERM", "NO_COLOR") if name in os.environ}
    piece = Piece(variables=variables("the terminal", **kept))
    with contextlib.suppress(FileNotFoundError):
        if files.sees(holder, Path.cwd()):
            piece += Piece(directories=(os.getcwd(),))
    return piece


def run_attached(
    profile: Profile,
    role: Role,
    plan: Callable[[Stage, Holder], Plan],
    streams: Streams,
    say: Callable[[str], None],
    *,
    needs_every_port: bool = False,
) -> int:
    for name in ("bwrap", programs.GUEST_PYTHON):
        programs.require(name)
    later = Later()
    errors: list[BaseException] = []

    def end(error: BaseException) -> None:
        errors.append(error)
        if sandbox.status is None:
            sandbox.kill()

    with contextlib.ExitStack() as stack:
        stage = Stage(profile, stack, end, say, later=later, needs_every_port=needs_every_port)
        holder = stage.holder(role)
        stage.provide(holder)
        planned = plan(stage, holder)
        if later.has_work:  # or else its guest has nothing to import once the command has started
            planned = stage.kept_files.applied(planned)
        sandbox = stack.enter_context(Sandbox(planned, streams))
        stage.parts[role] = lambda: sandbox.pid
        signalled = stack.enter_context(_passing_signals(sandbox, streams.is_own_terminal))
        try:
            began = stage.begin_now(holder, sandbox, {}, streams.is_own_terminal)
        except LaunchError:
            if number := _ending_signal(signalled):  # it has ended the guest, and the mounts that were being checked
                return 128 + number
            raise
        if began and later.has_work:
            import asyncio

            asyncio.run(_serve(sandbox, signalled, later, end, stack))
        else:  # a command with no network needs no event loop
            _wait(sandbox, signalled)
            if began:
                later.catch_up()
    if errors:
        raise errors[0]
    if not began and sandbox.status == 1:
        from hermes_bwrap.launch import diagnosis

        raise diagnosis.no_sandbox()
    return sandbox.status or 0


def _ending_signal(signalled: int) -> int | None:
    numbers = os.read(signalled, 4096) if is_readable(signalled, 0) else b""
    return next((number for number in numbers if number in _ENDING), None)


def _wait(sandbox: Sandbox, signalled: int) -> None:
    watcher = select.poll()
    for descriptor in (sandbox.exit_descriptor, signalled):
        watcher.register(descriptor, select.POLLIN)
    while sandbox.exit_descriptor not in dict(watcher.poll()):
        os.read(signalled, 4096)


async def _serve(
    sandbox: Sandbox, signalled: int, later: Later, end: Callable[[BaseException], None], stack: contextlib.ExitStack
) -> None:
    """It closes the stack, because what `later` puts there needs the loop to its end."""
    import asyncio

    def on_exception(_: object, context: dict[str, Any]) -> None:
        if error := context.get("exception"):
            end(error)

    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    loop.set_exception_handler(on_exception)
    with stack:
        loop.add_reader(signalled, os.read, signalled, 4096)
        loop.add_reader(sandbox.exit_descriptor, ended.set)
        for descriptor in (signalled, sandbox.exit_descriptor):
            stack.callback(loop.remove_reader, descriptor)
        later.open()
        await ended.wait()


@contextlib.contextmanager
def _passing_signals(sandbox: Sandbox, own_terminal: bool) -> Iterator[int]:
    """Gives a pipe to wait on as well: a signal that the kernel hands to another thread would not wake this one."""

    def pass_on(number: int, _: object) -> None:
        # An interactive shell ignores all but a hang-up, and hears of the rest from its terminal.
        sandbox.signal_group(signal.SIGHUP if own_terminal else number)

    def suspend(number: int, _: object) -> None:
        sandbox.signal_group(signal.SIGSTOP)  # a group that has no terminal is not stopped by SIGTSTP
        os.kill(os.getpid(), signal.SIGSTOP)

    passed = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if own_terminal else _PASSED_ON
    with contextlib.ExitStack() as stack:
        signalled, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        stack.callback(os.close, signalled)
        stack.callback(os.close, wake)
        stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(wake, warn_on_full_buffer=False))
        for number in (*passed, signal.SIGTSTP):
            handler = suspend if number == signal.SIGTSTP else pass_on
            if signal.getsignal(number) != signal.SIG_IGN:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield signalled
