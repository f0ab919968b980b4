"""Say why a sandbox or its program died, and what to do about it."""

import contextlib
import os
import re
import signal
from pathlib import Path

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import kernel_limits
from hermes_bwrap.launch.kernel_limits import sysctl, sysctl_fix
from hermes_bwrap.sandbox import distributions, run_tool
from hermes_bwrap.sandbox.distributions import upgrade_fix
from hermes_bwrap.sandbox.plan import PlanFragment

APPARMOR_PROFILE = "abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }"
ENOUGH_NAMESPACES = kernel_limits.ENOUGH_NAMESPACES

_TRIAL_SECONDS = 5
_APPARMOR_FOLDER = Path("/etc/apparmor.d")
_CHILD_RESTRICTION = "bwrap-userns-restrict"
_NO_NAMESPACES = r"(?mi)^bwrap: .*(namespace|uid map|RTM_NEWADDR|mount proc)"
_NO_NESTED_NAMESPACES = r"No usable sandbox|SUID sandbox helper|Failed to move to new namespace"
# If it is Chromium's zygote that gets no namespace, the log has a stale errno or only a broken pipe.
_ZYGOTE_FAILED = r"(ERROR|FATAL):\S*zygote"


def died(part: str, status: int, log_file: Path, untrusted_tail: str) -> LaunchError:
    """Return the error for a program that died. Of the log's words, at most a library's name gets into our text."""
    subject = part[0].upper() + part[1:]
    if known := recognised(subject, untrusted_tail):
        return known
    if "No space left on device" in untrusted_tail:
        cause, fix = f"{subject} {_how(status)} after running out of space.", "Free some space and start again."
    else:
        cause, fix = f"{subject} {_how(status)}.", f"Start it again; if this repeats, read {log_file}."
    return LaunchError(cause, fix, untrusted_tail)


def recognised(subject: str, untrusted_tail: str) -> LaunchError | None:
    """Return the error for a fault of the machine that this output points to, if there is one."""
    if limit := kernel_limits.used_up(subject, untrusted_tail):
        return limit
    if re.search(r"^bwrap: (Unknown option|.*setuid)", untrusted_tail, re.MULTILINE):
        cause, fix = "This Bubblewrap lacks an option that is needed.", bubblewrap_fix()
    elif re.search(_NO_NAMESPACES, untrusted_tail):
        cause, fix = "Bubblewrap cannot make a sandbox, because user namespaces are restricted here.", namespace_fix()
    elif re.search(_NO_NESTED_NAMESPACES, untrusted_tail) or (
        re.search(_ZYGOTE_FAILED, untrusted_tail) and kernel_limits.low_namespace_limits()
    ):
        cause, fix = f"{subject} cannot start Chromium's own sandbox, which needs user namespaces.", namespace_fix()
    elif library := re.search(r"loading shared libraries: (\w[\w.+-]{0,59}):", untrusted_tail):
        cause, fix = f"{subject} lacks the library {library[1]}.", distributions.install_fix(library[1])
    else:
        return None
    return LaunchError(cause, fix, untrusted_tail)


def no_sandbox() -> LaunchError:
    """Return the error for a bwrap that failed with its output on the user's terminal, and not in a log.

    A trial sandbox shows whether a kernel limit was the cause.
    """
    lines: list[bytes] = []
    run_tool.run(["true"], PlanFragment(), lines.append, _TRIAL_SECONDS)
    if limit := kernel_limits.used_up("The sandbox", b"\n".join(lines).decode(errors="replace")):
        return LaunchError(limit.cause, limit.fix)
    fix = namespace_fix()
    return LaunchError("Bubblewrap could not make the sandbox.", f"If its message is about user namespaces: {fix}")


def bubblewrap_fix() -> str:
    return upgrade_fix("bwrap", "Bubblewrap 0.8 or newer, not setuid")


def namespace_fix() -> str:
    """Return how to allow user namespaces. An outright ban comes first, as AppArmor's may be lifted already."""
    if sysctl("kernel.unprivileged_userns_clone") == 0:
        return sysctl_fix("kernel.unprivileged_userns_clone=1")
    if low := kernel_limits.low_namespace_limits():
        return kernel_limits.raising_fix(low)
    if apparmor_restricts_children():
        disabled = _APPARMOR_FOLDER / "disable"
        return _apparmor_fix(f"sudo mkdir -p {disabled}", f"sudo ln -s ../{_CHILD_RESTRICTION} {disabled}/")
    if sysctl("kernel.apparmor_restrict_unprivileged_userns") == 1:
        return _apparmor_fix()
    return "No sysctl here forbids them: start it outside any container or other sandbox, on a kernel that has them."


def apparmor_restricts_children() -> bool:
    """Return whether Ubuntu's profile is in force that takes namespaces from the programs inside bwrap."""
    is_disabled = os.path.lexists(_APPARMOR_FOLDER / "disable" / _CHILD_RESTRICTION)
    return os.path.exists(_APPARMOR_FOLDER / _CHILD_RESTRICTION) and not is_disabled


def _apparmor_fix(*further: str) -> str:
    file = _APPARMOR_FOLDER / "hermes-bwrap"
    steps = (f"echo '{APPARMOR_PROFILE}' | sudo tee {file}", f"sudo apparmor_parser --replace {file}", *further)
    return f"Lift AppArmor's restriction for bwrap, and so for any program that calls it: {' && '.join(steps)}"


def _how(status: int) -> str:
    with contextlib.suppress(ValueError):
        return f"was killed by {signal.Signals(status - 128).name}"
    return f"exited with status {status}"
