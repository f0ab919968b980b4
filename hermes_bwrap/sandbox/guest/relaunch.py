"""Find the process with which an Electron app has restarted itself.

`app.relaunch` starts a helper that waits for the main process to end, starts the new one, and ends.
"""

from __future__ import annotations

import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .main import SandboxGuest

HELPER = b"--type=relauncher"
HELPER_SECONDS = 5
NEW_SECONDS = 1


def prepare(guest: SandboxGuest) -> None:
    guest.find_successor = find_successor


def is_electron(pid: int) -> bool:
    resources = os.path.join(os.path.dirname(os.readlink(f"/proc/{pid}/exe")), "resources")
    return any(name == "app" or name.endswith(".asar") for name in os.listdir(resources))


def find_successor() -> int:
    """Return the new main process, or 0. Call it when the old one has just ended."""
    ended = time.clock_gettime(time.CLOCK_BOOTTIME)
    while any(HELPER in line for _, line, _ in _orphans()):
        if time.clock_gettime(time.CLOCK_BOOTTIME) > ended + HELPER_SECONDS:
            return 0
        time.sleep(0.005)
    return next((pid for pid, line, born in _orphans() if born > ended - NEW_SECONDS and b"--type=" not in line), 0)


def _orphans() -> list[tuple[int, bytes, float]]:
    """Return the id, command line and start time of each Electron process whose parent is the guest."""
    found = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        try:
            with open(f"/proc/{pid}/stat", "rb") as status, open(f"/proc/{pid}/cmdline", "rb") as line:
                fields = status.read().rpartition(b")")[2].split()
                if fields[1] == b"1" and is_electron(pid):
                    found.append((pid, line.read(), int(fields[19]) / os.sysconf("SC_CLK_TCK")))
        except OSError:  # it has ended, or is another program
            continue
    return found
