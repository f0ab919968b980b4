"""What one sandbox sees of the host's files: rules by real path, of which the deepest decides."""

import enum
import os
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hermes_bwrap.permissions.files.scan import ScanResult
from hermes_bwrap.profile.directories import ancestors
from hermes_bwrap.profile.model import Role
from hermes_bwrap.records import Record
from hermes_bwrap.sandbox.plan import Hidden, Mount, Scratch, Writable, in_place

VAR_TMP_MEGABYTES = 256


class Access(enum.Enum):
    """What a sandbox may do with a path."""

    NONE = enum.auto()
    READ = enum.auto()
    WRITE = enum.auto()


class Rule(Record):
    """The access to one path, the reason for it, and the file that was there at the survey."""

    access: Access
    reason: str
    checked: os.stat_result | None  # None for a folder that is yet to be made
    may_go: bool = False  # the host may delete it, so long as nothing takes its place

    @property
    def is_folder(self) -> bool:
        return self.checked is None or stat.S_ISDIR(self.checked.st_mode)


class WatchedPath(NamedTuple):
    """A path whose creation, move or deletion could expose something that a mask protects."""

    steps: tuple[str, ...]  # from the outermost mount that shows the path, down to the path
    covered: bool  # false for a path that does not exist
    may_go: bool
    can_be_hidden_again: bool = False  # whatever takes its name gets a new mask
    must_return: bool = False  # a read-only file: while it is missing, the sandbox could make it


class FileView:
    """One sandbox's rules by real path, and the survey's other findings about them."""

    def __init__(self) -> None:
        self.rules: dict[str, Rule] = {}
        self.absent: list[str] = []  # would be masked, but a mask would create them on the host
        self.to_hide: set[str] = set()  # those of them that would be hidden, and not just read-only
        self.stale_sockets: set[str] = set()  # each gets a mask if the host binds it again
        self.without_git: list[str] = []  # writable folders that are no repository
        self.on_path: dict[str, str] = {}  # read-only parts of writable grants, each with the PATH entry that needs it
        self.empty_submodules: dict[str, str] = {}  # read-only folders, perhaps yet to be made, each with its work tree
        self.remarks: list[str] = []
        self.warnings: list[str] = []  # those of the remarks that every start shows
        self.scans: dict[str, tuple[str, ScanResult]] = {}  # by folder, each with that folder's identity
        self.own_repositories: set[str] = set()  # those that a sandbox made, and that stay writable
        self.was_writable: set[str] = set()  # read-only paths that a sandbox of the running launch could write before
        self.derived: dict[object, Any] = {}  # what other permissions work out from the survey, so that they do so once

    def warn(self, remark: str) -> None:
        self.remarks.append(remark)
        self.warnings.append(remark)

    def drop_redundant_rules(self) -> None:
        """Drop each rule that gives what would hold without it."""
        self.rules = {path: rule for path, rule in self.rules.items() if rule.access is not self.around(path)}

    def deciding_path(self, path: str) -> str | None:
        """Return the path whose rule applies to this one."""
        return next((step for step in ancestors(path) if step in self.rules), None)

    def access(self, path: str) -> Access | None:
        step = self.deciding_path(path)
        return self.rules[step].access if step else None

    def around(self, path: str) -> Access | None:
        """Return the access that this path would have without a rule of its own."""
        return self.access(os.path.dirname(path)) if path != "/" else None

    def shows(self, path: str) -> bool:
        return self.access(path) in (Access.READ, Access.WRITE)

    def writer_of(self, path: str) -> str | None:
        """Return the path of the rule that makes this one writable, or None if it is not."""
        return self.deciding_path(path) if self.access(path) is Access.WRITE else None

    def granted(self, *kinds: Access) -> list[str]:
        return [path for path, rule in self.rules.items() if rule.access in kinds]

    def mounts(self) -> tuple[Mount, ...]:
        mounts = [_mount(path, rule) for path, rule in self.rules.items()]
        if any(path.startswith("/var/tmp/") for path in self.rules):  # otherwise it is a link to /tmp inside
            mounts.append(Scratch("/var/tmp", "temporary files", VAR_TMP_MEGABYTES))
        return tuple(mounts)


# What each of a profile's sandboxes sees. A launch takes one before anything untrusted runs, and plans from it.
Survey = Mapping[Role, FileView]


def _mount(path: str, rule: Rule) -> Mount:
    match rule.access:
        case Access.WRITE:
            return Writable(path, rule.reason, Path(path))
        case Access.READ:
            return in_place(path, rule.reason)
        case Access.NONE:
            return Hidden(path, rule.reason, rule.is_folder)
