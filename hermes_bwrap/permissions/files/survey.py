"""From a profile to the view of each of its sandboxes. They are worked out together, as each can drive the other."""

import functools
import os
import stat
from collections.abc import Callable
from pathlib import Path

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.files import covers, path_folders, search
from hermes_bwrap.permissions.files.paths import identify, shown
from hermes_bwrap.permissions.files.refusals import HostCode, real_path, refuse_forbidden
from hermes_bwrap.permissions.files.view import Access, Rule, View
from hermes_bwrap.profile import places
from hermes_bwrap.profile.model import Files, Profile, Role

MAX_MOUNTS = 1000  # bwrap reads the whole mount table for each, and takes 9000 arguments at most


def views(profile: Profile) -> dict[Role, View]:
    """It reads the file system and changes nothing."""
    denied, exchange = _denied(profile), exchange_folder(profile)
    _refuse_denying_in_homes(profile, denied)
    found = {role: _grants(files, exchange, denied) for role, files in _settings(profile).items()}
    # Each is asked once for both sandboxes, and only if there is a grant that needs it.
    host_code = functools.cache(lambda: HostCode(profile))
    finds, sockets = functools.cache(search.search), functools.cache(search.bound_sockets)
    for view in found.values():
        covers.hide_denied(view, denied)
        if view.granted(Access.READ, Access.WRITE):
            covers.hide_secrets(view)
            folders = [path for path in view.granted(Access.READ, Access.WRITE) if view.rules[path].is_folder]
            if writable := view.granted(Access.WRITE):
                path_folders.seal(view)
                host_code().refuse_writing(writable, view.writer_of)
            _cover_contents(view, folders, finds)
            covers.hide_channels(view, sockets())
        view.rules = {path: rule for path, rule in view.rules.items() if rule.access is not view.around(path)}
    mounted = sorted({path for view in found.values() for path in view.rules})
    for view in found.values():
        _pin(view, mounted)
    return found


def exchange_folder(profile: Profile) -> str | None:
    """Its real path, or None if it is turned off or denied."""
    setting = profile.app.exchange
    if setting is False:
        return None
    folder = _real(places.exchange(profile.name) if setting is True else setting)
    return folder if _denied(profile).isdisjoint(places.lineage(folder)) else None


def _settings(profile: Profile) -> dict[Role, Files]:
    return {"app": profile.app.files, "agent": profile.agent.files} if profile.agent else {"app": profile.app.files}


def _denied(profile: Profile) -> set[str]:
    """For both: one that could reach the file could pass it on, or move it out from under the other's mask."""
    return {_real(path) for files in _settings(profile).values() for path in files.deny}


def _refuse_denying_in_homes(profile: Profile, denied: set[str]) -> None:
    """A mask there would need a mount point in a folder that the sandbox can rearrange."""
    homes = {os.path.realpath(places.home(profile.name, role)): role for role in _settings(profile)} if denied else {}
    for path in sorted(denied):
        for home in homes.keys() & set(places.lineage(path)):
            raise LaunchError(
                f"{shown(path)} cannot be hidden, because it lies in the {homes[home]}'s own home.",
                "Move it out of that home and drop the deny rule.",
            )


def _real(path: Path) -> str:
    return str(real_path(path))


def _grants(files: Files, exchange: str | None, denied: set[str]) -> View:
    wanted = dict.fromkeys(map(_real, files.read), (Access.READ, "granted for reading"))
    wanted |= dict.fromkeys(map(_real, files.write), (Access.WRITE, "granted for writing"))
    wanted |= {exchange: (Access.WRITE, "the exchange folder")} if exchange else {}
    view = View()
    if wanted:
        refuse_forbidden(wanted)
    for path, (access, reason) in wanted.items():
        if denied.isdisjoint(places.lineage(path)):
            view.rules[path] = Rule(access, reason, _exchange(path) if path == exchange else file_or_folder(path))
        else:
            view.remarks.append(f"{shown(path)} stays hidden, because a deny rule covers it.")
    return view


def file_or_folder(path: str) -> os.stat_result:
    checked = identify(path)
    if checked is None:
        raise LaunchError(f"{shown(path)} cannot be granted: it does not exist.", "Create it, or drop the grant.")
    if not stat.S_ISDIR(checked.st_mode) and not stat.S_ISREG(checked.st_mode):
        raise LaunchError(
            f"{shown(path)} cannot be granted: it is a socket, a pipe or a device, which leads out of the sandbox.",
            "Grant only files and folders.",
        )
    return checked


def _exchange(path: str) -> os.stat_result | None:
    checked = identify(path)
    if checked and not stat.S_ISDIR(checked.st_mode):
        raise LaunchError(f"The exchange folder {shown(path)} is not a folder.", "Move it away, or set app.exchange.")
    return checked


def _cover_contents(view: View, folders: list[str], finds_in: Callable[[str], search.Finds]) -> None:
    for folder in sorted(folders):
        finds = finds_in(folder)
        covers.hide_locked(view, finds.locked)
        covers.hide_channels(view, finds.channels)
        for dot_git in finds.repositories:
            covers.seal_repository(view, dot_git)
        if view.writer_of(folder) and "/.git/" not in f"{folder}/" and f"{folder}/.git" not in finds.repositories:
            view.without_git.append(folder)
        if finds.cut_short:
            view.remarks.append(
                f"{shown(folder)} is too large to search in full, so a repository or socket deep in it may be missed."
            )


def _pin(view: View, mounted: list[str]) -> None:
    """A mount point cannot be renamed or removed, so each writable folder on the way to a mount is made one.

    That takes in the other sandbox's mounts, which are made while this one may already run.
    """
    for path in mounted:
        for step in places.lineage(path):
            if step not in view.rules and view.writer_of(step):
                view.rules[step] = Rule(Access.WRITE, "pinned, so that it cannot be moved away", identify(step))
    if len(view.rules) > MAX_MOUNTS:
        raise LaunchError(
            f"The file grants need {len(view.rules)} mounts, and {MAX_MOUNTS} is the most.",
            "Grant fewer or narrower folders, or clear them of repositories and sockets.",
        )
