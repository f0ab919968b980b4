"""Run one command in a sandbox, with no window: the engine of `exec` and `shell`."""

import contextlib
import os
import select
import signal
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from hermes_bwrap import event_loop
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import diagnosis
from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.launch.deferred import Deferred
from hermes_bwrap.permissions.files import access
from hermes_bwrap.permissions.files.view import Survey
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.permissions.registry import finish_plan, plan_fragment
from hermes_bwrap.profile.model import Profile, Role
from hermes_bwrap.sandbox import base, programs
from hermes_bwrap.sandbox.bwrap import Sandbox, Streams, is_readable
from hermes_bwrap.sandbox.plan import Plan, PlanFragment, variables

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
_PASSED_ON = (*_ENDING, signal.SIGWINCH, signal.SIGCONT)


def execute(profile: Profile, command: Sequence[str], say: Callable[[str], None], survey: Survey | None = None) -> int:
    """Run the command and return its exit status. It has this process's streams and a throw-away home."""
    for number in range(3):
        if stat.S_ISDIR(os.fstat(number).st_mode):  # through it, the command could walk the host's whole tree
            raise LaunchError("A standard stream is a folder.", "Redirect it from a file, or grant the folder.")

    def plan(context: LaunchContext, grantee: Grantee) -> Plan:
        return command_plan(grantee, command, _terminal_and_directory(grantee))

    return run_with_streams(profile, "app", plan, Streams(0, 1, 2), say, needs_every_port=True, survey=survey)


def command_plan(grantee: Grantee, command: Sequence[str], surroundings: PlanFragment) -> Plan:
    """Return the plan of `exec`: the system, a throw-away home and the grants."""
    contents = base.base_fragment(grantee.profile.name, None) + plan_fragment(grantee) + surroundings
    return finish_plan(grantee, Plan("the command", (), contents, guest=True)).running(command)


def _terminal_and_directory(grantee: Grantee) -> PlanFragment:
    kept = {name: os.environ[name] for name in ("TERM", "COLORTERM", "NO_COLOR") if name in os.environ}
    fragment = PlanFragment(variables=variables("the terminal", **kept))
    with contextlib.suppress(FileNotFoundError):
        if access.sees(grantee, Path.cwd()):
            fragment += PlanFragment(directories=(os.getcwd(),))
    return fragment


def run_with_streams(
    profile: Profile,
    role: Role,
    plan: Callable[[LaunchContext, Grantee], Plan],
    streams: Streams,
    say: Callable[[str], None],
    *,
    needs_every_port: bool = False,
    survey: Survey | None = None,
) -> int:
    """Run one sandbox on these streams, and return its program's exit status.

    It has an event loop only if a permission needs one, since asyncio takes 27 ms to import.
    """
    for name in ("bwrap", programs.GUEST_PYTHON):
        programs.require(name)
    deferred = Deferred()
    errors: list[BaseException] = []

    def end(error: BaseException) -> None:
        errors.append(error)
        if sandbox.status is None:
            sandbox.kill()

    with contextlib.ExitStack() as stack:
        context = LaunchContext(profile, stack, end, say, deferred=deferred, needs_every_port=needs_every_port)
        context.make_mount_points(survey)
        grantee = context.grantee(role)
        context.prepare(grantee)
        planned = plan(context, grantee)
        if deferred.has_work:  # or else its guest has nothing to import once the command has started
            planned = context.snapshot(planned)
        sandbox = stack.enter_context(Sandbox(planned, streams))
        context.add_part(role, lambda: sandbox.pid)
        signalled = stack.enter_context(_passing_signals(sandbox, streams.is_own_terminal))
        try:
            has_started = context.start_program_now(grantee, sandbox, {}, streams.is_own_terminal)
        except LaunchError:
            if number := _ending_signal(signalled):  # it has ended the guest, and the mounts that were being checked
                return 128 + number
            raise
        if has_started and deferred.has_work:
            event_loop.run(_serve(sandbox, signalled, deferred, end, stack))
        else:
            _wait(sandbox, signalled)
            if has_started:
                deferred.catch_up()
    if errors:
        raise errors[0]
    if not has_started and sandbox.status == 1:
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
    sandbox: Sandbox,
    signalled: int,
    deferred: Deferred,
    end: Callable[[BaseException], None],
    stack: contextlib.ExitStack,
) -> None:
    """Run the deferred work until the sandbox exits. Close the stack here: what `deferred` put on it needs the loop."""

    def on_exception(_: object, context: dict[str, Any]) -> None:
        if error := context.get("exception"):
            end(error)

    loop = event_loop.running()
    loop.set_exception_handler(on_exception)
    with stack:
        loop.add_reader(signalled, os.read, signalled, 4096)
        stack.callback(loop.remove_reader, signalled)
        deferred.open()
        await event_loop.readable(sandbox.exit_descriptor)


@contextlib.contextmanager
def _passing_signals(sandbox: Sandbox, own_terminal: bool) -> Iterator[int]:
    """Forward signals to the sandbox during the block, and yield a pipe that receives their numbers.

    The caller must wait on it too: a signal that the kernel hands to another thread would not wake this one.
    """

    def pass_on(number: int, _: object) -> None:
        # An interactive shell ignores all but a hang-up, and gets the other signals from its terminal.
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
