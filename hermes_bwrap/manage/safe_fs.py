"""Inspect and write in a home that a sandbox could change, one name at a time and never through a link."""

import contextlib
import enum
import os
import stat
from collections.abc import Iterator
from pathlib import Path

_FOLDER = os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW


class PathState(enum.Enum):
    """What lies at a path in a home."""

    FREE = enum.auto()
    TAKEN = enum.auto()  # by anything but a folder, at the path or on the way to it
    FOLDER = enum.auto()


def state_of(home: Path, path: Path) -> PathState:
    try:
        with _parent(home, path, clearing=False) as parent:
            return PathState.FOLDER if stat.S_ISDIR(os.lstat(path.name, dir_fd=parent).st_mode) else PathState.TAKEN
    except FileNotFoundError:
        return PathState.FREE
    except NotADirectoryError:
        return PathState.TAKEN


def move_into(file: Path, home: Path, path: Path, stale_suffixes: tuple[str, ...]) -> None:
    """Move `file` there, in place of whatever link or file is in the way. A rename opens nothing, so no FIFO blocks."""
    with _parent(home, path, clearing=True) as parent:
        for suffix in stale_suffixes:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path.name + suffix, dir_fd=parent)
        os.rename(file, path.name, dst_dir_fd=parent)


@contextlib.contextmanager
def _parent(home: Path, path: Path, *, clearing: bool) -> Iterator[int]:
    with contextlib.ExitStack() as stack:
        folder = os.open(home, os.O_PATH | os.O_DIRECTORY)
        stack.callback(os.close, folder)
        for name in path.parent.parts:
            if clearing:
                _make_folder(name, folder)
            folder = os.open(name, _FOLDER, dir_fd=folder)
            stack.callback(os.close, folder)
        yield folder


def _make_folder(name: str, parent: int) -> None:
    with contextlib.suppress(FileNotFoundError):
        if stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode):
            return
        os.unlink(name, dir_fd=parent)
    os.mkdir(name, 0o700, dir_fd=parent)
