"""Turn a plan into a running Bubblewrap."""

import contextlib
import marshal
import os
import select
import signal
import socket
import subprocess
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Self

from hermes_bwrap import event_loop
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.sandbox import programs
from hermes_bwrap.sandbox.argv import arguments, command_line
from hermes_bwrap.sandbox.guest.main import MARSHAL_VERSION, RELAUNCHED, RESTARTED, shell_status
from hermes_bwrap.sandbox.orphans import DATA_NAME
from hermes_bwrap.sandbox.plan import Plan


class Streams(NamedTuple):
    """The descriptors that a sandbox gets as its standard input, output and error."""

    input: int
    output: int
    error: int
    is_own_terminal: bool = False  # made for this sandbox, whose program gets control of it

    @classmethod
    def into(cls, output: int) -> "Streams":
        return cls(subprocess.DEVNULL, output, output)


class Sandbox:
    """One running bwrap. Make it on the main thread: --die-with-parent follows the thread, not the process."""

    def __init__(self, plan: Plan, streams: Streams) -> None:
        self.plan = plan
        self._control: socket.socket | None = None
        # Not a pipe: if bwrap failed to write there because the launcher had died, its child would wait for ever.
        self._info = os.memfd_create("bwrap-info")
        with contextlib.ExitStack() as passed:
            self._process = self._spawn(streams, passed)
        self.exit_descriptor = os.pidfd_open(self._process.pid)

    def _spawn(self, streams: Streams, passed: contextlib.ExitStack) -> subprocess.Popen[bytes]:
        descriptors = [self._info]

        def descriptor_for(content: bytes) -> int:
            descriptors.append(os.memfd_create(DATA_NAME))
            passed.callback(os.close, descriptors[-1])
            os.pwrite(descriptors[-1], content, 0)
            return descriptors[-1]

        control = None
        if self.plan.guest:
            self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            self._control.setblocking(False)
            descriptors.append(control := passed.enter_context(theirs).fileno())
        words = command_line(self.plan, arguments(self.plan, descriptor_for), self._info, control)
        return subprocess.Popen(
            [str(programs.require("bwrap")), *words],
            env={},
            cwd="/",
            stdin=streams.input,
            stdout=streams.output,
            stderr=streams.error,
            pass_fds=descriptors,
            start_new_session=True,  # Ctrl+C must reach the launcher alone, or the app could not save
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        if not self._wait(2):
            self._process.kill()
        if self._process.wait() < 0:
            self._end_orphan()
        if self._control:
            self._control.close()
        os.close(self._info)
        os.close(self.exit_descriptor)

    @property
    def status(self) -> int | None:
        """The exit status as a shell reports it, or None while the sandbox runs."""
        code = self._process.poll()
        return None if code is None else shell_status(code)

    @property
    def pid(self) -> int | None:
        """The host's pid of the sandbox's process 1, once bwrap has made it."""
        return self._reported("child-pid")

    def _reported(self, name: str) -> int | None:
        """Return a number from bwrap's JSON, or None if that is not complete: bwrap writes it in several steps."""
        _, found, rest = os.pread(self._info, 4096, 0).partition(f'"{name}":'.encode())
        return int(rest.split()[0].rstrip(b",")) if found and b"}" in rest else None

    @property
    def ready_descriptor(self) -> int:
        """A descriptor that becomes readable once the guest runs, and so every mount is made, or once it has failed."""
        assert self._control is not None
        return self._control.fileno()

    def is_ready(self) -> bool:
        with contextlib.suppress(OSError):
            return self._control is not None and self._control.recv(16) == b"ready"
        return False

    def await_ready(self) -> bool:
        """Block until the guest reports, and return `is_ready`. It serves callers that have no event loop."""
        self.has_written(self.ready_descriptor, None)
        return self.is_ready()

    def has_written(self, descriptor: int, seconds: float | None) -> bool:
        """Wait until there is something to read, or bwrap has ended. A killed bwrap's child can hold the other end."""
        watcher = select.poll()
        for each in (descriptor, self.exit_descriptor):
            watcher.register(each, select.POLLIN)
        watcher.poll(None if seconds is None else seconds * 1000)
        return is_readable(descriptor, 0)

    async def relaunches(self, on_each: Callable[[bool], None]) -> None:
        """Report each new start of the program, and whether it was its own doing. Call it after the first."""
        assert self._control is not None
        with contextlib.suppress(OSError):
            while True:
                await event_loop.readable(self.ready_descriptor)
                if (word := self._control.recv(16)) not in (RELAUNCHED, RESTARTED):
                    return
                on_each(word == RELAUNCHED)

    def keep_running(self, is_wanted: bool) -> None:
        """Have the guest start the program again, once, if it quits with status 0."""
        self._send_order("keep_running", is_wanted=is_wanted)

    def start(self, secrets: Mapping[str, str], *, terminal: bool = False, arguments: Sequence[str] = ()) -> None:
        """Have the guest start the program. Secrets go by the control socket, because a command line is public."""
        self._send_order(
            "start",
            command=self.plan.command,
            secrets=dict(secrets),
            bridges=[(bridge.port, bridge.socket) for bridge in self.plan.contents.bridges],
            leftovers=self.plan.contents.leftovers,
            companions=self.plan.contents.companions,
            executables=self.plan.contents.executables,
            terminal=terminal,
            preparations=self.plan.contents.preparations,
            arguments=list(arguments),
        )

    def serve(self, listener: socket.socket, port: int, *, patient: bool) -> None:
        """Have the guest forward each connection on `listener` to a port inside. If `patient`, wait for it to open."""
        self._send_order("serve", listener.fileno(), port=port, patient=patient)

    def bridge(self, port: int, path: str) -> None:
        """Open one more port inside, which is forwarded to the Unix socket at `path` there."""
        self._send_order("bridge", port=port, path=path)

    def prepare(self, module: str, *details: str) -> None:
        """Have the guest carry out one of a plan's preparations now."""
        self._send_order("prepare", module=module, details=details)

    def open_shell(self, terminal: int, report: int) -> None:
        """Start a shell beside the program. Its exit status is written to `report`, as one byte."""
        self._send_order("shell", terminal, report)

    def signal_group(self, number: int) -> None:
        """Signal the program and its children, as a terminal would."""
        self._send_order("signal_group", number=int(number))

    def hand_over(self, arguments: list[str]) -> None:
        """Give the program these arguments, as a second instance of it would."""
        self._send_order("hand_over", arguments=arguments)

    def nudge(self) -> None:
        """Have the guest act as a second instance of an Electron app, which makes most apps show their window."""
        self._send_order("nudge")

    def terminate(self) -> None:
        """Send one SIGTERM to the program alone: Electron loses its last write to two, or to one for the whole tree."""
        self._send_order("terminate")

    def kill(self) -> None:
        """End process 1, not bwrap, whose exit then proves that every process inside is gone."""
        for _ in range(200):
            if self.pid is not None or self._wait(0.005):
                break
        if self.status is None and self.pid is not None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)  # still bwrap's child: bwrap exits as soon as it has reaped it

    def _end_orphan(self) -> None:
        """Kill the child of a bwrap that was killed during set-up: it asks to die with bwrap only at the very end."""
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            if not os.path.exists(f"/proc/{self._process.pid}"):  # or the pid has been reused
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self._process.pid, signal.SIGKILL)  # a child that still waits for bwrap to wake it
            if pid := self.pid:
                stack.callback(os.close, orphan := os.pidfd_open(pid))
                if os.stat(f"/proc/{pid}/ns/pid").st_ino == self._reported("pid-namespace"):
                    signal.pidfd_send_signal(orphan, signal.SIGKILL)
                    is_readable(orphan, 2)

    def _wait(self, seconds: float) -> bool:
        return is_readable(self.exit_descriptor, seconds)

    def _send_order(self, order: str, *descriptors: int, **details: object) -> None:
        assert self._control is not None
        try:
            socket.send_fds(self._control, [marshal.dumps((order, details), MARSHAL_VERSION)], descriptors)
        except (ConnectionError, BlockingIOError):
            pass  # a guest that is gone is reported through its exit, and one that does not listen is killed in time
        except OSError as error:
            raise LaunchError(
                f"The order to {order} could not be sent to {self.plan.part}: {error.strerror}.",
                "Shorten its arguments and start again.",
            ) from None


def is_readable(descriptor: int, seconds: float | None) -> bool:
    watcher = select.poll()
    watcher.register(descriptor, select.POLLIN)
    return bool(watcher.poll(None if seconds is None else seconds * 1000))
