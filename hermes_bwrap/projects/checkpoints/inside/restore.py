"""Put paths back as a tree has them. Nothing is replaced or removed unless another tree holds it as it is now."""

import contextlib
import errno
import hashlib
import os
import stat
from collections.abc import Callable, Iterator

from . import folder, git, trees
from .protocol import tell

_TEMPORARY = ".unfinished-undo-"
_Held = tuple[int, str]  # a mode, which is 0 for nothing, and a blob


def main(identity: tuple[int, int], saved: str, wanted: str, paths: list[bytes], most_file_bytes: int) -> None:
    folder.confirm(identity)
    chosen = set(map(os.fsdecode, paths))
    steps = [
        (path, (mode, blob), (wanted_mode, wanted_blob))
        for path, (wanted_mode, wanted_blob), (mode, blob) in trees.differences(trees.read(wanted), trees.read(saved))
        if path in chosen and isinstance(mode, int) and isinstance(wanted_mode, int)
    ]
    with git.blobs() as read:
        for blob in {blob for _, *both in steps for _, blob in both if blob}:  # before anything is touched
            if _name_of(read(blob)) != blob:
                raise git.damaged(f"{blob} has the wrong content")
        for path, now, goal in reversed(steps):
            if now[0] and (not goal[0] or stat.S_ISDIR(now[0]) != stat.S_ISDIR(goal[0])):
                with _reported(path), _parent(path) as (parent, name):
                    _remove(parent, name, now, most_file_bytes)
        for path, now, goal in steps:
            if goal[0]:
                with _reported(path), _parent(path) as (parent, name):
                    _put(parent, name, now, goal, read, most_file_bytes)
    for path, _, (mode, _) in reversed(steps):
        if stat.S_ISDIR(mode):
            with _reported(path), folder.opened(path) as descriptor:
                os.fchmod(descriptor, stat.S_IMODE(mode))
    tell("restored")


class _ChangedError(Exception):
    """A path is no longer as the checkpoint before the undo has it."""


@contextlib.contextmanager
def _reported(path: str) -> Iterator[None]:
    try:
        yield
    except _ChangedError:
        tell("skipped", path, "it changed during the undo")
    except OSError as error:
        tell("not empty" if error.errno == errno.ENOTEMPTY else "skipped", path, error.strerror)


@contextlib.contextmanager
def _parent(path: str) -> Iterator[tuple[int, str]]:
    """Yield the path's folder, which is writable for the block, and its name there."""
    above, _, name = path.rpartition("/")
    with folder.opened(above) as descriptor, contextlib.ExitStack() as stack:
        if not (mode := stat.S_IMODE(os.fstat(descriptor).st_mode)) & stat.S_IWUSR:
            os.fchmod(descriptor, mode | stat.S_IWUSR)
            stack.callback(os.fchmod, descriptor, mode)
        yield descriptor, name


def _name_of(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest()


def _require(parent: int, name: str, allowed: tuple[_Held, ...], most_bytes: int) -> None:
    """Raise unless the path is absent, or has the content of one of these."""
    with contextlib.suppress(FileNotFoundError):
        content = folder.content(parent, name, os.lstat(name, dir_fd=parent).st_mode, most_bytes)
        if content is None or _name_of(content) not in (blob for _, blob in allowed):
            raise _ChangedError


def _remove(parent: int, name: str, now: _Held, most_bytes: int) -> None:
    with contextlib.suppress(FileNotFoundError):
        if stat.S_ISDIR(now[0]):
            os.rmdir(name, dir_fd=parent)
        else:
            _require(parent, name, (now,), most_bytes)
            os.unlink(name, dir_fd=parent)


def _put(parent: int, name: str, now: _Held, goal: _Held, read: Callable[[str], bytes], most_bytes: int) -> None:
    """Make a folder, or rename a new file into place: a kill leaves no half file, and a hard link is not written."""
    mode, blob = goal
    if stat.S_ISDIR(mode):
        with contextlib.suppress(FileExistsError):
            os.mkdir(name, 0o700, dir_fd=parent)
        return
    temporary = _TEMPORARY + os.urandom(8).hex()
    try:
        if stat.S_ISLNK(mode):
            os.symlink(read(blob), temporary, dir_fd=parent)
        else:
            with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=parent), "wb") as file:
                file.write(read(blob))
                os.fchmod(file.fileno(), stat.S_IMODE(mode))
        _require(parent, name, (now, goal), most_bytes)
        os.rename(temporary, name, src_dir_fd=parent, dst_dir_fd=parent)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary, dir_fd=parent)
