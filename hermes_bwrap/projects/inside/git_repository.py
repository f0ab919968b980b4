"""Read and change one repository with git's plumbing. No work tree is mounted, and no hook or helper is run."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import resource
import shutil
import subprocess
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

BRANCHES = "refs/heads/"
INBOX, OUTBOX = "/sandbox/in.pack", "/sandbox/out.pack"
OURS = "hermes-bwrap"  # begins the name of each file that we keep in a git folder
COMMAND_SECONDS = 20  # but for those that handle a pack, which the launcher's limit ends
LOCK_SECONDS = 1
MAX_MEMORY_BYTES = 4 << 30
MAX_LOOSE_OBJECTS = 100  # as git's own transfer.unpackLimit
DRAFT = Path("/tmp/index")
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_START", "rebase-merge", "rebase-apply")
_NAMING_A_BRANCH = ("HEAD", "BISECT_START", "rebase-merge/head-name", "rebase-apply/head-name")
_SETTINGS = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.bare=false", "commit.gpgSign=false")


class GitError(Exception):
    """Git has failed or refused. The text is its reason."""


class Repository:
    """A git folder, and the one that it shares with other worktrees. "HEAD" counts as a ref while it is detached."""

    def __init__(self, folder: str, common: str, identity: str = "") -> None:
        self.folder, self.common = Path(folder), Path(common)
        # bwrap mounts by name, and once the user has deleted a .git, a sandbox can put a link in its place.
        if identity not in ("", f"{self.common.stat().st_dev}:{self.common.stat().st_ino}"):
            raise GitError("its .git has been replaced")
        self._journal = self.folder / f"{OURS}-locks"
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
        os.makedirs("/tmp/empty")
        os.chdir("/tmp/empty")
        os.environ.update(GIT_DIR=folder, GIT_WORK_TREE="/tmp/empty", GIT_ALLOW_PROTOCOL="", GIT_LITERAL_PATHSPECS="1")
        os.environ["GIT_NO_REPLACE_OBJECTS"] = "1"
        for role in ("AUTHOR", "COMMITTER"):
            os.environ.update({f"GIT_{role}_NAME": "Sandbox", f"GIT_{role}_EMAIL": "user@sandbox.invalid"})

    def git(self, *words: str, text: str = "", env: dict[str, str] | None = None, **streams: Any) -> str:
        """Return what git prints, without the last newline, or raise GitError."""
        command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *words]
        options: dict[str, Any] = {"stdout": subprocess.PIPE, "timeout": None if streams else COMMAND_SECONDS}
        options.update(streams, **({} if "stdin" in streams else {"input": os.fsencode(text)}))
        try:
            done = subprocess.run(command, stderr=subprocess.PIPE, env={**os.environ, **(env or {})}, **options)
        except subprocess.TimeoutExpired:
            raise GitError(f"git {words[0]} did not end") from None
        if done.returncode:
            raise GitError(os.fsdecode(done.stderr).strip().partition("\n")[0] or f"git {words[0]} failed")
        return os.fsdecode(done.stdout or b"").removesuffix("\n")

    def lock(self) -> None:
        """Wait for any other sync of this repository, and remove the locks and files that a killed one has left."""
        fcntl.flock(os.open(self.common, os.O_RDONLY), fcntl.LOCK_EX)
        if (self.folder / "index.lock").is_symlink():
            (self.folder / "index.lock").unlink()
        shutil.rmtree(self.common / "objects" / f"tmp_objdir-{OURS}", ignore_errors=True)
        if self._journal.exists():
            time.sleep(LOCK_SECONDS)  # by then a running git has given up a lock from the same moment
            began = self._journal.stat().st_mtime
            for lock in map(Path, self._journal.read_text().split("\0")[:-1]):
                with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                    if lock.suffix == ".lock" and 0 <= lock.stat().st_mtime - began < 5:
                        lock.unlink()
            self._journal.unlink()

    @contextlib.contextmanager
    def journalled(self, *names: str) -> Iterator[None]:
        """Record which files git is about to lock, since it leaves its locks behind if it is killed."""
        files = [self.folder / "HEAD", *(self.common / name for name in ("packed-refs", *names) if name != "HEAD")]
        try:
            self._journal.write_text("".join(f"{file}.lock\0" for file in files))
            yield
        finally:
            self._journal.unlink(missing_ok=True)

    def describe(self) -> dict[str, Any]:
        """Return the refs, the one that is checked out, and those that another worktree or an operation holds."""
        patterns = (BRANCHES, "refs/tags/", "refs/remotes/")
        listed = self.git("for-each-ref", "--format=%(refname) %(objectname) %(symref)", *patterns)
        rows = [line.split(" ") for line in listed.split("\n") if line]
        refs = {name: value for name, value, alias in rows if not (alias and name.startswith(BRANCHES))}
        head = _text(self.folder / "HEAD")
        if not head.startswith("ref: "):
            refs["HEAD"], head = head, "HEAD"
        head, is_busy = head.removeprefix("ref: "), any((self.folder / name).exists() for name in _UNFINISHED)
        folders = [each for each in (self.common, *self.common.glob("worktrees/*")) if is_busy or each != self.folder]
        if (
            self.common != self.folder
            and self.git("config", "--local", "--bool", "--default=no", "core.bare") == "true"
        ):
            folders.remove(self.common)  # its HEAD is checked out nowhere
        texts = (_text(folder / name).removeprefix("ref: ") for folder in folders for name in _NAMING_A_BRANCH)
        held = [BRANCHES + text.removeprefix(BRANCHES) for text in texts if text] + ([head] if is_busy else [])
        return {"refs": refs, "head": head, "is_busy": is_busy, "held": held}

    def tree(self, commit: str | None) -> str:
        """Return a name for the commit's tree, or the empty tree for no commit."""
        return commit or self.git("hash-object", "-t", "tree", "--stdin")

    def is_ancestor(self, older: str, newer: str) -> bool:
        try:
            self.git("merge-base", "--is-ancestor", older, newer)
        except GitError:
            return False
        return True

    # Objects

    def present(self, objects: Sequence[str]) -> list[str]:
        found = self.git("cat-file", "--batch-check=%(objectname)", text="".join(f"{each}\n" for each in objects))
        return [line for line in found.splitlines() if " " not in line]

    def pack(self, wanted: Sequence[str], shared: Sequence[str]) -> None:
        """Write to the outbox all that `wanted` needs and `shared` does not."""
        with open(OUTBOX, "wb") as pack:
            revisions = "".join(f"{each}\n" for each in (*wanted, *(f"^{each}" for each in shared)))
            self.git("pack-objects", "--revs", "--stdout", "--delta-base-offset", "-q", text=revisions, stdout=pack)

    def unpack(self, wanted: Sequence[str], checks: Sequence[str]) -> None:
        """Add the objects in the inbox. If git refuses one, or the disk is full, none is added."""
        objects = self.common / "objects"
        quarantine = objects / f"tmp_objdir-{OURS}"
        env = {"GIT_OBJECT_DIRECTORY": str(quarantine), "GIT_ALTERNATE_OBJECT_DIRECTORIES": _quoted(objects)}
        try:
            (quarantine / "pack").mkdir(parents=True)
            with open(INBOX, "rb") as pack:
                is_small = int.from_bytes(os.pread(pack.fileno(), 4, 8), "big") < MAX_LOOSE_OBJECTS
                command = ("unpack-objects", "-q") if is_small else ("index-pack", "--stdin")
                self.git(*command, *checks, env=env, stdin=pack)
            # What makes a commit known comes last, so that after a kill none is there without its files.
            last = {f"{each[:2]}/{each[2:]}" for each in wanted}
            files = {f"{file.parent.name}/{file.name}": file for file in quarantine.glob("*/*")}
            for name in sorted(files, key=lambda name: name in last or name.endswith(".idx")):
                (objects / name).parent.mkdir(exist_ok=True)
                if not (objects / name).exists():
                    files[name].rename(objects / name)
        finally:
            shutil.rmtree(quarantine, ignore_errors=True)

    # Refs and the index

    def update(self, changes: Sequence[Sequence[str | None]]) -> None:
        """Make all these changes or none. Each is a ref, its new value, and perhaps the value that it must have now."""
        orders = ""
        for ref, new, *old in changes:
            if new:
                orders += f"update {ref}\0{new}\0{(old[0] or '0' * len(new)) if old else ''}\0"
            else:
                orders += f"delete {ref}\0{old[0] if old else ''}\0"
        with self.journalled(*(str(change[0]) for change in changes)):
            self.git("update-ref", "--create-reflog", "--no-deref", "-m", f"{OURS}: sync", "-z", "--stdin", text=orders)

    def move_head(self, ref: str, old: str | None, new_ref: str, new: str | None) -> None:
        """Go from `ref` at `old` to `new_ref` at `new`, with the index. Raise GitError if staged work is in the way.

        The index goes first. A kill between the two leaves the commit's changes staged, and the next sync ends the job.
        """
        with self.draft_index() as env:
            now = self.describe()
            if (now["head"], now["refs"].get(ref), now["is_busy"]) != (ref, old, False):
                raise GitError("HEAD has moved meanwhile")
            self.merge_index(old, new, env)
            before = self._read_index()
            self.write_index(DRAFT.read_bytes())
            try:
                if new_ref == ref:
                    self.update([(ref, new, old)])
                elif new_ref == "HEAD":
                    self.update([("HEAD", new)])
                else:
                    with self.journalled():
                        self.git("symbolic-ref", "-m", f"{OURS}: sync", "HEAD", new_ref)
            except (GitError, OSError):
                self.write_index(before)
                raise

    def merge_index(self, old: str | None, new: str | None, env: dict[str, str]) -> None:
        """Apply to the draft what differs between two commits. Raise GitError if that would replace staged work."""
        old, new = self.tree(old), self.tree(new)
        names = ("-z", "--name-only", "--diff-filter=d", "--ignore-submodules=none", old)
        staged = self.git("diff-index", "--cached", *names, env=env).split("\0")[:-1]
        changed = self.git("diff-tree", "-r", *names, new).split("\0")[:-1]
        with contextlib.suppress(GitError):
            # read-tree does not notice that a folder takes a staged file's name, or the other way round.
            if parents(staged).isdisjoint(changed) and parents(changed).isdisjoint(staged):
                self.git("read-tree", "-i", "-m", old, new, env=env)
                return
        raise StagedWorkError("it changes a file that is staged")

    @contextlib.contextmanager
    def draft_index(self) -> Iterator[dict[str, str]]:
        """Lock the index as git does, and yield the variables with which git works on a copy of it."""
        lock, deadline = self.folder / "index.lock", time.monotonic() + LOCK_SECONDS
        while True:
            with contextlib.suppress(FileExistsError):
                lock.symlink_to(OURS)  # git's own is never a link, so ours can be told from it after a kill
                break
            if time.monotonic() > deadline:
                raise GitError("another git command holds the index")
            time.sleep(0.02)
        try:
            DRAFT.unlink(missing_ok=True)
            if content := self._read_index():
                DRAFT.write_bytes(content)
            yield {"GIT_INDEX_FILE": str(DRAFT)}
        finally:
            lock.unlink()

    def _read_index(self) -> bytes:
        return (self.folder / "index").read_bytes() if (self.folder / "index").exists() else b""

    def write_index(self, content: bytes) -> None:
        """Replace the index. It keeps its time, by which git knows the files that may have changed in that second."""
        index = self.folder / "index"
        if content:
            replace_file(index, content, index.stat().st_mtime_ns if index.exists() else None)
        else:
            index.unlink()


class StagedWorkError(GitError):
    """The index has staged work for a file that is to change."""


def replace_file(file: Path, content: bytes, time_ns: int | None = None) -> None:
    """Replace a file in one step, so that neither a kill nor a full disk leaves half of it."""
    draft = file.with_name(f"{OURS}-draft")
    try:
        with draft.open("wb") as stream:
            stream.write(content)
        if time_ns is not None:
            os.utime(draft, ns=(time_ns, time_ns))
        draft.rename(file)
    finally:
        draft.unlink(missing_ok=True)


def pairs(output: str) -> list[tuple[str, str]]:
    """Return the fields that git has printed with -z, two at a time."""
    return re.findall("([^\0]*)\0([^\0]*)\0", output)


def parents(names: Iterable[str]) -> set[str]:
    """Return every folder above these paths or refs."""
    return {name[: slash.start()] for name in names for slash in re.finditer("/", name)}


def _text(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).strip() if file.is_file() else ""


def _quoted(path: Path) -> str:
    """Return the path as an entry of a list that git splits at colons."""
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(path)) + '"'
