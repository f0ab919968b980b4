"""Raw system calls."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable

CLONE_NEWUSER = 0x10000000
PR_SET_DUMPABLE = 4
SHM_RDONLY = 0o10000
X32_GETPID = 0x40000000 | 39

_libc = ctypes.CDLL(None, use_errno=True)
_libc.shmat.restype = ctypes.c_long


def _error(result: int) -> int:
    return ctypes.get_errno() if result == -1 else 0


def call(*words: int) -> int:
    """Make a system call, given its number and arguments. Return its errno, or 0."""
    return _error(_libc.syscall(*map(ctypes.c_long, (*words, 0, 0, 0, 0, 0, 0)[:7])))


def _in_a_child(work: Callable[[], int]) -> int:
    if (child := os.fork()) == 0:
        try:
            os._exit(work())
        finally:
            os._exit(255)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def call_as_x32() -> int:
    """Make an x32 system call in a child. Return its errno, or minus the signal that it died of."""
    # Not dumpable, so that the desktop reports no crash.
    return _in_a_child(lambda: _libc.prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) or call(X32_GETPID))


def nest(pid: int) -> int:
    """Return the errno of making a user namespace within a process's, with no filter; 255 if that cannot be joined."""

    def work() -> int:
        if _libc.setns(os.open(f"/proc/{pid}/ns/user", os.O_RDONLY), CLONE_NEWUSER):
            return 255
        return _error(_libc.unshare(CLONE_NEWUSER))

    return _in_a_child(work)


def attach(segment: int) -> None:
    if number := _error(address := _libc.shmat(segment, None, SHM_RDONLY)):
        raise OSError(number, os.strerror(number))
    _libc.shmdt(ctypes.c_long(address))
