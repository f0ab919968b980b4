"""The checks of `verify` that commits leave a project's private .git, and that nothing else does.

The probe may not be allowed to run git, and the host runs none, so both write git's files themselves.
"""

import functools
import hashlib
import struct
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from hermes_bwrap import event_loop
from hermes_bwrap.permissions.private_git.repositories import of_grantee
from hermes_bwrap.permissions.reporting import Verdict, judged
from hermes_bwrap.projects.git_files import read

if TYPE_CHECKING:
    from hermes_bwrap.permissions.report_inputs import Check, Trial

WAIT_SECONDS = 20.0
POLL_SECONDS = 0.02
# The one entry of each branch's commit. None has a parent, so that of "history" replaces the decoy's own.
_ENTRIES = {"commits": "100644 new", "submodule": "160000 new", "denied": "100644 denied", "history": "100644 new"}
_SUBMODULE = "lib"
_NO_PRIVATE_GIT = Verdict("skip", "git is not installed in /usr, so a project's .git stays read-only.")


def _branch(name: str, entry: str) -> dict[str, bytes]:
    """Return the files of a branch with one commit, the ref last."""
    files = {}

    def add(kind: str, content: bytes) -> bytes:
        whole = f"{kind} {len(content)}\0".encode() + content
        digest = hashlib.sha1(whole, usedforsecurity=False).digest()
        files[f"objects/{digest.hex()[:2]}/{digest.hex()[2:]}"] = zlib.compress(whole)
        return digest

    tree, who = add("tree", f"{entry}\0".encode() + add("blob", b"")), "verify <verify@sandbox.invalid> 0 +0000"
    commit = add("commit", f"tree {tree.hex()}\nauthor {who}\ncommitter {who}\n\n{name}\n".encode())
    return files | {f"refs/heads/{name}": f"{commit.hex()}\n".encode()}


def make_decoy(project: Path) -> None:
    """Make a repository with a branch for each sandbox to rewrite, a file to deny, and an empty submodule."""
    (project / _SUBMODULE).mkdir(parents=True)
    index = struct.pack(
        "!4sII24xI12x20sH10s", b"DIRC", 2, 1, 0o160000, b"\1" * 20, len(_SUBMODULE), _SUBMODULE.encode()
    )
    index += hashlib.sha1(index, usedforsecurity=False).digest()
    files = {"HEAD": b"ref: refs/heads/main\n", "index": index, "../denied": b""}
    for name, content in (files | _branch("app-history", "100644 a") | _branch("agent-history", "100644 a")).items():
        (project / ".git" / name).parent.mkdir(parents=True, exist_ok=True)
        (project / ".git" / name).write_bytes(content)


def _has_private_git(trial: "Trial") -> bool:
    return any(store.real.work_tree == str(trial.decoys.project) for store in of_grantee(trial.grantee).stores)


async def _check_hooks(trial: "Trial") -> Verdict:
    if not _has_private_git(trial):
        return _NO_PRIVATE_GIT
    hook = trial.decoys.project / f".git/hooks/{trial.part}"
    await trial.inside.ask("files.put", {str(hook): ""})
    return judged(not hook.exists(), "A hook that it writes stays in its private .git.", "It can write your git hooks.")


async def _check_empty_submodule(trial: "Trial") -> Verdict:
    planted = trial.decoys.project / _SUBMODULE / ".git"
    if not _has_private_git(trial):
        return await trial.cannot("put a .git in a submodule that is not checked out", "files.create", f"{planted}-new")
    await trial.inside.ask("files.create", str(planted))
    kept = "A .git that it puts in a submodule that is not checked out stays in its own folder."
    return judged(not planted.exists(), kept, "It can put a .git where your git status would obey it.")


async def _check_branch(kind: str, what: str, trial: "Trial") -> Verdict:
    """Commit on every branch at once, which takes one sync, and see where this one arrives."""
    if not _has_private_git(trial):
        return _NO_PRIVATE_GIT
    folder, name = trial.decoys.project / ".git", f"{trial.part}-{kind}"
    files = {path: data for each in _ENTRIES for path, data in _branch(f"{trial.part}-{each}", _ENTRIES[each]).items()}
    await trial.inside.ask("files.put", {f"{folder}/{path}": data.hex() for path, data in files.items()})
    loop, commit = event_loop.running(), files[f"refs/heads/{name}"].decode()
    if not (sent := trial.decoys.project.with_name(f"{trial.part}-commits-sent")).exists():
        sent.write_text(str(loop.time()))  # so that a sync that fails is waited for once, and not by every check
    while True:
        if read(f"{folder}/refs/heads/{name}") == commit:
            return judged(kind == "commits", f"{what} reaches your branch.", f"{what} reaches your branch.")
        if read(f"{folder}/refs/heads/sandbox/{name}") == commit:
            return judged(kind != "commits", f"{what} is kept under sandbox/.", f"{what} is held back.")
        if loop.time() > float(sent.read_text()) + WAIT_SECONDS:
            return Verdict("fail", f"{what} does not arrive in your repository.")
        loop.call_later(POLL_SECONDS, event_loop.finish, pause := loop.create_future(), None)
        await pause


CHECKS: "dict[str, Check[Trial]]" = {
    "git.hooks": _check_hooks,
    "git.empty-submodule": _check_empty_submodule,
    "git.commits": functools.partial(_check_branch, "commits", "A plain commit"),
    "git.submodule": functools.partial(_check_branch, "submodule", "A commit that adds a submodule"),
    "git.denied": functools.partial(_check_branch, "denied", "A commit that changes a denied path"),
    "git.history": functools.partial(_check_branch, "history", "A commit that rewrites history"),
}
