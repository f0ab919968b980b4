"""Take, compare and restore a profile's checkpoints from outside a launch, which may be running."""

import os
import stat
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import control_client
from hermes_bwrap.permissions.checkpoints import settings
from hermes_bwrap.permissions.checkpoints.recorder import store_of
from hermes_bwrap.permissions.files.survey import denied_paths
from hermes_bwrap.permissions.registry import check
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.builtin import COMMAND
from hermes_bwrap.profile.model import Profile, Projects
from hermes_bwrap.profile.targets import command_for
from hermes_bwrap.projects.checkpoints import catalog
from hermes_bwrap.projects.checkpoints.catalog import Checkpoint, State
from hermes_bwrap.projects.checkpoints.changes import Change
from hermes_bwrap.projects.checkpoints.store import Store
from hermes_bwrap.records import replace
from hermes_bwrap.text import escaped


class FolderChanges(NamedTuple):
    """What differs now in one folder from a checkpoint."""

    folder: str
    since: Checkpoint
    changes: list[Change]
    left_out: dict[str, str]  # by path, with the reason


def _store(profile: Profile) -> Store:
    return store_of(profile, directories.data() / profile.name)


def listed(profile: Profile) -> list[Checkpoint]:
    return catalog.read(_store(profile).path)


def take(profile: Profile) -> Checkpoint:
    """Take a checkpoint of the profile's folders; for `exec`, of those of its latest run."""
    store = _store(profile)
    if profile is not COMMAND:
        check(profile)
    folders = list(_origins(profile, None)) if profile is COMMAND else settings.folders(_with_handed_over(profile))
    if not folders:
        fix = f"Run {command_for('grant', profile)} --project DIR, or grant checkpoints if you have revoked them."
        raise LaunchError(f"{profile.name} has no folder with checkpoints.", fix)
    with store.locked():
        taken = store.record({folder: _read(profile, store, folder) for folder in folders}, catalog.COMMAND)
        store.prune()
    return taken


def _with_handed_over(profile: Profile) -> Profile:
    """Return the profile with the projects that its running launch has only until it ends."""
    paths = (Path(each["path"]) for each in control_client.handovers(profile.name) if each["access"] == "project")
    return replace(profile, projects=Projects((*profile.projects.paths, *paths)))


def changes(
    profile: Profile, since: int | None, say: Callable[[str], None], *, with_diff: bool = False, only: str = ""
) -> list[FolderChanges]:
    """Compare each folder with a checkpoint, by default the latest launch's first. `say` hears of one passed over."""
    store, found, denied = _store(profile), [], denied_paths(profile)
    _origins(profile, since)  # so that no store is made just to say that it is empty
    with store.locked():
        origins = _origins(profile, since)
        for folder, origin in origins.items():
            if not denied.isdisjoint(directories.ancestors(folder)):
                say(f"{escaped(folder)} is passed over, since it is denied now.")
            elif not os.path.lexists(folder) and len(origins) > 1:
                say(f"{escaped(folder)} is passed over, since it is gone. To get its files back, make it again.")
            else:
                now = _read(profile, store, folder, origin)
                comparison = store.compare(folder, origin.folders[folder], now, with_diff=with_diff, only=only)
                found.append(FolderChanges(folder, origin, *comparison))
    return found


def described(found: FolderChanges, *, with_diff: bool) -> dict[str, object]:
    """Return a folder's changes as `changes --json` has them."""
    return {
        "path": found.folder,
        "since": found.since.id,
        "changes": [
            {"path": one.path, "change": one.kind, "type": one.type, "mark": one.mark, "left_out": one.left_out}
            | ({"diff": one.diff} if with_diff else {})
            for one in found.changes
        ],
        "left_out": [{"path": path, "reason": reason} for path, reason in found.left_out.items()],
    }


def within(found: Sequence[FolderChanges], paths: Sequence[str]) -> list[FolderChanges]:
    """Return the changes at or below these paths, if any are named, and the folders that must come back for them."""
    if not paths:
        return list(found)
    folders, wanted = [each.folder for each in found], set()
    for path in paths:
        written = os.path.abspath(os.path.expanduser(path))
        above, name = os.path.split(written)
        spellings = (written, os.path.join(os.path.realpath(above), name), os.path.realpath(written))
        if not (full := next((one for one in spellings if set(directories.ancestors(one)) & {*folders}), None)):
            fix = f"Name a path in {' or '.join(map(escaped, folders))}."
            raise LaunchError(f"{escaped(written)} is in no folder of that checkpoint.", fix)
        wanted.add(full)
    on_the_way = {step for path in wanted for step in directories.ancestors(path)}

    def is_wanted(full: str, change: Change) -> bool:
        is_missing = _is_folder(change.before) and not _is_folder(change.after)
        return not wanted.isdisjoint(directories.ancestors(full)) or (is_missing and full in on_the_way)

    return [
        each._replace(changes=[change for change in each.changes if is_wanted(f"{each.folder}/{change.path}", change)])
        for each in found
    ]


def _is_folder(state: int | str) -> bool:
    return isinstance(state, int) and stat.S_ISDIR(state)


def undo(profile: Profile, found: Sequence[FolderChanges], say: Callable[[str], None]) -> Checkpoint:
    """Take a checkpoint, put back these paths and no others, and return that checkpoint. Raise if one is not back."""
    store, failed = _store(profile), set()
    with store.locked():
        for each in found:
            _origins(profile, each.since.id)  # it may have been pruned while the user was asked
        saved = {each.folder: _read(profile, store, each.folder, each.since) for each in found}
        before = store.record(saved, catalog.UNDO)
        for folder, since, planned, _ in found:
            paths = [change.path for change in planned if not change.left_out]
            for line in store.restore(folder, saved[folder], since.folders[folder], paths) if paths else ():
                match line:
                    case ["skipped", path, reason]:
                        failed.add(full := f"{folder}/{path}")
                        say(f"{escaped(full)} was not put back: {escaped(reason)}.")
                    case ["not empty", path, _]:
                        say(f"{escaped(folder)}/{escaped(path)} stays, since it is not empty.")
    if failed:
        raise LaunchError(
            f"Not all was put back; {len(failed)} failed.", f"Try again. {how_to_revert(profile, before)}"
        )
    return before


def how_to_revert(profile: Profile, before: Checkpoint) -> str:
    return f"To take this undo back, run: {command_for('undo', profile)} --to {before.id}"


def _origins(profile: Profile, number: int | None) -> Mapping[str, Checkpoint]:
    """Return the checkpoint to go by for each folder."""
    known = listed(profile)
    if number is None:
        if found := catalog.starts(known, catalog.latest_launch(known)):
            return dict(sorted(found.items()))
        fix = "A launch takes one if it has a project or an exchange folder. To name another, see: "
        cause = f"{profile.name} has no checkpoint from the start of a launch."
    else:
        if found := {folder: each for each in known if each.id == number for folder in each.folders}:
            return found
        cause, fix = f"{profile.name} has no checkpoint {number}.", "See: "
    raise LaunchError(cause, f"{fix}{command_for('checkpoint', profile)} --list")


def _read(profile: Profile, store: Store, folder: str, origin: Checkpoint | None = None) -> State:
    """Read a folder without what is denied. `exec` has no profile, so what its runs denied counts."""
    hidden = set(settings.hidden(profile, folder))
    latest = next((each.folders[folder] for each in reversed(listed(profile)) if folder in each.folders), State(""))
    since = origin.folders[folder] if origin else latest
    if profile is COMMAND:
        hidden.update(latest.hidden, since.hidden)
    try:
        return store.read_folder(folder, sorted(hidden), since)
    except LaunchError as error:
        raise LaunchError(f"{escaped(folder)} could not be read. {error.cause}", error.fix, error.log) from None
