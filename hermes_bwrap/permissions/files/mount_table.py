"""A sandbox's mounts by target, and what has to be done to turn one such table into another. It does no I/O."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from hermes_bwrap.permissions.files.paths import inside
from hermes_bwrap.permissions.files.view import Access, FileView
from hermes_bwrap.profile.directories import ancestors
from hermes_bwrap.sandbox.plan import Hidden, Mount, Plan, ReadOnly, Scratch, Writable

_ORDER = (Access.NONE, Access.READ, Access.WRITE)


class Entry(NamedTuple):
    """A mount, and the file that a grant's survey found at its source."""

    mount: Mount
    checked: os.stat_result | None = None

    @property
    def source(self) -> Path | None:
        return self.mount.source if isinstance(self.mount, ReadOnly | Writable) else None

    @property
    def access(self) -> Access:
        """What it gives of the host's files."""
        return Access.WRITE if isinstance(self.mount, Writable) else Access.READ if self.source else Access.NONE

    def equals(self, other: "Entry | None") -> bool:
        if other is None or (type(self.mount), self.source) != (type(other.mount), other.source):
            return False
        return not (self.checked and other.checked) or os.path.samestat(self.checked, other.checked)


Table = Mapping[str, Entry]


class Changes(NamedTuple):
    """The steps from one table to another."""

    covered: list[str]  # each gets a new tree of mounts over it
    detached: list[str]
    narrowed: dict[str, Access]  # the paths that give less, with what they gave
    result: dict[str, Entry]  # the wanted table, and what stands in for the mounts that cannot be taken away


def table_of(plan: Plan, view: FileView) -> dict[str, Entry]:
    own = {mount for mount in view.mounts() if isinstance(mount, ReadOnly | Writable)}
    return {
        mount.target: Entry(mount, view.rules[mount.target].checked if mount in own else None) for mount in plan.mounts
    }


def above(table: Table, path: str) -> Entry | None:
    """Return the entry of the mount in which this path lies, or None for the sandbox's root."""
    return next((table[step] for step in ancestors(os.path.dirname(path)) if step in table), None)


def access(table: Table, path: str) -> Access:
    entry = table.get(path) or above(table, path)
    return entry.access if entry else Access.NONE


def changes(current: Table, wanted: Table, can_detach: Callable[[str], bool]) -> Changes:
    """Return the steps. A mount with others in it is never detached but covered, since that would lift their masks."""
    wanted = {**wanted, **{target: entry for target, entry in current.items() if isinstance(entry.mount, Scratch)}}
    found = Changes([], [], {}, dict(wanted))
    targets = sorted({*current, *wanted})  # so a folder comes before what lies in it
    folders = {step for target in targets for step in ancestors(os.path.dirname(target))}
    for target in targets:
        old, new = current.get(target), wanted.get(target)
        if any(inside(target, root) for root in found.covered):
            continue
        if new is None:
            new = _as_without(found.result, target)
            if not new.equals(old) and target not in folders and can_detach(target):
                found.detached.append(target)
                continue
            found.result[target] = new
        # A mask holds the mount points of what lies in it.
        if not new.equals(old) or (isinstance(new.mount, Hidden) and _in(current, target) != _in(wanted, target)):
            found.covered.append(target)
    for target in targets:
        before, after = access(current, target), access(wanted, target)
        is_part = any(inside(target, path) and access(wanted, path) is after for path in found.narrowed)
        if _ORDER.index(after) < _ORDER.index(before) and not is_part:
            found.narrowed[target] = before
    return found


def _as_without(table: Table, target: str) -> Entry:
    """Return a mount that shows what would be seen at the target without one. A mask's kind is left to its place."""
    match above(table, target):
        case Entry(ReadOnly() | Writable() as parent):
            return Entry(type(parent)(target, "", parent.source / os.path.relpath(target, parent.target)))
    return Entry(Hidden(target, "revoked", True))


def _in(table: Table, folder: str) -> set[str]:
    return {target for target in table if target.startswith(f"{folder}/")}
