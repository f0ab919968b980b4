"""Memory, tasks and processor time for each sandbox, through a scope of the user's systemd."""

import contextlib
import os
import time
from pathlib import Path

from hermes_bwrap.desktop import bus
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.base import Enclosure, Holder, Host, Permission
from hermes_bwrap.profile.model import Limits
from hermes_bwrap.sandbox.plan import Piece

CGROUPS = Path("/sys/fs/cgroup")
SYSTEMD_SECONDS = 10
MICROSECONDS = 1_000_000


def attend(holder: Holder, host: Host, sandbox: Enclosure) -> None:
    """Only the guest runs so far, so everything that it starts is born inside the scope."""
    limits, pid = holder.profile.limits, sandbox.pid  # the sandbox may be closed while systemd is awaited
    if limits == Limits() or pid is None:
        return
    unit = f"hermes-bwrap-{holder.role}-{os.urandom(8).hex()}.scope"
    properties: list[tuple[str, object]]
    properties = [("Description", ("s", f"{holder.profile.name}: the {holder.role}")), ("PIDs", ("au", [pid]))]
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
    """systemd accepts a limit that it has no controller for, so the kernel's own files are asked."""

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


PERMISSION = Permission(lambda holder: Piece(), attend=attend, blocks=lambda holder: holder.profile.limits != Limits())
