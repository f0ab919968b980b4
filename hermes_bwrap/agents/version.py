"""The version of an agent or an app."""

import re
from typing import NamedTuple

_NUMBER = re.compile(r"v?(\d{1,9}\.\d{1,9}\.\d{1,9})")
_COMMIT = re.compile(r"[0-9a-f]{40}")
_PLACEHOLDERS = ("0.0.0", "0" * 40)  # what a build gives that does not know


class Version(NamedTuple):
    """A release number and a commit. Both are checked, so they are safe to show. Either is empty if it is unknown."""

    number: str = ""
    commit: str = ""

    @classmethod
    def checked(cls, untrusted_number: object, untrusted_commit: object = "") -> "Version":
        number, commit = _NUMBER.match(str(untrusted_number)), _COMMIT.fullmatch(str(untrusted_commit))
        parts = (number[1] if number else "", commit[0] if commit else "")
        return cls(*("" if part in _PLACEHOLDERS else part for part in parts))

    def __str__(self) -> str:
        parts = (self.number and f"version {self.number}", self.commit and f"commit {self.commit[:9]}")
        return ", ".join(filter(None, parts)) or "version unknown"

    def differs_from(self, other: "Version") -> bool | None:
        """Return whether they differ, or None if the two have no part in common to compare."""
        pairs = [(ours, theirs) for ours, theirs in zip(self, other, strict=True) if ours and theirs]
        return any(ours != theirs for ours, theirs in pairs) if pairs else None

    def is_newer_than(self, other: "Version") -> bool:
        ours, theirs = ([int(part) for part in each.number.split(".") if part] for each in (self, other))
        return bool(theirs) and ours > theirs
