"""Check the seccomp filter. Each call has arguments that do nothing, and that the kernel itself answers differently."""

import errno
import functools
import os
import signal
import socket
import termios
from collections.abc import Mapping

from hermes_bwrap.permissions import browser, debug
from hermes_bwrap.permissions.reporting import Verdict, judged, listed
from hermes_bwrap.proof.verify.results import CheckGroup
from hermes_bwrap.proof.verify.trial import SandboxTrial
from hermes_bwrap.sandbox import seccomp

CHECKS = CheckGroup[SandboxTrial]({})

_BAD = -1  # as a descriptor, a pid, a command or a set of flags
_OUT_OF_REACH = 255
_Calls = Mapping[str, tuple[int, ...]]  # what follows a space in a name only tells two uses apart

# Written out here, so that a call dropped from the filter's own list is noticed.
_REFUSED: dict[str, tuple[int, _Calls]] = {
    "syscalls.descriptors": (errno.EPERM, {"pidfd_getfd": (_BAD,)}),
    "syscalls.keyring": (errno.EPERM, {"keyctl": (_BAD,), "add_key": (), "request_key": ()}),
    "syscalls.mount": (errno.EPERM, {"mount": (), "umount2": (0, _BAD), "setns": (_BAD,)}),
    "syscalls.mount-api": (errno.ENOSYS, {"open_tree": (_BAD,), "fsconfig": (_BAD,), "mount_setattr": (_BAD, 0, _BAD)}),
    "syscalls.bpf": (errno.EPERM, {"bpf": (_BAD,)}),
    "syscalls.perf": (errno.EPERM, {"perf_event_open": (0, 0, 0, _BAD, _BAD)}),
    "syscalls.io-uring": (errno.ENOSYS, {"io_uring_setup": (), "io_uring_enter": (_BAD,)}),
    "syscalls.userfaultfd": (errno.EPERM, {"userfaultfd": (_BAD,)}),
    "syscalls.numa": (errno.EPERM, {"get_mempolicy": (), "move_pages": (0, 0, 0, 0, 0, _BAD)}),
    "syscalls.clone3": (errno.ENOSYS, {"clone3": ()}),
    "syscalls.socket-families": (
        errno.EAFNOSUPPORT,
        {"socket AF_PACKET": (socket.AF_PACKET, _BAD), "socket AF_VSOCK": (socket.AF_VSOCK, _BAD)},
    ),
    "terminal.injection": (
        errno.EPERM,
        {"ioctl TIOCSTI": (_BAD, termios.TIOCSTI), "ioctl TIOCLINUX": (_BAD, termios.TIOCLINUX)}
        | {"ioctl TIOCSTI with high bits": (_BAD, 1 << 32 | termios.TIOCSTI)},
    ),
}
_FOR_DEBUGGERS: dict[str, _Calls] = {
    "syscalls.ptrace": {"ptrace": (2, _BAD)}
    | {f"process_vm_{way}v": (0, 0, 0, 0, 0, _BAD) for way in ("read", "write")},
    "syscalls.personality": {"personality": (0xFFFFFFFF,)},
}
_CLONE_NEWUSER_AND_FS = 0x10000200  # the kernel rejects the pair
_NAMESPACE_CALLS = {"unshare": (0,), "chroot": (), "clone": (_CLONE_NEWUSER_AND_FS,)}
_APP_MAY = Verdict("granted", "The app may make namespaces, from which Chromium builds its own sandbox.")
_BROWSER_MAY = Verdict("granted", "With `browser` it may make namespaces, from which Chromium builds its own sandbox.")


async def _filtered(refusal: int, calls: _Calls, trial: SandboxTrial) -> Verdict:
    proved, passed = [], []
    for name, arguments in calls.items():
        number = seccomp.call_number(name.split()[0])
        if await trial.inside.ask("kernel.call", number, *arguments) != refusal:
            passed.append(name)
        elif await trial.outside.ask("kernel.call", number, *arguments) != refusal:
            proved.append(name)
    if not passed and not proved:
        return Verdict("skip", f"This system refuses {listed(calls)} outside the sandbox too, so nothing is proved.")
    return judged(not passed, f"The filter refuses {listed(proved)}.", f"No seccomp filter stops {listed(passed)}.")


async def _unless_debugging(calls: _Calls, trial: SandboxTrial) -> Verdict:
    if trial.part != "weston" and debug.KEY.value(trial.grantee.profile, trial.grantee.role):
        return Verdict("granted", f"With `debug` it may use {listed(calls)} on its own processes.")
    return await _filtered(errno.EPERM, calls, trial)


def _may_nest(trial: SandboxTrial) -> Verdict | None:
    """Return a "granted" verdict if it may make namespaces. The profile decides: the plan is what is being checked."""
    if trial.part == "app":
        return _APP_MAY
    return _BROWSER_MAY if trial.part == "agent" and browser.KEY.value(trial.grantee.profile, "agent") else None


CHECKS.checks.update({name: functools.partial(_filtered, *calls) for name, calls in _REFUSED.items()})
CHECKS.checks.update({name: functools.partial(_unless_debugging, calls) for name, calls in _FOR_DEBUGGERS.items()})


@CHECKS.check("syscalls.namespaces")
async def _namespaces(trial: SandboxTrial) -> Verdict:
    return _may_nest(trial) or await _filtered(errno.EPERM, _NAMESPACE_CALLS, trial)


@CHECKS.check("syscalls.foreign")
async def _foreign(trial: SandboxTrial) -> Verdict:
    if os.uname().machine != "x86_64":
        return Verdict("skip", "Calls of another architecture are tried only on x86-64.")
    killed, control = [await each.ask("kernel.call_as_x32") == -signal.SIGSYS for each in (trial.inside, trial.outside)]
    if killed and control:
        return Verdict("skip", "This system ends a 32-bit call outside the sandbox too, so nothing is proved.")
    return judged(killed, "A 32-bit call ends the caller.", "No seccomp filter stops a 32-bit call.")


@CHECKS.check("capabilities.user-namespaces")
async def _nesting(trial: SandboxTrial) -> Verdict:
    """Check the kernel's limit on user namespaces. The filter hides it, so the outside probe joins the sandbox's."""
    if granted := _may_nest(trial):
        return granted
    error = await trial.outside.ask("kernel.nest", trial.sandbox.pid)
    if error not in (0, errno.ENOSPC):
        why = "cannot be joined" if error == _OUT_OF_REACH else "is refused for another reason"
        return Verdict("skip", f"On this system its user namespace {why}, so nothing is proved.")
    return judged(error, "The kernel lets it make no user namespace.", "Only the filter keeps it from user namespaces.")
