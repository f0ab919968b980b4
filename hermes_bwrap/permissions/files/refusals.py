"""Refuse a grant that would undo the sandbox. All of it goes by real paths."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.files import reserved_paths
from hermes_bwrap.permissions.files.paths import follow, inside
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.directories import ancestors
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.text import escaped

_NARROWER = "Name a narrower or another folder, or copy what is needed into one."


def real_path(path: Path) -> Path:
    """Return where a granted or denied path leads. Raise if a sandbox could have made a link on the way."""
    real, links = follow(path.absolute())
    for link in links:
        if _could_be_planted(link):
            raise LaunchError(
                f"{escaped(path)} leads to {escaped(real)} through the link {escaped(link)}, "
                "which a sandbox could have made.",
                "If you made the link, name the real path; otherwise remove the link.",
            )
    return Path(real)


def _could_be_planted(link: str) -> bool:
    """Return whether any sandbox could have made the link.

    Today's grants cannot tell: it may stem from another profile, from `exec`, or from a grant since revoked.
    """
    folder = os.path.dirname(link)
    try:
        if os.lstat(link).st_uid != os.geteuid() and not os.access(folder, os.W_OK):
            return os.lstat(folder).st_uid == os.geteuid()
    except OSError:
        return True
    never_writable = (*reserved_paths.homes(), *reserved_paths.base_folders(), "/etc", "/usr", "/var/lib")
    return not any(inside(follow(place).real, folder) for place in never_writable)


def refuse_forbidden(grants: Iterable[str]) -> None:
    """Raise if a grant holds a forbidden place, or lies in one."""
    wide, forbidden = _by_real_path(reserved_paths.too_wide()), _by_real_path(reserved_paths.forbidden())
    held = _by_ancestor(wide | forbidden)
    for path in grants:
        if path in held:
            place = held[path]
            raise _undoes(path, place, wide.get(place) or forbidden[place])
        for place in ancestors(path):
            if os.path.basename(place).startswith(directories.LAUNCH_PREFIX):
                raise _undoes(path, place, "a running launch's sockets")
            if place in forbidden and place not in wide and not _is_on_a_removable_drive(path, place):
                raise _undoes(path, place, forbidden[place])


def _is_on_a_removable_drive(path: str, place: str) -> bool:
    return place == "/run" and path.startswith(f"{reserved_paths.REMOVABLE_DRIVES}/")


def _undoes(path: str, place: str, what: str) -> LaunchError:
    return LaunchError(f"{escaped(path)} cannot be granted: it {_relation(path, place)} {what}.", _NARROWER)


class HostCode:
    """What the host runs, with every link on the way to it."""

    def __init__(self, profile: Profile) -> None:
        self._places: dict[str, str] = {}
        for path, what in reserved_paths.run_by_the_host(profile).items():
            real, links = follow(path)
            self._places |= dict.fromkeys((*links, real), what)
        for path in reserved_paths.secrets():  # a changed link would move the mask off the secret
            self._places = dict.fromkeys(follow(path).links, "a link to secrets") | self._places
        self._above_home = set(ancestors(follow(Path.home()).real))
        self._base_folders = _by_real_path(
            dict.fromkeys(reserved_paths.base_folders(), "where every program keeps files")
        )

    def refuse_writing(self, grants: Iterable[str], writer_of: Callable[[str], str | None]) -> None:
        """Raise if the grants let the host's code be changed. `writer_of` returns a path's writable grant, if any."""
        held = _by_ancestor(self._base_folders)
        for path in grants:
            if path in held:
                raise _runs(path, held[path], self._base_folders[held[path]], _NARROWER)
            for place in ancestors(path):
                # With the home itself on PATH, its folders still are not.
                if place in self._places and place not in self._above_home:
                    raise _runs(path, place, self._places[place], "Grant it for reading, or work on a copy.")
        for place, what in self._places.items():
            if grant := writer_of(place):
                can_be_kept = os.path.exists(place) and not os.path.islink(place)
                fix = f"Name a narrower folder, or also grant {escaped(place)} for reading, which keeps it read-only."
                raise _runs(grant, place, what, fix if can_be_kept else _NARROWER)


def _runs(path: str, place: str, what: str, fix: str) -> LaunchError:
    relation = "is" if path == place else f"{_relation(path, place)} which is"
    return LaunchError(f"{escaped(path)} cannot be granted for writing: it {relation} {what}.", fix)


def _relation(path: str, place: str) -> str:
    return "is" if path == place else f"{'lies in' if inside(path, place) else 'holds'} {escaped(place)},"


def _by_real_path(table: dict[str, str]) -> dict[str, str]:
    return {follow(path).real: what for path, what in table.items()}


def _by_ancestor(places: Iterable[str]) -> dict[str, str]:
    """Return a table from each folder to a place that it is or holds."""
    return {folder: place for place in places for folder in ancestors(place)} | {place: place for place in places}
