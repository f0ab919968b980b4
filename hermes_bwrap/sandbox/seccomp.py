"""Build the system-call filter, as the BPF program that bwrap loads."""

import contextlib
import errno
import os
import socket
from typing import Any

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile import directories
from hermes_bwrap.records import Record
from hermes_bwrap.sandbox.distributions import install_fix, upgrade_fix

TIOCSTI = 0x5412
TIOCLINUX = 0x541C
LOW_32_BITS = 0xFFFFFFFF  # the kernel reads only these of an int argument, so the rest must not decide
_NAMESPACE_FLAGS = {
    "CLONE_NEWNS": 0x00020000,
    "CLONE_NEWCGROUP": 0x02000000,
    "CLONE_NEWUTS": 0x04000000,
    "CLONE_NEWIPC": 0x08000000,
    "CLONE_NEWUSER": 0x10000000,
    "CLONE_NEWPID": 0x20000000,
    "CLONE_NEWNET": 0x40000000,
}
_FAST_OPEN = 0x20000000  # with this flag, a send connects
_FAMILIES = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK)

_REFUSED = (
    *("syslog", "uselib", "acct", "quotactl", "quotactl_fd", "reboot", "swapon", "swapoff"),
    *("add_key", "keyctl", "request_key"),
    *("move_pages", "mbind", "get_mempolicy", "set_mempolicy", "migrate_pages"),
    *("perf_event_open", "ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd"),
    *("personality", "modify_ldt", "bpf", "userfaultfd"),
    *("setns", "mount", "umount2", "pivot_root", "open_by_handle_at"),
    *("kexec_load", "kexec_file_load", "init_module", "finit_module", "delete_module"),
)
# With personality, gdb and ThreadSanitizer turn the randomising of addresses off.
_TRACING = ("ptrace", "process_vm_readv", "process_vm_writev", "personality")
# ENOSYS makes libraries fall back on an older call. clone3 keeps its flags where a filter cannot read them.
_ABSENT = (
    *("clone3", "io_uring_setup", "io_uring_enter", "io_uring_register"),
    *("open_tree", "move_mount", "fsopen", "fsconfig", "fsmount", "fspick", "mount_setattr"),
)


class Rule(Record):
    """Makes a system call return `error` instead of running, if its arguments meet all the conditions."""

    call: str
    error: int
    conditions: tuple[tuple[int, str, int, int], ...] = ()  # argument, libseccomp's comparison, its two operands


def _int_is(argument: int, value: int) -> tuple[int, str, int, int]:
    return argument, "MASKED_EQ", LOW_32_BITS, int(value)


def rules(*, nested_namespaces: bool, tracing: bool = False, connecting: bool = True) -> list[Rule]:
    found = [Rule(call, errno.EPERM) for call in _REFUSED if not (tracing and call in _TRACING)]
    found += [Rule(call, errno.ENOSYS) for call in _ABSENT]
    found += [Rule("ioctl", errno.EPERM, (_int_is(1, request),)) for request in (TIOCSTI, TIOCLINUX)]
    for call in ("socket", "socketpair"):
        others = [(0, "EQ", n, 0) for n in range(max(_FAMILIES)) if n not in _FAMILIES]
        found += [Rule(call, errno.EAFNOSUPPORT, (each,)) for each in [*others, (0, "GT", int(max(_FAMILIES)), 0)]]
    # Succeeds and does nothing. Passed to the launcher, a lingering socket would block it on being closed.
    found.append(Rule("setsockopt", 0, (_int_is(1, socket.SOL_SOCKET), _int_is(2, socket.SO_LINGER))))
    if not nested_namespaces:
        found += [Rule("unshare", errno.EPERM), Rule("chroot", errno.EPERM)]
        found += [Rule("clone", errno.EPERM, ((0, "MASKED_EQ", flag, flag),)) for flag in _NAMESPACE_FLAGS.values()]
    if not connecting:  # a socket from the launcher lies in the host's network, and could be pointed at any address
        found += [Rule(call, errno.EPERM) for call in ("connect", "bind", "listen")]
        flags = (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3))
        found += [Rule(call, errno.EPERM, ((n, "MASKED_EQ", _FAST_OPEN, _FAST_OPEN),)) for call, n in flags]
    return found


def program(*, nested_namespaces: bool, tracing: bool = False, connecting: bool = True) -> bytes:
    """Return the compiled filter. It is cached, as importing libseccomp's binding and compiling take 11 ms."""
    wanted = rules(nested_namespaces=nested_namespaces, tracing=tracing, connecting=connecting)
    key = repr((os.uname().machine, wanted)).encode()
    file = directories.cache() / f"seccomp-filter-{nested_namespaces:d}{tracing:d}{'' if connecting else '0'}"
    with contextlib.suppress(OSError):
        stored = file.read_bytes()
        half = stored[: len(stored) // 2]
        if stored == half * 2 and half.endswith(key):  # it is stored twice, since a damaged copy might let more through
            return half.removesuffix(key)
    compiled = compile_rules(wanted)
    with contextlib.suppress(OSError):
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        file.write_bytes((compiled + key) * 2)
    return compiled


def call_number(name: str) -> int:
    """Return a system call's number on this machine."""
    pyseccomp = _library()
    return int(pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name))


def _library() -> Any:
    try:
        import pyseccomp
    except (ImportError, OSError, RuntimeError):
        raise LaunchError("The library libseccomp was not found.", install_fix("libseccomp")) from None
    return pyseccomp


def compile_rules(wanted: list[Rule]) -> bytes:
    pyseccomp = _library()
    builder = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    builder.set_attr(pyseccomp.Attr.ACT_BADARCH, pyseccomp.KILL_PROCESS)
    for rule in wanted:
        conditions = [pyseccomp.Arg(n, getattr(pyseccomp, test), *operands) for n, test, *operands in rule.conditions]
        try:
            builder.add_rule(pyseccomp.ERRNO(rule.error), rule.call, *conditions)
        except OSError:
            fix = upgrade_fix("libseccomp", "libseccomp 2.5.2 or newer")
            raise LaunchError(f"This libseccomp cannot filter the system call {rule.call}.", fix) from None
    with open(os.memfd_create("seccomp"), "w+b") as output:
        builder.export_bpf(output)
        output.seek(0)
        return output.read()
