"""A launch's folders. Each is held by a lock that the kernel drops however the launcher ends."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path

from hermes_bwrap.digests import sha256
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile import directories
from hermes_bwrap.records import Record
from hermes_bwrap.sandbox import orphans

MIN_FREE_MEGABYTES = 16
_CHECK_SECONDS = 5  # for a process that is held up in the middle of is_in_use
_OLD_CHECK_SECONDS = 0.2  # an earlier release's is_in_use takes the same lock as a launch
_RETRY_SECONDS = 0.002
SEGMENT_MAKER = "segments-of-"
_NOTE_LAG_SECONDS = 60  # a busy launcher notes a process well after its start


class LaunchPaths(Record):
    """Where a launch keeps its sockets, homes and logs on the host."""

    name: str
    sockets: Path
    throw_away: Path | None = None  # holds the homes and the logs, in place of the profile's own

    @property
    def app_home(self) -> Path:
        return directories.home(self.name, "app", self.throw_away)

    @property
    def agent_home(self) -> Path:
        return directories.home(self.name, "agent", self.throw_away)

    @property
    def state(self) -> Path:
        return (self.throw_away or directories.state()) / self.name


class InUseError(LaunchError):
    """Another launch has locked this home."""


@contextlib.contextmanager
def _locked(folder: Path, flags: int = 0, kind: int = fcntl.LOCK_EX) -> Iterator[int]:
    """Lock the folder and yield its descriptor. Raise BlockingIOError if another launch holds it."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | flags)
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        yield descriptor
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def home(folder: Path, profile_name: str) -> Iterator[None]:
    """Make a home if it is missing, and lock it for the block. Raise InUseError if another launch holds it."""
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
    """Return whether a home of the profile is locked, even by an unreachable launch with another runtime folder."""
    return any(map(_is_held, (directories.data() / profile_name).glob("*-home")))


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
    """Raise if the folder's disk is nearly full. An app that starts on a full disk may truncate its own files."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    disk = os.statvfs(existing)
    if disk.f_blocks and disk.f_bavail * disk.f_frsize < MIN_FREE_MEGABYTES << 20:
        raise LaunchError(f"The disk that holds {existing} is full.", "Free some space and start again.")


@contextlib.contextmanager
def socket_folder() -> Iterator[Path]:
    """Yield a new, locked folder for a launch's sockets. A sandbox gets only its own sockets in it, read-only."""
    _sweep()
    with contextlib.ExitStack() as stack:
        while True:  # another launch's sweep can take the new folder before it is locked
            folder = directories.runtime() / f"{directories.LAUNCH_PREFIX}{os.urandom(6).hex()}"
            folder.mkdir(0o700)
            with contextlib.suppress(BlockingIOError, FileNotFoundError):
                stack.enter_context(_locked(folder))
                if folder.exists():
                    break
        stack.callback(_clear, folder)
        yield folder


def note_segment_maker(folder: Path, pid: int) -> None:
    """Have that process's System V shared memory removed with the folder, even if the launcher is killed."""
    (folder / f"{SEGMENT_MAKER}{pid}").touch()


def _clear(folder: Path) -> None:
    try:
        folder.rmdir()
    except OSError:
        import shutil

        for note in folder.glob(f"{SEGMENT_MAKER}*"):
            from hermes_bwrap.sandbox import shm_segments  # a launch that makes a note has a snapshot of the code

            with contextlib.suppress(OSError, ValueError):
                pid = int(note.name.removeprefix(SEGMENT_MAKER))
                shm_segments.remove_those_of(pid, note.stat().st_mtime - _NOTE_LAG_SECONDS)
        shutil.rmtree(folder, ignore_errors=True)


def control_address(folder: Path, profile_name: str) -> Path:
    """Return the control socket's path in a launch's folder. The name is hashed, as it may not fit an address."""
    return folder / f"control-{sha256(profile_name.encode()).hex()[:32]}"


def running_launches() -> Iterator[Path]:
    """Yield the folders of this user's launches, perhaps some stale. In /tmp another user could have made one."""
    for folder in directories.runtime().iterdir():
        with contextlib.suppress(FileNotFoundError):
            if folder.name.startswith(directories.LAUNCH_PREFIX) and folder.lstat().st_uid == os.geteuid():
                yield folder


def _sweep() -> None:
    for folder in running_launches():
        with contextlib.suppress(OSError), _locked(folder, os.O_NOFOLLOW):
            orphans.end_all()
            _clear(folder)
