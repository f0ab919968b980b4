"""Kill the children that bwrap left behind when a launcher was killed.

bwrap's child waits for bwrap to wake it before it does anything, even ask to die with it. If the launcher is killed in
that instant, bwrap dies with it and the child waits for ever.
"""

import contextlib
import os
import signal
from pathlib import Path

DATA_NAME = "hermes-bwrap-data"


def end_all() -> None:
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            stack.callback(os.close, handle := os.pidfd_open(int(process.name)))
            if _is_orphan(process):
                signal.pidfd_send_signal(handle, signal.SIGKILL)


def _is_orphan(process: Path) -> bool:
    """Return whether it has no uid map yet, the bwrap that led its session is gone, and it holds a launcher's memfd."""
    return (
        not (process / "uid_map").read_text()
        and not os.path.exists(f"/proc/{os.getsid(int(process.name))}/exe")
        and any(os.readlink(file).startswith(f"/memfd:{DATA_NAME} ") for file in (process / "fd").iterdir())
    )
