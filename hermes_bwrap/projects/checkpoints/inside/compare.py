"""Report what differs between two trees."""

import os
import stat
from collections.abc import Callable

from . import git, marks, trees
from .protocol import tell
from .trees import ABSENT, Entry

_PIECE = 1000  # characters of a diff in one line of the answer


def main(top: bytes, old: str, new: str, with_diff: bool, only: bytes) -> None:
    """Report the paths that are left out, and each change.

    With `only`, the changes of that whole path alone are reported, since each diff starts git.
    """
    before, now = trees.read(old), trees.read(new)
    for path, (state, _) in sorted(now.items()):
        if isinstance(state, str):
            tell("left out", path, state)
    with git.blobs() as read:
        for path, was, become in trees.differences(before, now):
            if "denied" not in (was[0], become[0]) and only in (b"", top + b"/" + os.fsencode(path)):
                tell("change", path, _state(was), _state(become), _mark(os.fsdecode(top), path, was, become, read))
                text = _diff(was, become) if with_diff else ""
                for start in range(0, len(text), _PIECE):
                    tell("diff", text[start : start + _PIECE])


def _state(entry: Entry) -> str:
    return entry[0] if isinstance(entry[0], str) else f"{entry[0]:o}"


def _mark(top: str, path: str, was: Entry, become: Entry, read: Callable[[str], bytes]) -> str:
    mode, blob = become
    if mode == "repository":
        return marks.REPOSITORY
    if isinstance(mode, str):
        hides_files = mode in ("unreadable", "deep", trees.MANY) or (
            mode == "rebuilt" and isinstance(was[0], int) and was[0]
        )
        return marks.by_name(path) or (marks.UNSEEN if hides_files or path.endswith("package.json") else "")
    if not mode or stat.S_ISDIR(mode):
        return marks.UNSEEN if mode and was[0] in ("unreadable", "rebuilt") else ""
    if stat.S_ISLNK(mode) and (mark := marks.of_link(top, path, os.fsdecode(read(blob)))):
        return mark
    if os.path.basename(path) == "package.json":
        return marks.by_name(path) or marks.of_package(read(was[1]) if was != ABSENT else b"", read(blob))
    return marks.by_name(path)


def _diff(was: Entry, become: Entry) -> str:
    """Return git's hunks, without the header, which would name the blobs."""
    if isinstance(was[0], str) or isinstance(become[0], str):
        return ""
    old, new = (blob or git.EMPTY_BLOB for _, blob in (was, become))
    text = git.run("diff", old, new) if old != new else b""
    _, found, hunks = text.partition(b"\n@@")
    return os.fsdecode(b"@@" + hunks) if found else "Binary content differs.\n" if text else ""
