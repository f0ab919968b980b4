"""Find what needs a mask inside a granted folder. The search is bounded, since a sandbox may have filled it."""

import contextlib
import os
import stat
from collections import deque
from collections.abc import Iterator

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.files.paths import ResolvedPath, follow
from hermes_bwrap.projects.git_files import read

MAX_DEPTH = 4  # folders below the grant
MAX_ENTRIES = 20_000
MAX_FOLDER_ENTRIES = 5000  # the rest of a folder comes last, so that a large one does not use up the search
MAX_POINTER_BYTES = 4096
_NOT_ENTERED = (".git", "node_modules", "__pycache__")


class ScanResult:
    """The repositories, sockets, FIFOs and unsearchable folders that a scan found."""

    def __init__(self) -> None:
        self.repositories: list[str] = []  # each is called .git
        self.channels: list[str] = []  # sockets and FIFOs, which work through a read-only mount
        self.locked: list[str] = []  # folders that we cannot search, but that a sandbox could unlock
        self.cut_short = False

    def mark_cut_short(self) -> None:
        self.cut_short = True


def scan(top: str) -> ScanResult:
    """Search a folder breadth first, so that the bound cuts off the deepest folders and the rest of large ones."""
    scanned, budget = ScanResult(), MAX_ENTRIES
    queue = deque([(_entries(top, scanned), 0)])
    postponed: deque[tuple[Iterator[os.DirEntry[str]], int]] = deque()
    while queue or postponed:
        entries, depth = (queue or postponed).popleft()
        for count, entry in enumerate(entries, 1):
            if (budget := budget - 1) < 0:
                scanned.mark_cut_short()
                break
            try:
                if entry.is_dir(follow_symlinks=False):
                    if depth < MAX_DEPTH and entry.name not in _NOT_ENTERED:
                        queue.append((_entries(entry.path, scanned), depth + 1))
                elif not entry.is_file(follow_symlinks=False) and is_channel(entry.path):
                    scanned.channels.append(entry.path)
            except OSError:  # a file system that lists no types needs a stat for each
                break
            if count == MAX_FOLDER_ENTRIES:
                postponed.append((entries, depth))
                break
    return scanned


def _entries(folder: str, scanned: ScanResult) -> Iterator[os.DirEntry[str]]:
    """Record whether the folder is locked or has a repository, and then yield its entries."""
    with contextlib.suppress(OSError):
        if os.access(folder, os.R_OK | os.X_OK):
            if os.path.lexists(f"{folder}/.git"):
                scanned.repositories.append(f"{folder}/.git")
            with os.scandir(folder) as entries:
                yield from entries
        elif os.lstat(folder).st_uid == os.geteuid():
            scanned.locked.append(folder)


def is_channel(path: str) -> bool:
    try:
        mode = os.lstat(path).st_mode
    except OSError:
        return False
    return stat.S_ISSOCK(mode) or stat.S_ISFIFO(mode)


def bound_sockets() -> set[str]:
    """Return the real paths of the host's live sockets, however deep they lie."""
    try:
        with open("/proc/net/unix", "rb") as table:
            names = {line.rstrip(b"\n").split(None, 7)[-1] for line in table}
    except OSError as error:
        raise LaunchError(f"The host's sockets cannot be listed: {error.strerror}.", "Mount /proc in full.") from None
    return {follow(os.fsdecode(name)).real for name in names if name.startswith(b"/")}


def git_folders(dot_git: str) -> Iterator[ResolvedPath]:
    """Yield a `.git`, and where git goes from it for hooks and settings if it is a worktree's or a submodule's file."""
    resolved = follow(dot_git)
    yield resolved
    pointer = _first_line(resolved.real)
    if pointer.startswith("gitdir: "):
        resolved = follow(os.path.join(os.path.dirname(dot_git), pointer.removeprefix("gitdir: ")))
        yield resolved
    if common := _first_line(f"{resolved.real}/commondir"):
        yield follow(os.path.join(resolved.real, common))


def _first_line(path: str) -> str:
    return read(path, MAX_POINTER_BYTES).partition("\0")[0].partition("\n")[0].rstrip("\r")
