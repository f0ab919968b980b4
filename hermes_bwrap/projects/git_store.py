"""The folder in which a private repository is kept between launches, and the mounts that show it as .git."""

import contextlib
import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from hermes_bwrap.digests import sha256
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.projects.git_files import read
from hermes_bwrap.projects.real_repository import RealRepository
from hermes_bwrap.records import Record
from hermes_bwrap.sandbox.plan import Mount, ReadOnly, Writable
from hermes_bwrap.text import escaped

FORMAT = "1\n"
_REASON = "its private .git"


class GitStore(Record):
    """One work tree's private repository. Of the folder, a sandbox can write only `git` and each submodule."""

    real: RealRepository
    data: Path
    hidden: tuple[str, ...] = ()  # the paths that the sandboxes cannot open, relative to the work tree
    submodules: tuple[str, ...] = ()  # the empty folders, over which the sandboxes get folders of their own

    @property
    def folder(self) -> Path:
        name = re.sub(r"[^A-Za-z0-9_-]", "_", os.path.basename(self.real.work_tree))[:40]
        return self.data / "git" / f"{name}-{sha256(os.fsencode(self.real.work_tree)).hex()[:16]}"

    @property
    def inside(self) -> str:
        return f"/sandbox/git/{self.folder.name}"

    def mounts(self) -> tuple[Mount, ...]:
        """Return the mounts for the app and the agent. No folder can cover a .git that is a file, so a file does."""
        borrowed, private = self.own_mounts()
        common = (borrowed, *self._submodule_mounts())
        if self.real.folder == self.real.dot_git:
            return *common, Writable(self.real.dot_git, _REASON, private.source)
        return *common, private, ReadOnly(self.real.dot_git, f"it names {_REASON}", self.folder / "pointer")

    def _submodule_mounts(self) -> Iterator[Writable]:
        for path in self.submodules:
            name = sha256(os.fsencode(path)).hex()[:16]
            yield Writable(path, "its own checkout of a submodule", self.folder / f"submodule-{name}")

    def own_mounts(self) -> tuple[ReadOnly, Writable]:
        return (
            ReadOnly(f"{self.inside}/borrowed", f"the history of {self.real.work_tree}", self.folder / "borrowed"),
            Writable(f"{self.inside}/git", _REASON, self.folder / "git"),
        )

    def open(self, stack: contextlib.ExitStack) -> None:
        """Make what the mounts name, still empty, and use it until the stack closes. Raise LaunchError."""
        try:
            for folder in (self.data, self.folder.parent, self.folder):
                folder.mkdir(0o700, parents=True, exist_ok=True)
            if read(f"{self.folder}/format") not in ("", FORMAT):
                raise LaunchError(
                    f"The private .git of {escaped(self.real.work_tree)} has a format that this version does not know.",
                    f"Update hermes-bwrap, or move {escaped(self.folder)} away.",
                )
            for name in ("borrowed", "state", "launches"):
                (self.folder / name).mkdir(exist_ok=True)
            for folder in (self.folder / "git", *(mount.source for mount in self._submodule_mounts())):
                folder.mkdir(exist_ok=True)
                folder.chmod(0o700)  # a sandbox can change its mode
            for name, text in (("format", FORMAT), ("pointer", f"gitdir: {self.inside}/git\n")):
                if read(f"{self.folder}/{name}") != text:
                    (self.folder / name).write_text(text)
            if self.hidden:
                stack.enter_context(self._in_use())
        except OSError as error:
            raise LaunchError(
                f"The private .git of {escaped(self.real.work_tree)} cannot be made: {error.strerror}.",
                f"Free some space, or check {escaped(self.folder)}.",
            ) from None

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Wait for any other launch's sync of this store, as that of a second `exec`."""
        descriptor = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[None]:
        """Let other launches know our hidden paths during the block. Two runs of `exec` share one private index."""
        record = self.folder / "launches" / os.urandom(8).hex()
        with open(draft := record.with_suffix(".draft"), "wb", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.write(os.fsencode("\0".join(self.hidden)))
            draft.rename(record)
            yield

    def all_hidden(self) -> list[str]:
        """Return the paths that any running launch hides, and remove the records of those that have ended."""
        hidden = set(self.hidden)
        for record in (self.folder / "launches").glob("?" * 16):
            with record.open("rb") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    record.unlink()
                except BlockingIOError:
                    hidden.update(os.fsdecode(file.read()).split("\0"))
        return sorted(hidden - {""})

    def borrow_objects(self) -> None:
        """Link the real repository's objects into `borrowed`, once, or copy them if they are on another disk.

        A mount of the real ones would not do: the user's `git gc` deletes what only the private repository needs.
        """
        if (done := self.folder / "has-borrowed").exists():
            return
        with contextlib.ExitStack() as stack:

            def opened(name: str, parent: int | None) -> int:
                stack.callback(os.close, found := os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent))
                return found

            status = os.fstat(common := opened(self.real.common, None))
            if f"{status.st_dev}:{status.st_ino}" != self.real.identity:
                raise OSError("its .git has been replaced")
            objects = opened("objects", common)
            for name in sorted(filter(re.compile("[0-9a-f]{2}|pack").fullmatch, os.listdir(objects))):
                with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                    self._borrow_all(opened(name, objects), self.folder / "borrowed" / name)
        done.touch()

    def _borrow_all(self, source: int, target: Path) -> None:
        target.mkdir(exist_ok=True)
        for entry in list(os.scandir(source)):
            if re.fullmatch(r"[0-9a-f]+|.*\.(pack|idx)", entry.name) and entry.is_file(follow_symlinks=False):
                with contextlib.suppress(FileNotFoundError):
                    self._borrow(source, target / entry.name)

    def _borrow(self, source: int, target: Path) -> None:
        try:
            os.link(target.name, target, src_dir_fd=source, follow_symlinks=False)
        except FileExistsError:
            pass
        except OSError:
            draft = self.folder / "draft"
            try:
                descriptor = os.open(target.name, os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=source)
                with open(descriptor, "rb") as original, draft.open("wb") as copy:
                    shutil.copyfileobj(original, copy)
                draft.rename(target)
            finally:
                draft.unlink(missing_ok=True)
