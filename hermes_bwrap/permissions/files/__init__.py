"""Files: paths to read, to write and to hide. The exchange folder is mounted here too, under the same rules."""

import contextlib
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from hermes_bwrap.permissions.base import Enclosure, Holder, Host, Permission
from hermes_bwrap.permissions.files import guarding, path_folders, survey
from hermes_bwrap.permissions.files.paths import follow, shown
from hermes_bwrap.permissions.files.refusals import real_path
from hermes_bwrap.permissions.files.view import View
from hermes_bwrap.profile.model import Profile, Role
from hermes_bwrap.sandbox.plan import Piece

__all__ = ["PERMISSION", "access", "can_write", "path_notices", "real_path", "remarks", "sees", "surveyed"]

# By a launch's socket folder. One survey serves all of a launch, since it was made before anything untrusted ran.
_surveys: dict[Path, dict[Role, View]] = {}


# The survey of a check, which the launch that follows at once need not repeat.
_checked: list[tuple[Profile, float, dict[Role, View]]] = []
_FRESH_SECONDS = 0.2


@contextlib.contextmanager
def surveyed(profile: Profile, sockets: Path) -> Iterator[None]:
    """Meanwhile one survey answers all questions about holders with this socket folder."""
    _surveys[sockets] = views = survey.views(profile)
    _checked[:] = [(profile, time.monotonic(), views)]
    try:
        yield
    finally:
        del _surveys[sockets]


def _fresh_views(profile: Profile) -> dict[Role, View]:
    while _checked:
        whose, made, views = _checked.pop()
        is_whole = all(rule.checked for view in views.values() for rule in view.rules.values())  # the exchange folder
        if whose is profile and is_whole and time.monotonic() - made < _FRESH_SECONDS:
            return views
    return survey.views(profile)


def _view(holder: Holder) -> View:
    return (_surveys.get(holder.sockets) or survey.views(holder.profile)).get(holder.role, View())


def remarks(holder: Holder) -> list[str]:
    """Sentences that tell what the grants leave out."""
    view, exchange = _view(holder), survey.exchange_folder(holder.profile)
    return view.remarks + [
        f"{shown(folder)} has no .git to keep read-only; read one that the sandbox makes before you run git there."
        for folder in view.without_git
        if folder != exchange
    ]


def path_notices(holder: Holder) -> list[str]:
    """Sentences that tell what PATH keeps read-only. Unlike the remarks, every start says them."""
    return [path_folders.notice(part, entry) for part, entry in _view(holder).on_path.items()]


def sees(holder: Holder, path: Path) -> bool:
    """Whether this path is granted and not hidden."""
    return _view(holder).shows(follow(path.absolute()).real)


def can_write(holder: Holder, path: Path) -> bool:
    return bool(_view(holder).writer_of(follow(path.absolute()).real))


def access(holder: Holder, paths: Iterable[Path]) -> dict[Path, bool]:
    """Return the real path of each that it sees, with whether it can write there. One survey serves them all."""
    view = _view(holder)
    seen = (real_path(path) for path in paths if view.shows(follow(path.absolute()).real))
    return {path: bool(view.writer_of(str(path))) for path in seen}


def piece(holder: Holder) -> Piece:
    return Piece(_view(holder).mounts())


def provide(holder: Holder, host: Host) -> None:
    if holder.sockets not in _surveys:
        _surveys[holder.sockets] = views = _with_path_folders(holder.profile, host)
        host.stack.callback(_surveys.pop, holder.sockets)
        without_git = {folder for view in views.values() for folder in view.without_git}
        host.stack.callback(guarding.report_new_repositories, without_git, host)


def _with_path_folders(profile: Profile, host: Host) -> dict[Role, View]:
    """Return the survey, once each part that PATH keeps read-only exists and the user has been told of it."""
    views = _fresh_views(profile)
    parts = {part: entry for view in views.values() for part, entry in view.on_path.items()}
    for part, entry in parts.items():
        host.stack.enter_context(path_folders.held(part))
        host.say(path_folders.notice(part, entry))
    if all(view.rules[part].checked for view in views.values() for part in view.on_path if part in view.rules):
        return views
    return survey.views(profile)


def attend(holder: Holder, host: Host, sandbox: Enclosure) -> None:
    guarding.guard(_surveys[holder.sockets][holder.role], host, sandbox)


PERMISSION = Permission(piece, provide, attend)
