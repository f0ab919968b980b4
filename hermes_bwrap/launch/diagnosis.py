"""Say why a part died, and what to do about it."""

import contextlib
import os
import re
import signal
from pathlib import Path

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import kernel_limits
from hermes_bwrap.launch.kernel_limits import sysctl, sysctl_fix

APPARMOR_PROFILE = "abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }"
ENOUGH_NAMESPACES = kernel_limits.ENOUGH_NAMESPACES

_TRIAL_SECONDS = 5
_APPARMOR_FOLDER = Path("/etc/apparmor.d")
_CHILD_RESTRICTION = "bwrap-userns-restrict"
_NO_NAMESPACES = re.compile(r"^bwrap: .*(namespace|uid map|RTM_NEWADDR|mount proc)", re.MULTILINE | re.IGNORECASE)
_NO_NESTED_NAMESPACES = re.compile(r"No usable sandbox|SUID sandbox helper|Failed to move to new namespace")


def died(part: str, status: int, log_file: Path, untrusted_tail: str) -> LaunchError:
    """The log only chooses among our own sentences; of its words at most a library's name gets into them."""
    subject = part[0].upper() + part[1:]
    if known := recognised(subject, untrusted_tail):
        return known
    if "No space left on device" in untrusted_tail:
        cause, fix = f"{subject} {_how(status)} after running out of space.", "Free some space and start again."
    else:
        cause, fix = f"{subject} {_how(status)}.", f"Start it again; if this repeats, read {log_file}."
    return LaunchError(cause, fix, untrusted_tail)


def recognised(subject: str, untrusted_tail: str) -> LaunchError | None:
    """A fault of the machine that this output points to."""
    from hermes_bwrap.sandbox import distributions

    if limit := kernel_limits.used_up(subject, untrusted_tail):
        return limit
    if re.search(r"^bwrap: (Unknown option|.*setuid)", untrusted_tail, re.MULTILINE):
        cause, fix = "This Bubblewrap lacks an option that is needed.", bubblewrap_fix()
    elif _NO_NAMESPACES.search(untrusted_tail):
        cause, fix = "Bubblewrap cannot make a sandbox, because user namespaces are restricted here.", namespace_fix()
    elif _NO_NESTED_NAMESPACES.search(untrusted_tail):
        cause, fix = f"{subject} cannot start Chromium's own sandbox, which needs user namespaces.", namespace_fix()
    elif library := re.search(r"loading shared libraries: (\w[\w.+-]{0,59}):", untrusted_tail):
        cause, fix = f"{subject} lacks the library {library[1]}.", distributions.install_fix(library[1])
    else:
        return None
    return LaunchError(cause, fix, untrusted_tail)


def no_sandbox() -> LaunchError:
    """For when bwrap has spoken to the user's terminal and not to a log. A trial shows whether a limit was why."""
    from hermes_bwrap.sandbox import errand
    from hermes_bwrap.sandbox.plan import Piece

    lines: list[bytes] = []
    errand.run(["true"], Piece(), lines.append, _TRIAL_SECONDS)
    if limit := kernel_limits.used_up("The sandbox", b"\n".join(lines).decode(errors="replace")):
        return LaunchError(limit.cause, limit.fix)
    fix = namespace_fix()
    return LaunchError("Bubblewrap could not make the sandbox.", f"If its message is about user namespaces: {fix}")


def bubblewrap_fix() -> str:
    from hermes_bwrap.sandbox.distributions import upgrade_fix

    return upgrade_fix("bwrap", "Bubblewrap 0.8 or newer, not setuid")


def namespace_fix() -> str:
    """The setting that is in the way. Those that forbid outright come first, as AppArmor's may be lifted already."""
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
