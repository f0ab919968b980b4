"""Which release an agent or an app is, from its files alone."""

import contextlib
import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from hermes_bwrap.agent.installation import Installation
from hermes_bwrap.profile import bundles

_STAMP = "install-stamp.json"
_MAX_BYTES = 1 << 20
_NUMBER = re.compile(r"v?(\d{1,9}\.\d{1,9}\.\d{1,9})")
_COMMIT = re.compile(r"[0-9a-f]{40}")
# Desktop's package.json stayed at this number through the releases after it, and newer sources give zeros.
_PLACEHOLDERS = ("0.0.0", "0" * 40)
DESKTOP_PLACEHOLDER = "0.17.0"


class Version(NamedTuple):
    """Both parts are checked, so they can be shown. Either is empty where it is not known."""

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
        """None where the two have no part in common to compare."""
        pairs = [(ours, theirs) for ours, theirs in zip(self, other, strict=True) if ours and theirs]
        return any(ours != theirs for ours, theirs in pairs) if pairs else None

    def is_newer_than(self, other: "Version") -> bool:
        ours, theirs = ([int(part) for part in each.number.split(".") if part] for each in (self, other))
        return bool(theirs) and ours > theirs


def of_stamp(folder: Path) -> Version:
    with contextlib.suppress(ValueError, AttributeError, RecursionError):
        stamp = json.loads(bundles.head(folder / _STAMP, _MAX_BYTES))
        return Version.checked(stamp.get("baseVersion"), stamp.get("commit"))
    return Version()


def code_folder(agent: Installation) -> Path | None:
    """Return the checkout, or the folder of packages, that holds the agent's code."""
    package = agent.built("__init__.py") or next(agent.program.parents[1].glob("lib/*/*-packages/hermes_cli/*"), None)
    return package.parents[1] if package else None


def of_agent(agent: Installation) -> Version:
    return of_code(code_folder(agent))


def of_code(folder: Path | None) -> Version:
    if folder is None:
        return Version()
    stamped = of_stamp(folder)
    written = re.search(r"^__version__ = ['\"](.*)", _text(folder / "hermes_cli/__init__.py"), re.MULTILINE)
    return Version.checked(written[1] if written else stamped.number, _head_commit(folder / ".git") or stamped.commit)


def database_schema(folder: Path | None) -> int | None:
    """Return the version of the chats' database that this code writes."""
    for file in sorted(folder.glob("hermes_state*.py")) if folder else ():
        if found := re.search(r"^SCHEMA_VERSION\b[^=\n]*= *(\d{1,9})", _text(file), re.MULTILINE):
            return int(found[1])
    return None


def _head_commit(repository: Path) -> str:
    """git is not run, since it obeys the repository."""
    head = _text(repository / "HEAD").strip()
    if not (name := head.partition("ref: ")[2]):
        return head
    packed = re.search(rf"^(\w+) {re.escape(name)}$", _text(repository / "packed-refs"), re.MULTILINE)
    return _text(repository / name).strip() or (packed[1] if packed else "")


def _text(file: Path) -> str:
    return os.fsdecode(bundles.head(file, _MAX_BYTES))
