"""Find which release an agent or an app is, from its files alone."""

import contextlib
import json
import os
import re
from pathlib import Path

from hermes_bwrap.agents.version import Version
from hermes_bwrap.profile import app_formats

_STAMP = "install-stamp.json"
_MAX_BYTES = 1 << 20
DESKTOP_PLACEHOLDER = "0.17.0"  # Desktop's package.json stayed at this number through the releases after it


def of_stamp(folder: Path) -> Version:
    with contextlib.suppress(ValueError, AttributeError, RecursionError):
        stamp = json.loads(app_formats.head(folder / _STAMP, _MAX_BYTES))
        return Version.checked(stamp.get("baseVersion"), stamp.get("commit"))
    return Version()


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
    """Return the commit of HEAD. git is not run, since the repository's settings can make it run commands."""
    head = _text(repository / "HEAD").strip()
    if not (name := head.partition("ref: ")[2]):
        return head
    packed = re.search(rf"^(\w+) {re.escape(name)}$", _text(repository / "packed-refs"), re.MULTILINE)
    return _text(repository / name).strip() or (packed[1] if packed else "")


def _text(file: Path) -> str:
    return os.fsdecode(app_formats.head(file, _MAX_BYTES))
