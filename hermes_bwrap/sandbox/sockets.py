"""Unix sockets between the launcher and its sandboxes."""

import contextlib
import os
import socket
import stat
from collections.abc import Iterator
from pathlib import Path

_TCP_LISTEN = "0A"


def listen(path: Path) -> socket.socket:
    with _short(path) as address:
        return socket.create_server(address, family=socket.AF_UNIX, backlog=socket.SOMAXCONN)


def connect(path: Path) -> socket.socket:
    with _short(path) as address:
        return _connect(address)


@contextlib.contextmanager
def _short(path: Path) -> Iterator[str]:
    """Yield a short address for a path. An address holds only 107 bytes, so the folder is named by descriptor."""
    folder = os.open(path.parent, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


def _connect(address: str) -> socket.socket:
    """Return a non-blocking connection. Raises OSError at once if the other side does not accept."""
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
    try:
        connection.connect(address)
    except OSError:
        connection.close()
        raise
    return connection


class InnerSocket:
    """A socket that a sandbox made. It is opened once and checked, so the sandbox cannot swap it for a link."""

    def __init__(self, pid: int, path: str) -> None:
        # Every folder on `path` must be a mount point or read-only inside, or it could be swapped instead.
        self._descriptor = os.open(f"/proc/{pid}/root{path}", os.O_PATH | os.O_NOFOLLOW)
        if not stat.S_ISSOCK(os.fstat(self._descriptor).st_mode):
            self.close()
            raise FileNotFoundError(path)

    def connect(self) -> socket.socket:
        return _connect(f"/proc/self/fd/{self._descriptor}")

    def close(self) -> None:
        os.close(self._descriptor)


def listening_ports(pid: int | str | None) -> set[int]:
    """Return the TCP ports that listen in the network of that process."""
    ports = set()
    for table in ("tcp", "tcp6"):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/net/{table}") as rows:
            ports |= {int(local[-4:], 16) for _, local, _, state, *_ in map(str.split, rows) if state == _TCP_LISTEN}
    return ports
