"""Turn a plan into bwrap's command-line arguments."""

import contextlib
import os
import stat
from collections.abc import Callable

from hermes_bwrap.sandbox import base, programs, seccomp
from hermes_bwrap.sandbox.plan import (
    NO_CONNECTING,
    TRACING,
    Hidden,
    Link,
    Mount,
    Plan,
    ReadOnly,
    Scratch,
    Text,
    Writable,
)

# The guest's folder is a package on the host and a plain folder inside, so it is started by import.
_START_GUEST = "import sys; sys.path.append('/sandbox'); import guest.main; guest.main.main()"

_MAX_COPIED_BYTES = 1 << 18

Descriptor = int | str  # its number, or a placeholder in `explain`


def command_line(plan: Plan, options: list[str], info: Descriptor, control: Descriptor | None) -> list[str]:
    """Return all that follows bwrap's name. bwrap reports to `info`, and a guest reads its orders from `control`."""
    command = (programs.GUEST_PYTHON, "-I", "-S", "-c", _START_GUEST, str(control)) if plan.guest else plan.command
    return [*options, "--info-fd", str(info), "--", *command]


def arguments(
    plan: Plan, descriptor_for: Callable[[bytes], Descriptor], compiled_filter: bytes | None = None
) -> list[str]:
    """Return bwrap's options. `descriptor_for` returns the descriptor from which bwrap can read some bytes."""
    words = ["--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-uts", "--unshare-cgroup"]
    words += [] if plan.host_ipc else ["--unshare-ipc"]
    words += [] if plan.nested_namespaces else ["--disable-userns"]
    # As process 1 the program cannot be signalled from inside, and the kernel ends the rest when it ends.
    words += ["--die-with-parent", "--new-session", "--as-pid-1", "--cap-drop", "ALL", "--clearenv"]
    words += ["--uid", str(base.USER_ID), "--gid", str(base.USER_ID), "--hostname", base.HOSTNAME]
    words += ["--proc", "/proc", "--dev", "/dev"]
    mounts = plan.mounts
    copied = copies(mounts)
    for mount in mounts:
        if copy := copied.get(mount.target):
            words += ["--perms", f"{copy[1]:04o}", "--file", str(descriptor_for(copy[0])), mount.target]
        else:
            words += _mount_arguments(mount, mounts, descriptor_for)
    for mount in mounts:
        if isinstance(mount, Hidden) and mount.folder:  # last, as mount points may have had to be made in it
            words += ["--remount-ro", mount.target]
    words += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", plan.directory]
    for variable in plan.contents.variables:
        words += ["--setenv", variable.name, variable.value]
    if compiled_filter is None:
        groups = plan.contents.system_calls
        compiled_filter = seccomp.program(
            nested_namespaces=plan.nested_namespaces, tracing=TRACING in groups, connecting=NO_CONNECTING not in groups
        )
    return [*words, "--seccomp", str(descriptor_for(compiled_filter))]


def outline(plan: Plan, placeholder: str) -> list[str]:
    """Return the command line with a placeholder for each descriptor. No filter is compiled for it."""
    return command_line(plan, arguments(plan, lambda _: placeholder, b""), placeholder, placeholder)


def copies(mounts: list[Mount]) -> dict[str, tuple[bytes, int]]:
    """Return the content and mode of each file that is written into the root, which ends read-only, and not mounted.

    That saves 3.5 ms for each sandbox, since bwrap reads the whole mount table at each mount.
    """
    folders = tuple(f"{mount.target}/" for mount in mounts)
    in_the_root = (mount for mount in mounts if not mount.target.startswith(folders))
    return {mount.target: copy for mount in in_the_root if (copy := _as_copy(mount))}


def _as_copy(mount: Mount) -> tuple[bytes, int] | None:
    """Return the content and mode of a generated file, or of a small one among the system's settings."""
    if isinstance(mount, Text):
        return mount.content.encode(), mount.mode
    if isinstance(mount, ReadOnly) and mount.optional and mount.target.startswith("/etc/"):
        with contextlib.suppress(OSError):
            status = os.stat(mount.source)
            if stat.S_ISREG(status.st_mode) and status.st_size <= _MAX_COPIED_BYTES:
                with open(mount.source, "rb", buffering=0) as file:
                    return file.read(), status.st_mode & 0o555
    return None


def _mount_arguments(mount: Mount, mounts: list[Mount], descriptor_for: Callable[[bytes], Descriptor]) -> list[str]:
    match mount:
        case ReadOnly():
            return ["--ro-bind-try" if mount.optional else "--ro-bind", str(mount.source), mount.target]
        case Writable():
            return ["--bind", str(mount.source), mount.target]
        case Scratch():
            return ["--perms", f"{mount.mode:04o}", "--size", str(mount.megabytes << 20), "--tmpfs", mount.target]
        case Text():
            return [
                "--perms",
                f"{mount.mode:04o}",
                "--ro-bind-data",
                str(descriptor_for(mount.content.encode())),
                mount.target,
            ]
        case Hidden(folder=True):
            # A name in a folder that can be searched would seem deleted, and git would commit that.
            has_mounts = any(other.target.startswith(f"{mount.target}/") for other in mounts)
            return ["--perms", "0111" if has_mounts else "0000", "--tmpfs", mount.target]
        case Hidden():  # binds are nodev, so opening this fails, where an empty file would mislead
            return ["--ro-bind", "/dev/null", mount.target]
        case Link():
            return ["--symlink", mount.destination, mount.target]
    raise TypeError(mount)
