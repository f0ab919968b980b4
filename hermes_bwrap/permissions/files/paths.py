"""Look at host paths that a sandbox may have tampered with."""

import os
import stat
from typing import NamedTuple

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.text import escaped

MAX_LINKS = 40  # as in the kernel


class ResolvedPath(NamedTuple):
    """A real path, and the links that were followed to reach it."""

    real: str
    links: tuple[str, ...]  # where each link on the way lies


def follow(path: os.PathLike[str] | str) -> ResolvedPath:
    """Resolve a path like realpath, and list the links taken: whoever can change one decides where the path leads."""
    real, pending = "", os.fspath(path).split("/")[::-1]
    links: list[str] = []
    while pending:
        name = pending.pop()
        if name == "..":
            real = real.rpartition("/")[0]
        elif name not in ("", "."):
            step = f"{real}/{name}"
            destination = _destination(step) if len(links) < MAX_LINKS else None
            if destination is None:
                real = step
            else:
                links.append(step)
                real = "" if destination.startswith("/") else real
                pending += destination.split("/")[::-1]
    return ResolvedPath(real or "/", tuple(links))


def _destination(path: str) -> str | None:
    try:
        return os.readlink(path)
    except OSError:
        return None


def inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def identify(real: str) -> os.stat_result | None:
    """Return the stat of a path that has no link in it, or None if nothing is there. Raise if that cannot be told."""
    try:
        descriptor = os.open(real, os.O_PATH | os.O_NOFOLLOW)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise LaunchError(
            f"{escaped(real)} cannot be examined: {error.strerror}.", "Check the path and the folders above it."
        ) from None
    try:
        status = os.fstat(descriptor)
        if stat.S_ISLNK(status.st_mode) or os.readlink(f"/proc/self/fd/{descriptor}") != real:
            raise LaunchError(f"{escaped(real)} has a link in it that cannot be followed.", "Name the real path.")
        return status
    finally:
        os.close(descriptor)
