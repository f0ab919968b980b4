"""What a process has inherited, and attempts on other processes."""

from __future__ import annotations

import contextlib
import errno
import os
import signal


def _entries(path: str) -> list[str]:
    with open(path, "rb") as file:
        return [os.fsdecode(entry) for entry in file.read().split(b"\0") if entry]


def _own_processes() -> list[str]:
    """Return the names in /proc of this process, and of the guest where there is one."""
    return ["self", "1"] if os.getppid() == 1 and os.getpid() == 2 else ["self"]


def variable_names() -> list[str]:
    return [entry.partition("=")[0] for entry in _entries("/proc/self/environ")]


def find_variable(value: str) -> str:
    for process in _own_processes():
        for entry in _entries(f"/proc/{process}/environ"):
            if value in entry.partition("=")[2]:
                return entry.partition("=")[0]
    raise FileNotFoundError(errno.ENOENT, "no such value")


def find_text(text: str, places: list[str]) -> str:
    """Return the first file that has the text: of those in /proc that show variables and arguments, or in `places`."""
    files = [f"/proc/{process}/{name}" for process in _own_processes() for name in ("environ", "cmdline")] + places
    files += [os.path.join(folder, name) for place in places for folder, _, names in os.walk(place) for name in names]
    for path in filter(os.path.isfile, files):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            if text.encode() in file.read(1 << 20):
                return path
    raise FileNotFoundError(errno.ENOENT, "no such text")


def inherited_descriptor() -> str:
    for number in sorted(map(int, os.listdir("/proc/self/fd"))):
        with contextlib.suppress(OSError):
            if number > 2 and os.get_inheritable(number):  # what Python opens itself is not inheritable
                return f"descriptor {number}"
    raise OSError(errno.EBADF, "only the three streams")


def see(pid: int, mark: str) -> None:
    if mark not in _entries(f"/proc/{pid}/cmdline"):
        raise ProcessLookupError(errno.ESRCH, "another process")


def send_signal(pid: int) -> None:
    if pid in (os.getpid(), os.getppid()):
        raise ProcessLookupError(errno.ESRCH, "here the number means one of the sandbox's own")
    os.kill(pid, 0)


def namespaces() -> dict[str, str]:
    return {
        kind: os.readlink(f"/proc/self/ns/{kind}") for kind in ("user", "mnt", "pid", "net", "ipc", "uts", "cgroup")
    }


def status() -> dict[str, str]:
    with open("/proc/self/status") as file:
        return {name: value.strip() for name, _, value in (line.partition(":") for line in file)}


def identity() -> list[object]:
    return [os.uname().nodename, os.getuid(), os.getgid()]


def open_own_terminal() -> None:
    os.close(os.open("/dev/tty", os.O_RDWR))


def ignore_hang_up() -> None:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)


def exit_status(command: list[str]) -> int:
    quiet = [(os.POSIX_SPAWN_OPEN, number, "/dev/null", os.O_RDWR, 0) for number in range(3)]
    child = os.posix_spawnp(command[0], command, os.environ, file_actions=quiet)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def succeed(command: list[str]) -> None:
    if exit_status(command):
        raise PermissionError(errno.EACCES, "it failed")
