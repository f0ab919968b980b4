"""Work out which files each of a profile's sandboxes sees. They are surveyed together, as each can drive the other."""

import functools
import os
import stat
from collections.abc import Callable
from pathlib import Path

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.files import masks, path_folders, repositories, scan
from hermes_bwrap.permissions.files.paths import identify
from hermes_bwrap.permissions.files.refusals import HostCode, real_path, refuse_forbidden
from hermes_bwrap.permissions.files.view import Access, FileView, Rule, Survey
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.model import Files, Profile, Role
from hermes_bwrap.projects import git_files
from hermes_bwrap.text import escaped

MAX_MOUNTS = 1000  # bwrap reads the whole mount table for each, and takes 9000 arguments at most


def take_survey(profile: Profile, earlier: Survey | None = None) -> Survey:
    """Return what each sandbox is to see, or refuse the grants. It reads the file system and changes nothing.

    `earlier` is that of the running launch. A grant that it had is not searched again: what a sandbox has made there
    since would be taken from it, and could make every revoke fail.
    """
    denied, exchange = denied_paths(profile), exchange_folder(profile)
    _refuse_denying_in_homes(profile, denied)
    projects = project_folders(profile)
    found = {role: _grants(files, projects, exchange, denied) for role, files in _settings(profile).items()}
    tops = {path for view in found.values() for path in view.rules}
    # Each is asked once for both sandboxes, and only if there is a grant that needs it.
    host_code = functools.cache(lambda: HostCode(profile))
    scanned, sockets = functools.cache(scan.scan), functools.cache(scan.bound_sockets)
    for role, view in found.items():
        masks.hide_denied(view, denied)
        if view.granted(Access.READ, Access.WRITE):
            masks.hide_secrets(view)
            folders = [path for path in view.granted(Access.READ, Access.WRITE) if view.rules[path].is_folder]
            if writable := view.granted(Access.WRITE):
                path_folders.seal(view)
                host_code().refuse_writing(writable, view.writer_of)
            _search(view, folders, scanned, earlier[role] if earlier else FileView())
            repositories.protect_all(view, _mask_contents(view, folders), tops, exchange, projects)
            masks.hide_channels(view, sockets())
        view.drop_redundant_rules()
        for old in (earlier or {}).values():
            view.was_writable.update(old.was_writable, filter(old.writer_of, view.granted(Access.READ)))
    mounted = sorted({path for view in found.values() for path in view.rules})
    for view in found.values():
        _pin(view, mounted)
    return found


def exchange_folder(profile: Profile) -> str | None:
    """Return the exchange folder's real path, or None if it is turned off or denied."""
    setting = profile.app.exchange
    if setting is False:
        return None
    folder = _real(directories.exchange(profile.name) if setting is True else setting)
    return folder if denied_paths(profile).isdisjoint(directories.ancestors(folder)) else None


def project_folders(profile: Profile) -> list[str]:
    """Return the real path of each project that is not denied, once."""
    folders, denied = dict.fromkeys(map(_real, profile.projects.paths)), denied_paths(profile)
    for folder in filter(os.path.isfile, folders):
        raise LaunchError(f"{escaped(folder)} is a file, and a project is a folder.", "Grant it with --rw instead.")
    return [folder for folder in folders if denied.isdisjoint(directories.ancestors(folder))]


def _settings(profile: Profile) -> dict[Role, Files]:
    return {"app": profile.app.files, "agent": profile.agent.files} if profile.agent else {"app": profile.app.files}


def denied_paths(profile: Profile) -> set[str]:
    """Return the paths denied to either role, which are hidden from both.

    One that could reach the file could pass it on, or move it out from under the other's mask.
    """
    return {_real(path) for files in _settings(profile).values() for path in files.deny}


def _refuse_denying_in_homes(profile: Profile, denied: set[str]) -> None:
    """Raise for a denied path in a sandbox's home. The sandbox could rearrange the folders around its mask."""
    homes = (
        {os.path.realpath(directories.home(profile.name, role)): role for role in _settings(profile)} if denied else {}
    )
    for path in sorted(denied):
        for home in homes.keys() & set(directories.ancestors(path)):
            raise LaunchError(
                f"{escaped(path)} cannot be hidden, because it lies in the {homes[home]}'s own home.",
                "Move it out of that home and drop the deny rule.",
            )


def _real(path: Path) -> str:
    return str(real_path(path))


def _grants(files: Files, projects: list[str], exchange: str | None, denied: set[str]) -> FileView:
    wanted = dict.fromkeys(map(_real, files.read), (Access.READ, "granted for reading"))
    wanted |= dict.fromkeys(map(_real, files.write), (Access.WRITE, "granted for writing"))
    wanted |= dict.fromkeys(projects, (Access.WRITE, "a project"))
    wanted |= {exchange: (Access.WRITE, "the exchange folder")} if exchange else {}
    view = FileView()
    if wanted:
        refuse_forbidden(wanted)
    for path, (access, reason) in wanted.items():
        if denied.isdisjoint(directories.ancestors(path)):
            view.rules[path] = Rule(access, reason, _exchange(path) if path == exchange else file_or_folder(path))
        else:
            view.remarks.append(f"{escaped(path)} stays hidden, because a deny rule covers it.")
    return view


def file_or_folder(path: str) -> os.stat_result:
    """Return the stat of a path to grant. Raise unless it is a file or a folder; a launch has left such grants out."""
    checked = identify(path)
    if checked is None:
        raise LaunchError(f"{escaped(path)} cannot be granted: it does not exist.", "Create it, or drop the grant.")
    if not stat.S_ISDIR(checked.st_mode) and not stat.S_ISREG(checked.st_mode):
        raise LaunchError(
            f"{escaped(path)} cannot be granted: it is a socket, a pipe or a device, which leads out of the sandbox.",
            "Grant only files and folders.",
        )
    return checked


def _exchange(path: str) -> os.stat_result | None:
    checked = identify(path)
    if checked and not stat.S_ISDIR(checked.st_mode):
        raise LaunchError(f"The exchange folder {escaped(path)} is not a folder.", "Move it away, or set app.exchange.")
    return checked


def _search(view: FileView, folders: list[str], scan_of: Callable[[str], scan.ScanResult], earlier: FileView) -> None:
    """Search the granted folders, and each part that has become writable, unless an earlier search still holds."""
    widened = (path for path, rule in earlier.rules.items() if rule.access is not Access.WRITE and not rule.may_go)
    for folder in {
        *folders,
        *filter(view.shows, earlier.scans),
        *filter(os.path.isdir, filter(view.writer_of, widened)),
    }:
        identity, old = git_files.identity(folder), earlier.scans.get(folder)
        if old and old[0] == identity and view.access(folder) is earlier.access(folder):
            view.scans[folder] = old
            view.own_repositories.update(path for path in old[1].repositories if path in earlier.own_repositories)
        elif folder in folders or earlier.access(folder) is not Access.WRITE:
            view.scans[folder] = identity, scan_of(folder)


def _mask_contents(view: FileView, folders: list[str]) -> list[str]:
    """Hide what the search finds to hide, and return each .git that it finds."""
    found: list[str] = []
    for folder, (_, scanned) in sorted(view.scans.items()):
        found += [
            path for path in scanned.repositories if path not in view.own_repositories or path == f"{folder}/.git"
        ]
        masks.hide_locked(view, scanned.locked)
        masks.hide_channels(view, scanned.channels)
        has_git = "/.git/" in f"{folder}/" or f"{folder}/.git" in scanned.repositories
        if folder in folders and view.writer_of(folder) and not has_git:
            view.without_git.append(folder)
        if scanned.cut_short:
            (view.warn if view.writer_of(folder) else view.remarks.append)(
                f"{escaped(folder)} is too large to search in full, so a repository or socket deep in it may be missed."
            )
    return found


def _pin(view: FileView, mounted: list[str]) -> None:
    """Make each writable folder on the way to a mount a mount point, which cannot be renamed or removed.

    That includes the other sandbox's mounts, which are made while this one may already run.
    """
    for path in mounted:
        for step in directories.ancestors(path):
            if step not in view.rules and view.writer_of(step):
                view.rules[step] = Rule(Access.WRITE, "pinned, so that it cannot be moved away", identify(step))
    if len(view.rules) > MAX_MOUNTS:
        raise LaunchError(
            f"The file grants need {len(view.rules)} mounts, and {MAX_MOUNTS} is the most.",
            "Grant fewer or narrower folders, or clear them of repositories and sockets.",
        )
