"""Memory, tasks and processor time for each sandbox, through a scope of the user's systemd."""

import contextlib
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from hermes_bwrap.desktop import bus
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, Permission, RunningSandbox
from hermes_bwrap.permissions.reporting import Reports, Statement, Verdict, judged, listed
from hermes_bwrap.profile.keys import Key
from hermes_bwrap.profile.model import Limits
from hermes_bwrap.sandbox import base
from hermes_bwrap.sandbox.bwrap import Sandbox, Streams
from hermes_bwrap.sandbox.plan import Plan
from hermes_bwrap.sandbox.programs import GUEST_PYTHON

if TYPE_CHECKING:
    from hermes_bwrap.permissions.report_inputs import Examination, PlannedSandbox, Sources, Trial

CGROUPS = Path("/sys/fs/cgroup")
SYSTEMD_SECONDS = 10
MICROSECONDS = 1_000_000
_GIGABYTE, _MEGABYTE = 1 << 30, 1 << 20


def on_ready(grantee: Grantee, services: LaunchServices, sandbox: RunningSandbox) -> None:
    """Apply the limits. Only the guest runs so far, so everything that it starts begins inside the scope."""
    pid = sandbox.pid  # the sandbox may be closed while systemd is awaited
    if _has_limits(grantee) and pid is not None:
        _enforce(grantee, pid)


def _has_limits(grantee: Grantee) -> bool:
    return grantee.profile.limits != Limits()


def _enforce(grantee: Grantee, pid: int) -> None:
    """Move the process into a new scope that has the profile's limits."""
    limits = grantee.profile.limits
    unit = f"hermes-bwrap-{grantee.role}-{os.urandom(8).hex()}.scope"
    properties: list[tuple[str, object]]
    properties = [("Description", ("s", f"{grantee.profile.name}: the {grantee.role}")), ("PIDs", ("au", [pid]))]
    properties += [("CollectMode", ("s", "inactive-or-failed"))]
    properties += [(name, ("t", value)) for name, value in _as_properties(limits).items()]
    # Otherwise one process that outgrows the limit takes the whole sandbox with it. Older scopes refuse the property.
    spare_the_rest = ("OOMPolicy", ("s", "continue"))
    started = _start(unit, [*properties, spare_the_rest]) or _start(unit, properties)
    group = _group_once_in(unit, pid) if started else None
    if group is None:
        raise LaunchError(
            "The profile has [limits], and no systemd user manager took the sandbox into a scope.",
            "Start it from a session in which `systemctl --user status` works, or remove [limits].",
        )
    if missing := unenforced(limits, group):
        raise LaunchError(
            f"limits.{missing[0]} cannot be enforced: this user's systemd has no such cgroup v2 controller.",
            "Give user@.service a drop-in with Delegate=memory pids cpu and log in again, or remove that key.",
        )


def _start(unit: str, properties: list[tuple[str, object]]) -> bool:
    manager = ("org.freedesktop.systemd1", "/org/freedesktop/systemd1")
    method = ("org.freedesktop.systemd1.Manager.StartTransientUnit", "ssa(sv)a(sa(sv))")
    answer = bus.call(*manager, *method, unit, "fail", properties, [], seconds=SYSTEMD_SECONDS)
    return answer is not None


def _as_properties(limits: Limits) -> dict[str, int]:
    wanted = {
        "MemoryMax": limits.memory,
        "MemorySwapMax": limits.memory and 0,  # or the limit would only push the excess into swap
        "TasksMax": limits.tasks,
        "CPUQuotaPerSecUSec": limits.cpu and round(limits.cpu * MICROSECONDS),
    }
    return {name: int(value) for name, value in wanted.items() if value is not None}


def _group_once_in(unit: str, pid: int) -> Path | None:
    deadline = time.monotonic() + SYSTEMD_SECONDS
    with contextlib.suppress(OSError):
        while time.monotonic() < deadline:
            for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines():
                if line.endswith(f"/{unit}"):
                    return CGROUPS / line.split(":", 2)[2].lstrip("/")
            time.sleep(0.005)
    return None


def unenforced(limits: Limits, group: Path) -> list[str]:
    """Return the limits that the cgroup's files lack. systemd accepts a limit that it has no controller for."""

    def in_force(file: str) -> float:
        try:
            most, *period = (group / file).read_text().split()
            return int(most) / int(period[0] if period else 1)
        except (OSError, ValueError):
            return float("inf")

    files = {"memory": "memory.max", "tasks": "pids.max", "cpu": "cpu.max"}
    wanted = {name: value for name, value in vars(limits).items() if value is not None}
    missing = [name for name, value in wanted.items() if in_force(files[name]) > value * 1.01]  # systemd rounds
    # The file is absent where the kernel has no swap, or does not count it.
    swaps = limits.memory and (group / "memory.swap.max").exists() and in_force("memory.swap.max") > 0
    return missing or (["memory"] if swaps else [])


def _explain(sandbox: "PlannedSandbox", sources: "Sources") -> Iterator[Statement]:
    limits = sandbox.grantee.profile.limits
    if limits.memory:
        amount = f"{limits.memory / _GIGABYTE:g}G" if limits.memory >= _GIGABYTE else f"{limits.memory / _MEGABYTE:g}M"
        yield Statement(f"use at most {amount} of memory, and no swap", sources.of("limits.memory"))
    if limits.tasks:
        yield Statement(f"have at most {limits.tasks} processes and threads", sources.of("limits.tasks"))
    if limits.cpu:
        yield Statement(f"use at most {limits.cpu:g} of the processor's cores", sources.of("limits.cpu"))
    if unbounded := [name for name, value in vars(limits).items() if value is None]:
        yield Statement(f"use {', '.join(unbounded)} and disk without limit", "limits, default")


def _doctor(examination: "Examination") -> None:
    if _has_limits(grantee := Grantee(examination.profile, "app")):
        examination.attempt("limits", lambda: _try_limits(grantee), needs=("namespaces", "python"))


def _try_limits(grantee: Grantee) -> str:
    """Apply the limits as a launch does, to a sandbox that only waits."""
    program = (GUEST_PYTHON, "-I", "-S", "-c", "import signal; print(flush=True); signal.pause()")
    with contextlib.ExitStack() as stack:
        ours, theirs = map(stack.enter_context, socket.socketpair())
        streams = Streams(subprocess.DEVNULL, theirs.fileno(), subprocess.DEVNULL)
        sandbox = stack.enter_context(Sandbox(Plan("a trial", program, base.system(1)), streams))
        theirs.close()
        if not ours.recv(1):
            raise LaunchError("The sandbox in which to try [limits] did not start.", "Run this again.")
        _enforce(grantee, sandbox.pid or 0)
    return "systemd enforces them"


async def _check_enforced(trial: "Trial") -> Verdict:
    wanted = trial.grantee.profile.limits
    if wanted == Limits():
        return Verdict("skip", "The profile sets no [limits].")
    group = Path(f"/proc/{trial.sandbox.pid}/cgroup").read_text().rpartition("0::/")[2].strip()
    missing = unenforced(wanted, CGROUPS / group)
    return judged(not missing, "The kernel holds it to [limits].", f"The kernel has no limit on {listed(missing)}.")


PERMISSION = Permission(
    on_ready=on_ready,
    blocks=_has_limits,
    keys=(Key("limits.memory"), Key("limits.tasks"), Key("limits.cpu")),
    reports=lambda: Reports(explain=_explain, doctor=_doctor, checks={"limits.enforced": _check_enforced}),
)
