"""What differs in a folder between two checkpoints, read from the answer of `inside/compare.py`."""

import re
import stat
from typing import NamedTuple

LEFT_OUT = {
    "denied": "denied",
    "repository": "a repository's own files",
    "rebuilt": "can be rebuilt",
    "large": "too large",
    "special": "a socket, a pipe or a device",
    "mounted": "a mount point",
    "unreadable": "cannot be read",
    "deep": "its path is too long",
    "many": "too many new files",
}


class Change(NamedTuple):
    """One path that differs. A sandbox chose the path and the diff."""

    path: str  # relative to the folder
    before: int | str  # a mode, 0 if it is absent, or why it is left out
    after: int | str
    mark: str = ""  # why the user's computer may run it unasked
    diff: str = ""

    @property
    def kind(self) -> str:
        return "added" if not self.before else "changed" if self.after else "deleted"

    @property
    def left_out(self) -> str:
        """Why `undo` does not touch it, if it does not."""
        return next((state for state in (self.after, self.before) if isinstance(state, str)), "")

    @property
    def type(self) -> str:
        mode = next((state for state in (self.after, self.before) if state and isinstance(state, int)), 0)
        return {stat.S_IFDIR: "folder", stat.S_IFLNK: "link", stat.S_IFREG: "file"}.get(stat.S_IFMT(mode), "unknown")


class Comparison(NamedTuple):
    """A folder's changes, and the paths that are left out of its later state, each with the reason."""

    changes: list[Change]
    left_out: dict[str, str]


def parse(untrusted_lines: list[list[str]]) -> Comparison:
    found: list[tuple[Change, list[str]]] = []
    left_out = {}
    for line in untrusted_lines:
        match line:
            case ["left out", path, reason]:
                left_out[path] = str(_state(reason))
            case ["change", path, before, after, mark]:
                found.append((Change(path, _state(before), _state(after), mark), []))
            case ["diff", piece] if found:
                found[-1][1].append(piece)
    return Comparison([change._replace(diff="".join(pieces)) for change, pieces in found], left_out)


def _state(untrusted_text: str) -> int | str:
    if re.fullmatch("[0-7]{1,6}", untrusted_text):
        return int(untrusted_text, 8)
    return LEFT_OUT.get(untrusted_text, "unknown")
