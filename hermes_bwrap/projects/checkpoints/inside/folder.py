"""Reach the folder's files without following a link, while a sandbox may be rearranging them."""

import contextlib
import os
import stat
from collections.abc import Collection, Iterator

from .protocol import FOLDER, Failure, tell

MOST_PATHS = 500_000
MOST_PATH_CHARACTERS, MOST_DEPTH = 1000, 100
_REBUILT = frozenset(("node_modules", "__pycache__"))
_SIGNS_OF_REBUILT = frozenset(("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"))
_AS_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW

# The mode, or why it is left out; then the size, the two times and the inode, which show whether it has changed.
Stamp = tuple[int | str, int, int, int, int]


def left_out(reason: str) -> Stamp:
    return reason, 0, 0, 0, 0


def kept_mode(mode: int) -> int:
    """Return the bits that a checkpoint holds. No file comes back set-user-id or set-group-id."""
    return mode if stat.S_ISDIR(mode) else mode & ~0o7000


def confirm(identity: tuple[int, int]) -> None:
    """Raise unless the mounted folder is the one that the launcher examined."""
    status = os.stat(FOLDER)
    if (status.st_dev, status.st_ino) != identity:
        raise Failure("other", "the folder was replaced")


@contextlib.contextmanager
def opened(path: str) -> Iterator[int]:
    """Yield a descriptor of a folder. The empty path is the top."""
    descriptor = os.open(FOLDER, _AS_FOLDER)
    try:
        for name in path.split("/") if path else ():
            descriptor, above = os.open(name, _AS_FOLDER, dir_fd=descriptor), descriptor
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


def scan(hidden: Collection[str], most_file_bytes: int) -> dict[str, Stamp]:
    """Return the stamp of each path, and tell the launcher of each folder that is entered."""
    found = dict.fromkeys(hidden, left_out("denied"))  # also if absent, so that an undo does not make one

    def visit(descriptor: int, prefix: str) -> None:
        entries = []
        with os.scandir(descriptor) as listing:
            for entry in listing:
                if prefix and entry.name in _SIGNS_OF_REBUILT:
                    found[prefix[:-1]] = left_out("rebuilt")
                    return
                entries.append(entry)
                if len(found) + len(entries) > MOST_PATHS:
                    raise Failure("many", MOST_PATHS)
        tell("folder", prefix)
        for entry in entries:
            if (path := prefix + entry.name) not in found:
                try:
                    examine(descriptor, entry, path)
                except FileNotFoundError:
                    found.pop(path, None)
                except OSError:
                    found[path] = left_out("unreadable")

    def examine(parent: int, entry: os.DirEntry[str], path: str) -> None:
        status = entry.stat(follow_symlinks=False)
        mode = status.st_mode
        if entry.name == ".git":
            found[path] = left_out("repository")
        elif len(path) > MOST_PATH_CHARACTERS or path.count("/") > MOST_DEPTH:
            found[path] = left_out("deep")
        elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
            stamp = kept_mode(mode), status.st_size, status.st_ctime_ns, status.st_mtime_ns, status.st_ino
            found[path] = stamp if status.st_size <= most_file_bytes else left_out("large")
        elif not stat.S_ISDIR(mode):
            found[path] = left_out("special")
        elif entry.name in _REBUILT:
            found[path] = left_out("rebuilt")
        else:
            found[path] = mode, 0, 0, 0, 0
            descriptor = os.open(entry.name, _AS_FOLDER, dir_fd=parent)
            try:
                visit(descriptor, f"{path}/")
            finally:
                os.close(descriptor)

    with opened("") as top:
        visit(top, "")
    return found
