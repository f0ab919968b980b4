"""Tell a socket file that nothing is bound to. It can never be connected to again, so a sandbox may delete it."""

import contextlib
import os
import socket
import stat


def is_stale(path: str) -> bool:
    """Return whether the path is a socket that nothing is bound to.

    Connecting a datagram socket sends nothing, and no server notices it. Only a stale socket refuses it.
    """
    try:
        with contextlib.ExitStack() as stack:
            stack.callback(os.close, file := os.open(path, os.O_PATH | os.O_NOFOLLOW))
            if stat.S_ISSOCK(os.fstat(file).st_mode):
                stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)).connect(f"/proc/self/fd/{file}")
    except OSError as error:
        return isinstance(error, ConnectionRefusedError)
    return False


def needs_mask(path: str, pid: int | None) -> bool:
    """Return whether what has taken a stale socket's name may lead out of that process's sandbox."""
    try:
        with os.scandir(os.path.dirname(path)) as entries:
            next(entries, None)  # waits for a `bind` that has made the file and still holds the folder's lock
        mode = os.lstat(path).st_mode
        if not stat.S_ISSOCK(mode) or is_stale(path):
            return stat.S_ISFIFO(mode)
        return _has_bound("self", path) or not _has_bound(str(pid), path)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)


def _has_bound(process: str, path: str) -> bool:
    """Return whether a socket with this file's name is bound in that process's network namespace.

    The kernel lists a socket by the name that `bind` was given, which may be relative.
    """
    name = os.fsencode(os.path.basename(path))
    with open(f"/proc/{process}/net/unix", "rb") as table:
        return any(line.endswith((b"/" + name + b"\n", b" " + name + b"\n")) for line in table)
