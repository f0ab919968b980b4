"""A launch's folders. Each is held by a lock that the kernel drops however the launcher ends."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile import places

MIN_FREE_MEGABYTES = 16
_CHECK_SECONDS = 5  # for a process that is held up in the middle of is_in_use
_OLD_CHECK_SECONDS = 0.2  # an earlier release's is_in_use takes the same lock as a launch
_RETRY_SECONDS = 0.002
_SEGMENT_MAKER = "segments-of-"
_NOTE_LAG_SECONDS = 60  # a busy launcher notes a process well after its start


class InUseError(LaunchError):
    pass


@contextlib.contextmanager
def _locked(folder: Path, flags: int = 0, kind: int = fcntl.LOCK_EX) -> Iterator[int]:
    """Raises BlockingIOError if another launch holds it."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | flags)
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        yield descriptor
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def home(folder: Path, profile_name: str) -> Iterator[None]:
    _require_room(folder)
    make_private(folder.parent)
    make_private(folder)
    started = time.monotonic()
    with contextlib.ExitStack() as stack:
        while True:
            with contextlib.suppress(BlockingIOError):
                stack.enter_context(_locked(folder))
                break
            if time.monotonic() - started > (_OLD_CHECK_SECONDS if _is_held(folder) else _CHECK_SECONDS):
                raise InUseError(
                    f"{profile_name} is already running, and two launches cannot share a home.",
                    "Use its window, or close that first.",
                )
            time.sleep(_RETRY_SECONDS)
        yield


def is_in_use(profile_name: str) -> bool:
    """Also true of a launch from a session with another runtime folder, which cannot be reached."""
    return any(map(_is_held, (places.data() / profile_name).glob("*-home")))


def _is_held(folder: Path) -> bool:
    """Return whether a launch holds the folder. The check's lock is shared, so nobody takes it for a launch's."""
    try:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError), _locked(folder, kind=fcntl.LOCK_SH):
            pass
    except BlockingIOError:
        return True
    return False


def make_private(folder: Path) -> None:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)


def _require_room(folder: Path) -> None:
    """An app that starts on a full disk may truncate its own files."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    disk = os.statvfs(existing)
    if disk.f_blocks and disk.f_bavail * disk.f_frsize < MIN_FREE_MEGABYTES << 20:
        raise LaunchError(f"The disk that holds {existing} is full.", "Free some space and start again.")


@contextlib.contextmanager
def socket_folder() -> Iterator[Path]:
    """No sandbox can write here: each gets only its own sockets, read-only."""
    _sweep()
    with contextlib.ExitStack() as stack:
        while True:  # another launch's sweep can take the new folder before it is locked
            folder = places.runtime() / f"{places.LAUNCH_PREFIX}{os.urandom(6).hex()}"
            folder.mkdir(0o700)
            with contextlib.suppress(BlockingIOError, FileNotFoundError):
                stack.enter_context(_locked(folder))
                if folder.exists():
                    break
        stack.callback(_clear, folder)
        yield folder


def note_segment_maker(folder: Path, pid: int) -> None:
    """What that process leaves in System V memory goes with the folder, even if the launcher is killed."""
    (folder / f"{_SEGMENT_MAKER}{pid}").touch()


def _clear(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()  # that of `exec` is often empty
        return
    import shutil

    for note in folder.glob(f"{_SEGMENT_MAKER}*"):
        from hermes_bwrap.sandbox import segments

        with contextlib.suppress(OSError, ValueError):
            pid = int(note.name.removeprefix(_SEGMENT_MAKER))
            segments.remove_those_of(pid, note.stat().st_mtime - _NOTE_LAG_SECONDS)
    shutil.rmtree(folder, ignore_errors=True)


def running_launches() -> Iterator[Path]:
    """Their folders, and perhaps some stale ones. In /tmp another user could have made one."""
    for folder in places.runtime().iterdir():
        with contextlib.suppress(FileNotFoundError):
            if folder.name.startswith(places.LAUNCH_PREFIX) and folder.lstat().st_uid == os.geteuid():
                yield folder


def _sweep() -> None:
    for folder in running_launches():
        with contextlib.suppress(OSError), _locked(folder, os.O_NOFOLLOW):
            from hermes_bwrap.sandbox import stranded

            stranded.end_all()
            _clear(folder)
