"""Remove the System V segments that Weston leaves behind.

Weston marks each for removal only after the X server has attached it, so one outlives a Weston that is ended in
between, and the kernel would keep it until the machine restarts.
"""

import ctypes
import os

IPC_PRIVATE = IPC_RMID = 0


def remove_those_of(pid: int, since: float) -> None:
    """Remove the segments that a process made, if it has ended.

    Only this user's segments with no key, from `since` on, are removed: the pid may have been another's before or
    since.
    """
    if os.path.exists(f"/proc/{pid}/exe"):
        return
    with open("/proc/sysvipc/shm") as table:
        names = table.readline().split()
        rows = [dict(zip(names, map(int, line.split()), strict=False)) for line in table]
    for row in rows:
        if (row["key"], row["cpid"], row["cuid"]) == (IPC_PRIVATE, pid, os.geteuid()) and row["ctime"] >= since:
            ctypes.CDLL(None).shmctl(row["shmid"], IPC_RMID, None)
