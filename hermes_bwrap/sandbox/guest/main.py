"""Process 1 of the app's or the agent's sandbox. It runs the launcher's orders, and its exit status is its child's.

Every start waits for this module, so it keeps to the C halves of `socket` and `signal`, and to `marshal` for the
orders: their usual forms would import `enum` and `re`, which adds 12 ms.
"""

from __future__ import annotations

import _signal as signal  # type: ignore[import-not-found]
import _socket
import marshal
import os
import resource
import select
import sys
import time

from . import home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType

MARSHAL_VERSION = 4  # the launcher's Python may be another than the system's
MAX_ORDER_BYTES = 1 << 18
STRAGGLER_SECONDS = 0.25
RELAUNCHED, RESTARTED = b"relaunched", b"restarted"  # by itself; by the guest
_TWO_DESCRIPTORS = _socket.CMSG_LEN(8)
CANNOT_RUN, NOT_FOUND = 126, 127  # as in a shell


class SandboxGuest:
    """Starts the program and reaps its processes. Each order on the control socket calls the method of that name."""

    # For a preparation that lies outside this package, and so cannot import it under one name.
    make_folder, set_aside = staticmethod(home.make_folder), staticmethod(home.set_aside)

    def __init__(self, control: _socket.socket) -> None:
        self.control = control
        self.child = 0
        self.is_kept_running = False
        self.find_successor: Callable[[], int] = lambda: 0  # of a child that has ended
        self.shells: dict[int, int] = {}  # where to report each one's exit
        self.unused_bridges: dict[int, str] = {}  # by listener. Their threads and imports wait for a connection
        self.substitutions: dict[int, tuple[bytes, bytes]] = {}  # by a bridge's port: a placeholder, and its secret
        self.environment = _given_environment()

    def handle_order(self) -> None:
        message, enclosed, _, _ = self.control.recvmsg(MAX_ORDER_BYTES, _TWO_DESCRIPTORS, _socket.MSG_CMSG_CLOEXEC)
        if not message:
            os._exit(1)  # the launcher is gone, perhaps before --die-with-parent took effect
        descriptors = [number for _, _, packed in enclosed for number in memoryview(packed).cast("i")]
        order, details = marshal.loads(message)
        getattr(self, order)(*descriptors, **details)

    def start(
        self,
        command: list[str],
        secrets: dict[str, str],
        bridges: list[tuple[int, str]],
        leftovers: list[str],
        companions: list[list[str]],
        executables: list[str],
        terminal: bool,
        arguments: list[str] | tuple[str, ...] = (),  # not for `hand_over`
        preparations: tuple[tuple[str, ...], ...] = (),
    ) -> None:
        home.tidy(self.environment, leftovers)
        self.command, self.childs_environment = command, {**self.environment, **secrets}
        self.restart = [*command, *(word for word in arguments if word.startswith("-") or "://" not in word)]  # no link
        for module, *details in preparations:
            self.prepare(module, details)
        try:
            self.unused_bridges.update((_listen(port), path) for port, path in bridges)
            for companion in companions:
                _spawn(companion, self.environment, None)
            if executables:
                from . import landlock

                landlock.run_nothing_but(executables)
            self.child = _spawn([*command, *arguments], self.childs_environment, 0 if terminal else None)
        except OSError as error:
            print(f"{error.filename or command[0]} could not be started: {error.strerror}", file=sys.stderr, flush=True)
            os._exit(NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_RUN)
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    def prepare(self, module: str, details: list[str]) -> None:
        try:
            __import__(module, fromlist=["prepare"]).prepare(self, *details)
        except OSError as error:
            print(f"{error.filename} could not be prepared: {error.strerror}", file=sys.stderr, flush=True)

    def run(self) -> None:
        child_ended, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # process 1 gets only the signals that it handles
        self.report_ready()
        while True:
            watcher = select.poll()
            for descriptor in (child_ended, self.control.fileno(), *self.unused_bridges):
                watcher.register(descriptor, select.POLLIN)
            for descriptor, _ in watcher.poll():
                if descriptor == child_ended:
                    os.read(child_ended, 4096)
                    self.reap()
                elif descriptor in self.unused_bridges:
                    _ports().forward_out(descriptor, self.unused_bridges.pop(descriptor), self.substitutions)
                else:
                    self.handle_order()

    def report_ready(self) -> None:
        self.control.send(b"ready")

    def serve(self, descriptor: int, port: int, patient: bool) -> None:
        _ports().forward_in(descriptor, port, patient)

    def bridge(self, port: int, path: str) -> None:
        try:
            self.unused_bridges[_listen(port)] = path
        except OSError as error:
            print(f"Port {port} could not be opened: {error.strerror}", file=sys.stderr, flush=True)

    def shell(self, terminal: int, report: int) -> None:
        try:
            environment = {**self.environment, "TERM": "xterm-256color"}
            self.shells[_spawn([self.environment["SHELL"]], environment, terminal)] = report
        except OSError:
            _report(report, CANNOT_RUN)
        finally:
            os.close(terminal)

    def signal_group(self, number: int) -> None:
        if self.child and number in (signal.SIGSTOP, signal.SIGCONT):
            os.kill(-1, number)  # everything in the sandbox but the guest
        elif self.child:
            os.killpg(self.child, number)
        elif number not in (signal.SIGWINCH, signal.SIGCONT, signal.SIGSTOP):
            os._exit(128 + number)

    def hand_over(self, arguments: list[str]) -> None:
        if not _second_instance().notify([self.command[0], *arguments]):  # plain Chromium, or an app with no lock
            try:
                _spawn([*self.command, *arguments], self.childs_environment, None)
            except OSError:
                return

    def keep_running(self, is_wanted: bool) -> None:
        self.is_kept_running = is_wanted

    def nudge(self) -> None:
        _second_instance().notify_when_listening()

    def terminate(self) -> None:
        if not self.child:
            os._exit(0)
        self.find_successor, self.is_kept_running = lambda: 0, False
        os.kill(self.child, signal.SIGTERM)

    def reap(self) -> None:
        while self.child:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == 0:
                return
            code = shell_status(os.waitstatus_to_exitcode(status))
            if pid in self.shells:
                _report(self.shells.pop(pid), code)
            if pid == self.child and (successor := self.find_successor()):
                self.child = successor
                self.control.send(RELAUNCHED)
            elif pid == self.child and self.is_kept_running and code == 0:
                _let_stragglers_finish()
                self.is_kept_running, self.child = False, _spawn(self.restart, self.childs_environment, None)
                self.control.send(RESTARTED)
            elif pid == self.child:
                _let_stragglers_finish()
                os._exit(code)


def _ports() -> ModuleType:
    from . import ports  # with threads and `socket`, which many sandboxes never need

    return ports


def _second_instance() -> ModuleType:
    from . import second_instance

    return second_instance


def shell_status(code: int) -> int:
    """Return an exit code as a shell reports it. Python has a death by a signal as minus its number."""
    return 128 - code if code < 0 else code


def _listen(port: int) -> int:
    listener = _socket.socket()
    listener.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
    listener.bind((b"127.0.0.1", port))  # as text, the address would be put through the IDNA codec
    listener.listen(4096)
    return listener.detach()


def _spawn(command: list[str], environment: dict[str, str], terminal: int | None) -> int:
    if not command[0]:
        raise FileNotFoundError(0, "it has no name", "The command")
    actions: list[tuple[object, ...]] = []
    if terminal is not None:  # a session's leader that opens a terminal gets control of it
        actions = [(os.POSIX_SPAWN_OPEN, 0, f"/proc/1/fd/{terminal}", os.O_RDWR, 0)]
        actions += [(os.POSIX_SPAWN_DUP2, 0, 1), (os.POSIX_SPAWN_DUP2, 0, 2)]
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    return os.posix_spawnp(
        command[0], command, environment, file_actions=actions, setsid=True, setsigdef=ignored_by_python
    )


def _report(descriptor: int, status: int) -> None:
    try:
        os.write(descriptor, bytes([status]))
    except OSError:
        return  # the shell's caller has left
    finally:
        os.close(descriptor)


def _given_environment() -> dict[str, str]:
    """Return the environment that bwrap set. os.environ may also hold an LC_CTYPE that Python added."""
    with open("/proc/self/environ", "rb") as file:
        pairs = [os.fsdecode(entry).partition("=") for entry in file.read().split(b"\0") if entry]
    return {name: value for name, _, value in pairs}


def _let_stragglers_finish() -> None:
    """Wait briefly for the other processes: Chromium's helpers may still be writing when the main one has gone."""
    deadline = time.monotonic() + STRAGGLER_SECONDS
    try:
        while time.monotonic() < deadline:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                time.sleep(0.005)
    except ChildProcessError:
        pass


def main() -> None:
    guest = SandboxGuest(_socket.socket(fileno=int(sys.argv[1])))
    os.set_inheritable(guest.control.fileno(), False)
    guest.run()
