"""What one sandbox sees of the host's files: rules by real path, of which the deepest decides."""

import enum
import os
import stat
from pathlib import Path
from typing import NamedTuple

from hermes_bwrap.profile.places import lineage
from hermes_bwrap.records import Record
from hermes_bwrap.sandbox.plan import Hidden, Mount, Scratch, Writable, in_place

VAR_TMP_MEGABYTES = 256


class Access(enum.Enum):
    NONE = enum.auto()
    READ = enum.auto()
    WRITE = enum.auto()


class Rule(Record):
    access: Access
    reason: str
    checked: os.stat_result | None  # None for a folder that is yet to be made
    may_go: bool = False  # the host may delete it, so long as nothing takes its place

    @property
    def is_folder(self) -> bool:
        return self.checked is None or stat.S_ISDIR(self.checked.st_mode)


class Guard(NamedTuple):
    """A path whose coming or going could uncover something."""

    steps: tuple[str, ...]  # from the outermost mount that shows the path, down to the path
    covered: bool  # false for a path that does not exist
    may_go: bool


class View:
    def __init__(self) -> None:
        self.rules: dict[str, Rule] = {}
        self.absent: list[str] = []  # would be covered, but a mask would create them on the host
        self.without_git: list[str] = []  # writable folders that are no repository
        self.on_path: dict[str, str] = {}  # read-only parts of writable grants, each with the PATH entry that needs it
        self.remarks: list[str] = []

    def ruler(self, path: str) -> str | None:
        """The path whose rule decides about this one."""
        return next((step for step in lineage(path) if step in self.rules), None)

    def access(self, path: str) -> Access | None:
        ruler = self.ruler(path)
        return self.rules[ruler].access if ruler else None

    def around(self, path: str) -> Access | None:
        """What would hold for this path without a rule of its own."""
        return self.access(os.path.dirname(path)) if path != "/" else None

    def shows(self, path: str) -> bool:
        return self.access(path) in (Access.READ, Access.WRITE)

    def writer_of(self, path: str) -> str | None:
        return self.ruler(path) if self.access(path) is Access.WRITE else None

    def granted(self, *kinds: Access) -> list[str]:
        return [path for path, rule in self.rules.items() if rule.access in kinds]

    def mounts(self) -> tuple[Mount, ...]:
        mounts = [_mount(path, rule) for path, rule in self.rules.items()]
        if any(path.startswith("/var/tmp/") for path in self.rules):  # otherwise it is a link to /tmp inside
            mounts.append(Scratch("/var/tmp", "temporary files", VAR_TMP_MEGABYTES))
        return tuple(mounts)


def _mount(path: str, rule: Rule) -> Mount:
    match rule.access:
        case Access.WRITE:
            return Writable(path, rule.reason, Path(path))
        case Access.READ:
            return in_place(path, rule.reason)
        case Access.NONE:
            return Hidden(path, rule.reason, rule.is_folder)
