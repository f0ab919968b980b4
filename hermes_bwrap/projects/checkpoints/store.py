"""A profile's checkpoints: take, compare, restore and prune them. It blocks, so it is not for the event loop."""

import bisect
import contextlib
import fcntl
import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hermes_bwrap.digests import sha256
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.projects.checkpoints import catalog, changes, helper, is_empty
from hermes_bwrap.projects.checkpoints.catalog import Checkpoint, State
from hermes_bwrap.projects.checkpoints.inside import write
from hermes_bwrap.projects.checkpoints.inside.protocol import FOLDER, STORE
from hermes_bwrap.sandbox.plan import Mount, ReadOnly, Writable
from hermes_bwrap.text import escaped

MOST_CHECKPOINTS = 500
MOST_PACK_FILES = 600
MOST_PATHS = 500_000  # of one folder
_LOCK_SECONDS = 0.02


class Sizes(NamedTuple):
    """The most bytes of one file in a checkpoint, and of the store."""

    file: int
    store: int


class Store(NamedTuple):
    """The checkpoints in one folder. Call the other methods within `locked`, which launches and commands share."""

    path: Path
    sizes: Sizes
    code: Mount = helper.CODE
    # Is called several times a second with each line of an answer, and may raise to cancel the work.
    heed: Callable[[list[str]], None] = lambda line: None

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            try:
                for folder in (self.path.parent, self.path, self.path / "git"):
                    folder.mkdir(0o700, parents=True, exist_ok=True)
                stack.callback(os.close, descriptor := os.open(self.path, os.O_RDONLY))
                while not _lock(descriptor):
                    self.heed(["waiting"])
                    time.sleep(_LOCK_SECONDS)
                yield
            except OSError as error:
                cause = f"The checkpoints in {escaped(self.path)} cannot be used: {error.strerror}."
                raise LaunchError(cause, "Put that right and try again.") from None

    def read_folder(self, folder: str, hidden: Sequence[str], since: State | None = None) -> State:
        """Write the folder's files into the store and return their state, which pruning keeps only after `record`.

        If they are too large or too many, a first reading fails. A later one names the state that it will be compared
        with, and leaves out new files.
        """
        identity = helper.identity(folder)
        if not hidden and is_empty(folder):
            return State("", hidden)
        lines = self._run(
            "take.main",
            ReadOnly(FOLDER, "the folder to read", Path(folder)),
            identity=identity,
            index=f"index-{sha256(os.fsencode(folder)).hex()[:32]}",
            trees=catalog.trees(catalog.read(self.path)),
            hidden=[os.fsencode(path) for path in hidden],
            most_file_bytes=self.sizes.file,
            most_bytes=self.sizes.store // 2,
            most_paths=MOST_PATHS,
            since=since.tree if since else None,
        )
        return State(_answer(lines, "tree"), hidden)

    def record(self, folders: Mapping[str, State], reason: str, launch: str = "") -> Checkpoint:
        known = catalog.read(self.path)
        new = Checkpoint(known[-1].id + 1 if known else 1, time.strftime("%Y-%m-%d %H:%M:%S"), reason, launch, folders)
        catalog.write(self.path, [*known, new])
        return new

    def compare(
        self, folder: str, old: State, new: State, *, with_diff: bool = False, only: str = ""
    ) -> changes.Comparison:
        if not old.tree and not new.tree:
            return changes.Comparison([], {})
        request = {"top": os.fsencode(folder), "with_diff": with_diff, "only": os.fsencode(only)}
        return changes.parse(self._run("compare.main", old=old.tree, new=new.tree, **request))

    def restore(self, folder: str, saved: State, wanted: State, paths: Sequence[str]) -> list[list[str]]:
        """Make these paths as in `wanted`, where they still are as in `saved`. Return the lines of the answer."""
        return self._run(
            "restore.main",
            Writable(FOLDER, "the folder to restore", Path(folder)),
            identity=helper.identity(folder),
            saved=saved.tree,
            wanted=wanted.tree,
            paths=[os.fsencode(path) for path in paths],
            most_file_bytes=self.sizes.file,
        )

    def prune(self) -> None:
        """If a limit is passed, drop checkpoints until three quarters of it are enough, and free their space."""
        packs = [file.stat().st_size for file in self.path.glob("git/objects/pack/*")]
        known, size, limit = catalog.read(self.path), sum(packs), self.sizes.store
        is_cluttered = len(packs) > MOST_PACK_FILES or len(known) > MOST_CHECKPOINTS
        if size <= limit and not is_cluttered:
            return
        needed, others = catalog.by_worth(known)

        def bytes_with(count: int) -> int:
            trees = catalog.trees([*needed, *others[:count]])
            return int(_answer(self._run("prune.measure", trees=trees), "bytes")) if trees else 0

        counts = range(1, min(len(others), MOST_CHECKPOINTS * 3 // 4) + 1)
        count = bisect.bisect(counts, limit * 3 // 4, key=bytes_with)
        kept_bytes = bytes_with(count)
        has_room = shutil.disk_usage(self.path).free > kept_bytes + write.SPARE_BYTES  # for the new pack beside the old
        if has_room and (is_cluttered or size - kept_bytes > limit // 8):  # or else rewriting gains too little
            catalog.write(self.path, kept := sorted([*needed, *others[:count]]))
            if packs:
                self._run("prune.compact", trees=catalog.trees(kept))

    def _run(self, function: str, *folder: Mount, **request: object) -> list[list[str]]:
        mounts = [self.code, Writable(STORE, "the store of checkpoints", self.path / "git"), *folder]
        return helper.run(function, request, mounts, self.path, self.heed)


def _lock(descriptor: int) -> bool:
    with contextlib.suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _answer(untrusted_lines: list[list[str]], kind: str) -> str:
    for line in untrusted_lines:
        if line[0] == kind and len(line) == 2:
            return line[1]
    raise LaunchError("The sandbox that keeps checkpoints gave no answer.", "Run: hermes-bwrap doctor.")
