"""Reach the folder's files without following a link, while a sandbox may be rearranging them."""

import contextlib
import itertools
import os
import stat
from collections.abc import Iterator

from .protocol import FOLDER, Failure

AS_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def confirm(identity: tuple[int, int]) -> None:
    """Raise unless the mounted folder is the one that the launcher examined."""
    status = os.stat(FOLDER)
    if (status.st_dev, status.st_ino) != identity:
        raise Failure("other", "the folder was replaced")


@contextlib.contextmanager
def opened(path: str) -> Iterator[int]:
    """Yield a descriptor of a folder. The empty path is the top."""
    descriptor = os.open(FOLDER, AS_FOLDER)
    try:
        for name in path.split("/") if path else ():
            descriptor, above = os.open(name, AS_FOLDER, dir_fd=descriptor), descriptor
            os.close(above)
        yield descriptor
    finally:
        os.close(descriptor)


def content(parent: int, name: str, mode: int, most_bytes: int) -> bytes | None:
    """Return a file's content or a link's target, or None if it has become something else or too large."""
    if stat.S_ISLNK(mode):
        return os.fsencode(os.readlink(name, dir_fd=parent))
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode) or status.st_size > most_bytes:
            return None
        data = os.read(descriptor, status.st_size)
        while len(data) < status.st_size and (more := os.read(descriptor, status.st_size - len(data))):
            data += more
        return data
    finally:
        os.close(descriptor)


def with_parents(paths: list[str]) -> Iterator[tuple[str, int, str]]:
    """Yield each path, a descriptor of its folder, and its name there. Neighbours share the descriptor."""
    for parent, group in itertools.groupby((path.rpartition("/") for path in paths), lambda parts: parts[0]):
        with contextlib.ExitStack() as stack:
            try:
                descriptor = stack.enter_context(opened(parent))
            except OSError:
                descriptor = -1  # so that each use of it fails
            for _, slash, name in group:
                yield parent + slash + name, descriptor, name or "."
