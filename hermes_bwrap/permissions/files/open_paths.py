"""Find what the processes of a sandbox have open, and so would keep after a revoke."""

import contextlib
import os
from collections.abc import Iterator
from typing import NamedTuple

import psutil

from hermes_bwrap.text import escaped


class ProcessPaths(NamedTuple):
    """A process, and the paths that it has open as its sandbox names them."""

    name: str  # with the host's process id, fit to be shown
    untrusted_paths: set[str]
    untrusted_folders: set[str]  # those of them from which it can go on to other paths
    has_own_mounts: bool  # a mount namespace of its own, which no change reaches


def open_paths(pid: int | None) -> list[ProcessPaths]:
    """Return the processes below this one. One can hide a descriptor, as by sending it to itself over a socket."""
    found = []
    with contextlib.suppress(psutil.Error, OSError):
        mounts = os.readlink(f"/proc/{pid}/ns/mnt")
        for process in psutil.Process(pid).children(recursive=True):
            paths, folders = set[str](), set[str]()
            with contextlib.suppress(psutil.Error, OSError):
                has_own_mounts = os.readlink(f"/proc/{process.pid}/ns/mnt") != mounts
                found.append(
                    ProcessPaths(f"{escaped(process.name())} (process {process.pid})", paths, folders, has_own_mounts)
                )
                for path, is_folder in _paths(process.pid):
                    paths.add(path)
                    folders.update([path] if is_folder else [])
    return found


def _paths(pid: int) -> Iterator[tuple[str, bool]]:
    """Yield a process's working directory, its mapped files and its open ones, each with whether it is a folder."""
    yield os.readlink(f"/proc/{pid}/cwd"), True
    with open(f"/proc/{pid}/maps", "rb") as maps:
        yield from ((os.fsdecode(line.rstrip(b"\n").split(None, 5)[-1]), False) for line in maps)
    for number in os.listdir(f"/proc/{pid}/fd"):
        with contextlib.suppress(FileNotFoundError):
            yield os.readlink(link := f"/proc/{pid}/fd/{number}"), os.path.isdir(link)
