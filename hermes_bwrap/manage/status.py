"""List the running launches, and stop one."""

import contextlib
import re
import time
from collections.abc import Callable
from typing import Any

import psutil

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import control_client, folders
from hermes_bwrap.launch.events import MOST_REFUSED
from hermes_bwrap.profile import directories

STOP_SECONDS = 20
_REFUSAL = re.compile(r"^(\S+ \S+) (app|agent) refused (\S+) (\d+):", re.MULTILINE)


def launches(name: str | None, say: Callable[[str], None]) -> list[dict[str, Any]]:
    """Return a description of each running launch, with its processes, memory and refused hosts."""
    found = []
    for address in control_client.addresses(name):
        try:
            if launch := control_client.ask(address, "describe"):
                found.append({**_with_figures(launch), "hidden": bool(control_client.ask(address, "is_hidden"))})
        except LaunchError as error:  # one that is stuck must not hide the others
            say(str(error))
    return sorted(found, key=lambda launch: launch["name"])


def _with_figures(launch: dict[str, Any]) -> dict[str, Any]:
    parts = [{"name": "launcher", "pid": launch["pid"], "memory": _memory(launch["pid"], family=False)}]
    parts += [{"name": name, "pid": pid, "memory": _memory(pid)} for name, pid in launch["parts"].items() if pid]
    total = sum(part["memory"] for part in parts)
    described = {"handovers": [], **launch, "parts": parts, "memory": total}
    refused = described.pop("refused", None)
    return {**described, "refused": _refused_in_log(launch["name"], launch["started"]) if refused is None else refused}


def _memory(pid: int, *, family: bool = True) -> int:
    """Return the proportional set size in bytes, since Chromium's processes share most of their memory."""
    total = 0
    with contextlib.suppress(psutil.Error):
        for process in [first := psutil.Process(pid), *(first.children(recursive=True) if family else ())]:
            with contextlib.suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total


def _refused_in_log(name: str, since: str) -> list[dict[str, object]]:
    """Return the refusals of a launch of control version 1, which does not report them itself."""
    latest: dict[tuple[str, str, int], str] = {}
    with contextlib.suppress(FileNotFoundError):
        log = (directories.state() / name / "network.log").read_text(errors="replace")
        for when, role, host, port in reversed(_REFUSAL.findall(log)):
            if when >= since:
                latest.setdefault((role, host, int(port)), when)
    entries = list(latest.items())[:MOST_REFUSED]
    return [{"part": role, "host": host, "port": port, "time": when} for (role, host, port), when in entries]


def stop(name: str) -> bool:
    """Stop the profile's launch, wait until it has gone, and return whether it was running."""
    pids = [pid for address in control_client.addresses(name) if (pid := control_client.ask(address, "stop"))]
    if not pids and folders.is_in_use(name):
        raise LaunchError(f"{name} is in use by an import, or by a launch in another session.", "End it there.")
    deadline = time.monotonic() + STOP_SECONDS
    while any(map(_runs, pids)):
        if time.monotonic() > deadline:
            raise LaunchError(f"{name} has not ended after {STOP_SECONDS} seconds.", f"Kill process {pids[0]}.")
        time.sleep(0.02)
    return bool(pids)


def _runs(pid: int) -> bool:
    with contextlib.suppress(psutil.Error):
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    return False
