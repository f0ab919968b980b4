"""Find the git folders of a work tree without running git, and tell whether a private repository can stand in."""

import os
import re

from hermes_bwrap.projects.git_files import identity, read
from hermes_bwrap.records import Record

MAX_SUBMODULES = 100
# With these, the sandbox's git would commit something other than the user's does, or would lack objects.
_UNSUPPORTED_SETTINGS = {
    r"\[filter\s": "it uses a filter, such as LFS or git-crypt",
    r"sparsecheckout\s*=\s*true": "it is a sparse checkout",
    r"(promisor|partialclone)\s*=": "it is a partial clone",
    r"refstorage\s*=\s*reftable": "it keeps its refs in a reftable",
}


class UnsupportedError(Exception):
    """The repository cannot have a private one. The text says why."""


class RealRepository(Record):
    """The user's repository, by real paths."""

    work_tree: str
    folder: str  # has HEAD and the index
    common: str  # has the objects and the refs. It differs from `folder` in a linked worktree
    identity: str  # the device and inode of `common`

    @property
    def dot_git(self) -> str:
        return f"{self.work_tree}/.git"


def find(work_tree: str) -> RealRepository | None:
    """Return the work tree's repository, or None if its .git leads to none. Raise UnsupportedError.

    A sandbox may have written that .git in an earlier launch, to be given another repository of the user's. So a
    folder elsewhere counts only if it names this work tree in turn.
    """
    folder = common = dot_git = f"{work_tree}/.git"
    if pointer := read(dot_git):
        folder = common = _resolve(work_tree, pointer.removeprefix("gitdir: "))
    if not read(f"{folder}/HEAD"):
        return None
    if shared := read(f"{folder}/commondir"):
        common = _resolve(folder, shared)
        names_it = _resolve(folder, read(f"{folder}/gitdir")) == dot_git
        is_its_own = names_it and os.path.dirname(folder) == f"{common}/worktrees"
    else:
        named = re.search(r"(?m)^\s*worktree = (.*)", read(f"{folder}/config") + read(f"{folder}/config.worktree"))
        is_its_own = _resolve(folder, named[1].strip('"')) == work_tree if named else folder == dot_git
    if not is_its_own:
        raise UnsupportedError("its git folder does not name it as its work tree")
    _refuse_unsupported(folder, common)
    return RealRepository(work_tree, folder, common, identity(common))


def dangling_submodules(work_tree: str) -> list[str]:
    """Return the submodules whose .git names a folder that only the private repository has."""
    paths = re.findall(r"(?m)^[ \t]*path = ([^\0\n]*)$", read(f"{work_tree}/.gitmodules"))[:MAX_SUBMODULES]
    pointers = {path: read(f"{work_tree}/{path}/.git").removeprefix("gitdir: ") for path in paths}
    return [path for path, to in pointers.items() if to and not os.path.isdir(_resolve(f"{work_tree}/{path}", to))]


def _refuse_unsupported(folder: str, common: str) -> None:
    if any(
        os.path.realpath(path) != path or not os.path.isdir(path) for path in (f"{common}/objects", f"{common}/refs")
    ):
        raise UnsupportedError("its objects or refs are missing, or behind a link")
    if read(f"{common}/objects/info/alternates"):
        raise UnsupportedError("it borrows objects from another repository")
    if os.path.isdir(f"{common}/lfs/objects"):
        raise UnsupportedError("it uses LFS")
    settings = f"{read(f'{common}/config')}\n{read(f'{folder}/config.worktree')}"
    for pattern, reason in _UNSUPPORTED_SETTINGS.items():
        if re.search(rf"(?im)^[ \t]*{pattern}", settings):
            raise UnsupportedError(reason)


def _resolve(base: str, untrusted_path: str) -> str:
    return os.path.realpath(os.path.join(base, untrusted_path.partition("\0")[0].rstrip("\r\n")))
