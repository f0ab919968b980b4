"""Tell the repositories that a sandbox made from the user's. When in doubt, one is the user's.

Git copies its template into each new repository, and a sandbox sees a marked one. To forge the mark takes write access
to that .git, which already allows planting a hook.
"""

import contextlib
import os
import re

from hermes_bwrap.permissions.files import scan
from hermes_bwrap.permissions.files.view import Access, FileView
from hermes_bwrap.profile.directories import ancestors
from hermes_bwrap.projects.git_files import BoundedReader, read
from hermes_bwrap.sandbox.base import GIT_EMAIL
from hermes_bwrap.sandbox.plan import Mount, Text

TEMPLATE = "/usr/share/git-core/templates/description"
MARK = "Made in a hermes-bwrap sandbox, which can change it. Delete this file to have it kept read-only.\n"


def marking(view: FileView) -> tuple[Mount, ...]:
    """Return the mount that marks each new repository, if git has its template in the usual place."""
    can_mark = os.path.isfile(TEMPLATE) and os.path.realpath(TEMPLATE) == TEMPLATE
    if not can_mark or view.access(TEMPLATE) is Access.NONE:
        return ()
    return (Text(TEMPLATE, "it marks the repositories that the sandbox makes", MARK),)


def is_own(dot_git: str, reader: BoundedReader) -> bool:
    """Return whether a sandbox made this .git, and nobody else has moved a HEAD in it."""
    folders = list(scan.git_folders(dot_git))
    common = folders[-1].real
    if any(folder.links for folder in folders):
        return False
    if not os.path.lexists(common):
        return len(folders) == 2 and _is_in_a_private_git(common)
    with contextlib.suppress(OSError):
        return read(f"{common}/description", len(MARK) + 1) == MARK and _has_one_author(common, reader)
    return False


def _is_in_a_private_git(missing: str) -> bool:
    """Return whether this is where a private .git keeps a worktree or a submodule."""
    steps = map(os.path.split, ancestors(missing))
    is_under_a_mount = (name in ("worktrees", "modules") and os.path.isfile(f"{top}/HEAD") for top, name in steps)
    return missing.startswith("/sandbox/git/") or any(is_under_a_mount)


def _has_one_author(common: str, reader: BoundedReader) -> bool:
    """Return whether the reflog of each HEAD is whole, and all by the made-up identity. Raise OSError."""
    if os.path.lexists(f"{common}/reftable"):  # it has the reflogs in another form
        return False
    reader.spend()
    log = reader.read(f"{common}/logs/HEAD")  # there is none before the first commit
    if log is not None and not _is_by_the_sandbox(log):
        return False
    with contextlib.suppress(FileNotFoundError), os.scandir(f"{common}/worktrees") as worktrees:
        return all(_is_by_the_sandbox(reader.read(f"{each.path}/logs/HEAD") or b"") for each in worktrees)
    return True


def _is_by_the_sandbox(untrusted_log: bytes) -> bool:
    """Return whether a reflog is whole, and all by the made-up identity.

    The first entry starts from no commit, unless `git gc` has dropped old entries, which could be the user's.
    """
    other = re.search(rf"(?m)^(?!\Z|[0-9a-f]+ [0-9a-f]+ [^<\n]*<{re.escape(GIT_EMAIL)}>)".encode(), untrusted_log)
    return untrusted_log.startswith(b"0" * 40) and not other
