"""How a folder's state is written as a git tree, and what differs between two.

Git's own layout has no place for most modes, an empty folder or a name such as `.git`. So each path is one entry,
`XX/STATE:PATH`, whose blob is the file's content or the link's target. STATE is the mode in octal, or a word that says
why the path is left out. XX is a hash of the path, which keeps each subtree small. A folder whose new paths were
too many to list has one more entry, `FOLDER/.`, which stands for them.
"""

import os
import zlib
from collections.abc import Iterator

from . import git
from .protocol import quoted, unquoted

Entry = tuple[int | str, str]  # the state and the blob
ABSENT: Entry = (0, "")
MANY, THE_REST = "many", "."  # that entry's state and name


def entry_name(path: str, state: int | str) -> bytes:
    name = os.fsencode(quoted(path))
    return b"%02x/%s:%s" % (zlib.crc32(name) & 0xFF, b"%o" % state if isinstance(state, int) else state.encode(), name)


def read(tree: str) -> dict[str, Entry]:
    """Return a tree's entries by path. An empty name stands for an empty folder."""
    entries: dict[str, Entry] = {}
    for line in os.fsdecode(git.run("ls-tree", "-r", "-z", tree) if tree else b"").split("\0")[:-1]:
        details, _, name = line.partition("\t")
        state, _, path = name[3:].partition(":")
        entries[unquoted(path)] = (int(state, 8) if state.isdigit() else state, details.rpartition(" ")[2])
    return entries


def parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def differences(old: dict[str, Entry], new: dict[str, Entry]) -> Iterator[tuple[str, Entry, Entry]]:
    """Yield each path that differs, parents first. Nothing is known of what lies in a folder that either left out."""
    unlisted = {path[:-1] for path, (state, _) in old.items() if state == MANY}
    if unlisted:  # a path that is missing there may have existed, so an undo must not remove it
        old = old | {path: (MANY, "") for path in new.keys() - old.keys() if path[: path.rfind("/") + 1] in unlisted}
    unknown = {path for entries in (old, new) for path, (state, _) in entries.items() if isinstance(state, str)}
    for path in sorted({path for path, _ in old.items() ^ new.items()}):
        if unknown.isdisjoint(parents(path)):
            yield path, old.get(path, ABSENT), new.get(path, ABSENT)
