"""Check Chromium's own sandbox in the real app, by what the kernel tells the host of its renderers."""

import asyncio
import contextlib
import re
import time
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from hermes_bwrap.permissions.reporting import Verdict, judged
from hermes_bwrap.proof.verify.results import CheckGroup

PATIENCE_SECONDS = 10  # a window can come before its renderer, and that before it has confined itself

_WEAKENING = re.compile(r"--?((no|disable)-.*(sandbox|zygote)|single-process)(=.*)?")


@dataclass(frozen=True)
class RunningApp:
    """The real app's sandbox, as these checks need it."""

    pid: int  # of the sandbox's process 1
    command: tuple[str, ...]
    since: float = field(default_factory=time.monotonic)


CHECKS = CheckGroup[RunningApp]({})


def _status(pid: int) -> dict[str, list[str]]:
    lines = Path(f"/proc/{pid}/status").read_text(errors="replace").splitlines()
    return {name: value.split() for name, _, value in (line.partition(":") for line in lines)}


def _renders(process: psutil.Process) -> bool:
    """Return whether it is a renderer: only they have a Compositor thread, and some keep the zygote's command line."""
    threads = (name.read_bytes() for name in Path(f"/proc/{process.pid}/task").glob("*/comm"))
    return "--type=renderer" in " ".join(process.cmdline()).split() or b"Compositor\n" in threads


def _renderers(pid: int) -> list[dict[str, list[str]]]:
    found = []
    with contextlib.suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.Error, OSError):
                if _renders(process):
                    found.append(_status(process.pid))
    return found


async def _in_every_renderer(setup: RunningApp, line: str, what: str) -> Verdict:
    def measure(status: dict[str, list[str]]) -> int:
        return len(status[line]) if line == "NSpid" else int(status[line][0])

    flags = [word for word in setup.command if _WEAKENING.fullmatch(word)]
    ours, since = _status(setup.pid), setup.since
    if line not in ours:
        return Verdict("skip", f"This kernel does not report {line}. Linux 5.9 does.")
    while True:
        found = _renderers(setup.pid)
        confined = found and all(measure(status) > measure(ours) for status in found)
        if confined or time.monotonic() - since > PATIENCE_SECONDS or (found and flags):
            break
        await asyncio.sleep(0.02)
    breach = f"A renderer runs without {what}" if found else "No renderer of the app was found"
    cause = f": the app is started with {' '.join(flags)}" if flags else ""
    return judged(confined, f"Each renderer has {what}.", f"{breach}{cause}.")


@CHECKS.check("chromium.namespace-sandbox")
async def _namespace(setup: RunningApp) -> Verdict:
    return await _in_every_renderer(setup, "NSpid", "Chromium's own process namespace")


@CHECKS.check("chromium.seccomp-sandbox")
async def _seccomp(setup: RunningApp) -> Verdict:
    return await _in_every_renderer(setup, "Seccomp_filters", "Chromium's own seccomp filter")
