"""A plan in bwrap's words."""

from collections.abc import Callable

from hermes_bwrap.sandbox import base, programs, seccomp
from hermes_bwrap.sandbox.plan import NAMESPACES, TRACING, Hidden, Link, Mount, Plan, ReadOnly, Scratch, Text, Writable

# The guest's folder is a package on the host and a plain folder inside, so it is started by import.
_START_GUEST = "import sys; sys.path.append('/sandbox'); import guest.main; guest.main.main()"

Descriptor = int | str  # its number, or what stands for that in `explain`


def command_line(plan: Plan, options: list[str], info: Descriptor, control: Descriptor | None) -> list[str]:
    """All that follows bwrap's name. bwrap reports to `info`, and a guest takes its orders from `control`."""
    command = (programs.GUEST_PYTHON, "-I", "-S", "-c", _START_GUEST, str(control)) if plan.guest else plan.command
    return [*options, "--info-fd", str(info), "--", *command]


def arguments(
    plan: Plan, descriptor_for: Callable[[bytes], Descriptor], compiled_filter: bytes | None = None
) -> list[str]:
    """bwrap's options. `descriptor_for` gives the number under which bwrap can read some bytes."""
    may_nest = plan.nested_namespaces or NAMESPACES in plan.contents.system_calls
    words = ["--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-uts", "--unshare-cgroup"]
    words += [] if plan.host_ipc else ["--unshare-ipc"]
    words += [] if may_nest else ["--disable-userns"]
    # As process 1 the program cannot be signalled from inside, and the kernel ends the rest when it ends.
    words += ["--die-with-parent", "--new-session", "--as-pid-1", "--cap-drop", "ALL", "--clearenv"]
    words += ["--uid", str(base.USER_ID), "--gid", str(base.USER_ID), "--hostname", base.HOSTNAME]
    words += ["--proc", "/proc", "--dev", "/dev"]
    mounts = plan.mounts
    for mount in mounts:
        words += _mount_arguments(mount, descriptor_for)
    for mount in mounts:
        if isinstance(mount, Hidden) and mount.folder:  # only now, as it may have had to take mount points
            words += ["--remount-ro", mount.target]
    words += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", plan.directory]
    for variable in plan.contents.variables:
        words += ["--setenv", variable.name, variable.value]
    if compiled_filter is None:
        compiled_filter = seccomp.program(nested_namespaces=may_nest, tracing=TRACING in plan.contents.system_calls)
    return [*words, "--seccomp", str(descriptor_for(compiled_filter))]


def outline(plan: Plan, placeholder: str) -> list[str]:
    """The command line with a word in place of each descriptor. Nothing is compiled or opened for it."""
    return command_line(plan, arguments(plan, lambda _: placeholder, b""), placeholder, placeholder)


def _mount_arguments(mount: Mount, descriptor_for: Callable[[bytes], Descriptor]) -> list[str]:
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
        case Hidden(folder=True):  # it cannot be listed, but what is mounted below it can be reached
            return ["--perms", "0111", "--tmpfs", mount.target]
        case Hidden():  # binds are nodev, so opening this fails, where an empty file would mislead
            return ["--ro-bind", "/dev/null", mount.target]
        case Link():
            return ["--symlink", mount.destination, mount.target]
    raise TypeError(mount)
