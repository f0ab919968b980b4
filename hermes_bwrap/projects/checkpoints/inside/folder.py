"""Reach the folder's files without following a link, while a sandbox may be rearranging them."""

import contextlib
import itertools
import os
import stat
from collections.abc import Collection, Iterator

from .protocol import FOLDER, Failure

MOST_PATHS = 500_000
MOST_PATH_CHARACTERS, MOST_DEPTH = 1000, 100
_REBUILT = frozenset(("node_modules", "__pycache__"))
_SIGNS_OF_REBUILT = frozenset(("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"))
_AS_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW

# The mode, or why it is left out; then the size, the two times and the inode, which show whether it has changed.
Stamp = tuple[int | str, int, int, int, int]


def left_out(reason: str) -> Stamp:
    return reason, 0, 0, 0, 0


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


def _mount_points() -> list[str]:
    """Return where another disk or folder is mounted in the folder."""
    with open("/proc/self/mountinfo", "rb") as table:
        paths = [os.fsdecode(row.split(b" ")[4].decode("unicode_escape").encode("latin-1")) for row in table]
    return [path.removeprefix(f"{FOLDER}/") for path in paths if path.startswith(f"{FOLDER}/")]


def scan(hidden: Collection[str], most_file_bytes: int) -> tuple[dict[str, Stamp], list[str]]:
    """Return the stamp of each path, and the folders that were entered."""
    found = dict.fromkeys(_mount_points(), left_out("mounted"))
    found |= dict.fromkeys(hidden, left_out("denied"))  # also if absent, so that an undo does not make one
    entered = []

    def visit(descriptor: int, prefix: str) -> None:
        with os.scandir(descriptor) as listing:
            entries = {entry.name: entry for entry in itertools.islice(listing, MOST_PATHS + 1)}
        if prefix and not _SIGNS_OF_REBUILT.isdisjoint(entries):
            found[prefix[:-1]] = left_out("rebuilt")
            return
        if prefix and "HEAD" in entries and ({"objects", "refs"} <= entries.keys() or "commondir" in entries):
            found[prefix[:-1]] = left_out("repository")
            return
        if len(found) + len(entries) > MOST_PATHS:
            raise Failure("many", MOST_PATHS)
        entered.append(prefix[:-1])
        for name, entry in entries.items():
            if (path := prefix + name) in found:
                continue
            try:
                status = entry.stat(follow_symlinks=False)
                mode, size = status.st_mode, status.st_size
                if name == ".git":
                    found[path] = left_out("repository")
                elif not stat.S_ISREG(mode) and not stat.S_ISLNK(mode):
                    examine(descriptor, name, path, mode)
                elif size > most_file_bytes:
                    found[path] = left_out("large")
                else:  # no file comes back set-user-id or set-group-id
                    found[path] = mode & ~0o7000, size, status.st_ctime_ns, status.st_mtime_ns, status.st_ino
            except FileNotFoundError:
                found.pop(path, None)
            except OSError:
                found[path] = left_out("unreadable")

    def examine(parent: int, name: str, path: str, mode: int) -> None:
        if not stat.S_ISDIR(mode):
            found[path] = left_out("special")
        elif name in _REBUILT:
            found[path] = left_out("rebuilt")
        elif len(path) > MOST_PATH_CHARACTERS or path.count("/") > MOST_DEPTH:
            found[path] = left_out("deep")
        else:
            found[path] = mode, 0, 0, 0, 0
            descriptor = os.open(name, _AS_FOLDER, dir_fd=parent)
            try:
                visit(descriptor, f"{path}/")
            finally:
                os.close(descriptor)

    with opened("") as top:
        visit(top, "")
    return found, entered
