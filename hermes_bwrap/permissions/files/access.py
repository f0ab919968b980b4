"""Questions about what a sandbox can do with the host's files, answered from its survey."""

from collections.abc import Iterable
from pathlib import Path

from hermes_bwrap.permissions.files import path_folders
from hermes_bwrap.permissions.files.paths import follow
from hermes_bwrap.permissions.files.refusals import real_path
from hermes_bwrap.permissions.files.survey import exchange_folder
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.profile import values
from hermes_bwrap.profile.keys import ON_OFF, Key
from hermes_bwrap.text import escaped

STRICT = Key(
    "{role}.strict", values.switch, False, ON_OFF, "End if a hidden file is replaced, instead of hiding it again."
)


def remarks(grantee: Grantee) -> list[str]:
    """Return sentences that tell what the grants leave out."""
    view, exchange = grantee.view, exchange_folder(grantee.profile)
    return view.remarks + [
        f"{escaped(folder)} has no .git to keep read-only; read one that the sandbox makes before you run git there."
        for folder in view.without_git
        if folder != exchange
    ]


def path_notices(grantee: Grantee) -> list[str]:
    """Return sentences that tell what PATH keeps read-only. Unlike the remarks, every start prints them."""
    return [path_folders.notice(part, entry) for part, entry in grantee.view.on_path.items()]


def sees(grantee: Grantee, path: Path) -> bool:
    """Return whether this path is granted and not hidden."""
    return grantee.view.shows(follow(path.absolute()).real)


def can_write(grantee: Grantee, path: Path) -> bool:
    return bool(grantee.view.writer_of(follow(path.absolute()).real))


def writability(grantee: Grantee, paths: Iterable[Path]) -> dict[Path, bool]:
    """Return the real path of each that it sees, with whether it can write there."""
    view = grantee.view
    seen = (real_path(path) for path in paths if view.shows(follow(path.absolute()).real))
    return {path: bool(view.writer_of(str(path))) for path in seen}
