"""Tell without running git whether the refs of either repository may have changed."""

import contextlib
import itertools
import os
import stat
from collections.abc import Callable, Generator

from hermes_bwrap.digests import sha256
from hermes_bwrap.projects.git_store import GitStore

MAX_ENTRIES = 20_000  # in each repository, since a sandbox may have filled it
MAX_DEPTH = 16
_AT_THE_TOP = (
    *("HEAD", "packed-refs", "refs", "index.lock", "shallow", "config"),
    *("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_START", "rebase-merge", "rebase-apply"),
)


def fingerprint(store: GitStore, on_folder: Callable[[int], None]) -> str:
    """Return a digest of their files' identities and times. `on_folder` gets each folder before it is read."""
    found: list[object] = [store.hidden]
    with contextlib.suppress(OSError):  # it says which files the user keeps out of commits
        found.append(os.lstat(f"{store.real.folder}/index").st_ctime_ns)
    for top in dict.fromkeys((store.real.folder, store.real.common, f"{store.folder}/git")):
        with contextlib.closing(_walk(top, None, 0, on_folder)) as entries:
            found.append(list(itertools.islice(entries, MAX_ENTRIES)))
    if not found[-1]:  # the private folder is new, emptied or locked, and these must not look the same
        with contextlib.suppress(OSError):
            found.append(os.lstat(top).st_ctime_ns)
    return sha256(repr(found).encode()).hex()


def _walk(name: str, parent: int | None, depth: int, on_folder: Callable[[int], None]) -> Generator[str, None, None]:
    with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
        stack.callback(os.close, folder := os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent))
        on_folder(folder)
        names = (entry.name for entry in stack.enter_context(os.scandir(folder))) if depth else _AT_THE_TOP
        # Branches come first, so that very many tags do not keep them from being seen.
        for each in sorted(itertools.islice(names, MAX_ENTRIES)):
            with contextlib.suppress(OSError):
                status = os.lstat(each, dir_fd=folder)
                if not stat.S_ISDIR(status.st_mode):
                    yield f"{each} {status.st_ino} {status.st_mtime_ns} {status.st_size}"
                    continue
                yield each
                if depth < MAX_DEPTH and (depth or each == "refs"):
                    yield from _walk(each, folder, depth + 1, on_folder)
