"""Name the kernel's limit behind an ENOSPC. Its text is "No space left on device" even where no disk is involved."""

import contextlib
import re
from pathlib import Path

from hermes_bwrap.errors import LaunchError

ENOUGH_NAMESPACES = 100  # a launch takes about ten, and browsers take theirs from the same quota

_NAMESPACE_KINDS = ("user", "mnt", "pid", "net", "ipc", "uts", "cgroup")
_NO_SPACE = r"No space left on device|ENOSPC"
# Chromium's failed checks name only their source file.
_OF_NAMESPACES = r"\bnamespaces?\b(?![/.])|\bunshare\b|zygote_host|credentials\.cc|namespace_\w+\.cc"
_OTHER_LIMITS = {
    "fs.mount-max": r"mount-max|^bwrap: (Can't|Failed to) (bind |re)?mount",
    "fs.inotify.max_user_watches": r"inotify|file watchers",
    "fs.epoll.max_user_watches": r"epoll_ctl",
    "kernel.pty.max": r"openpt|forkpty|ptmx",
    "kernel.shmmni": r"shmget",
    "kernel.sem": r"semget",
}


def used_up(subject: str, untrusted_output: str) -> LaunchError | None:
    """Return an error that names the limit, if the output shows that one is used up."""
    for untrusted_line in (line for line in untrusted_output.splitlines() if re.search(_NO_SPACE, line)):
        if re.search(_OF_NAMESPACES, untrusted_line):
            return LaunchError(*_of_namespaces(subject), untrusted_output)
        for name, sign in _OTHER_LIMITS.items():
            if re.search(sign, untrusted_line):
                fix = f"Close programs that use it, or raise it with sudo sysctl -w {name}=..."
                return LaunchError(f"{subject} failed, because the limit {name} is used up.", fix, untrusted_output)
    return None


def _of_namespaces(subject: str) -> tuple[str, str]:
    """Return the cause and the fix for a namespace limit that is used up.

    The kernel does not say which limit it was, and those of a container around this process cannot be read.
    """
    low = low_namespace_limits()
    kinds = "namespaces" if low and "user.max_user_namespaces" not in low else "user namespaces"
    names = " or ".join(low or ["user.max_user_namespaces", "another user.max_*_namespaces"])
    fix = raising_fix(low) if low else "Start it outside any container or sandbox, close some, or raise that sysctl."
    return f"{subject} cannot start, because {kinds} are restricted here: the limit {names} is used up.", fix


def low_namespace_limits() -> list[str]:
    names = (f"user.max_{kind}_namespaces" for kind in _NAMESPACE_KINDS)
    return [name for name in names if (most := sysctl(name)) is not None and most < ENOUGH_NAMESPACES]


def raising_fix(namespace_limits: list[str]) -> str:
    return sysctl_fix(*(f"{name}=15000" for name in namespace_limits))


def sysctl_fix(*settings: str) -> str:
    steps = (f"echo {setting} | sudo tee -a /etc/sysctl.d/60-userns.conf" for setting in settings)
    return f"Allow them: {' && '.join(steps)} && sudo sysctl --system"


def sysctl(name: str) -> int | None:
    with contextlib.suppress(OSError, ValueError):
        return int(Path("/proc/sys", *name.split(".")).read_text())
    return None
