"""Save a change to a profile's grants, and apply it to the running launch."""

import functools
import os
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import backends, control_client, folders
from hermes_bwrap.permissions.availability import available
from hermes_bwrap.permissions.caveats import IN_FORCE, caveats
from hermes_bwrap.permissions.options import chosen
from hermes_bwrap.permissions.registry import KEYS, load_profile
from hermes_bwrap.profile.apps import find_package
from hermes_bwrap.profile.editor import Add, Edit, Remove, Set, as_written, drafted, edit_profile
from hermes_bwrap.profile.model import Profile, Role
from hermes_bwrap.profile.values import granted_path
from hermes_bwrap.text import escaped

# By the name that `grant` takes: the key, and its values for on and off.
SWITCHES = {key.short_name: (key, *key.switch) for key in KEYS if key.switch}

_HANDED_OVER = ("ro", "rw", "project")  # the options with which `revoke` also takes back a hand-over

Options = Mapping[str, Sequence[str]]
Say = Callable[[str], None]
POLL_SECONDS, CHECKPOINT_SECONDS, CHANGE_SECONDS = 0.01, 5, 300


class _Files(NamedTuple):
    """What has become of a change to the file grants in a running launch."""

    are_in_force: bool
    notes: list[str]


def grant(profile: Profile, role: Role, switches: Sequence[str], options: Options, say: Say) -> Profile:
    """Turn the switches on and add the options' entries. Return the profile as it is then."""
    return checked_change(profile, _granting(role, switches, options), "That is already granted.", say)


def try_grant(profile: Profile, role: Role, switches: Sequence[str], options: Options, say: Say) -> None:
    """Raise and warn as `grant` would, and save nothing."""
    edits = _granting(role, switches, options)
    _require_text(edits)
    _check(edits, changed := drafted(profile, edits, KEYS)[1])
    for caveat in caveats(changed, role, edits):
        say(caveat)


def _granting(role: Role, switches: Sequence[str], options: Options) -> list[Edit]:
    edits: list[Edit] = [Set(key.dotted(role), on) for key, on, _ in map(SWITCHES.__getitem__, switches)]
    return edits + [Add(flag.dotted(role), value, flag.kind.meaning) for flag, value in chosen(options)]


def revoke(profile: Profile, role: Role, switches: Sequence[str], options: Options, say: Say) -> Profile:
    """Undo `grant`. The result is not checked: taking a grant back must work even when another has gone bad."""
    edits: list[Edit] = [Set(key.dotted(role), off) for key, _, off in map(SWITCHES.__getitem__, switches)]
    has_taken_back = False
    for flag, value in chosen(options, revoking=True):
        edit = Remove(flag.dotted(role), value, flag.kind.meaning)
        if flag.name in _HANDED_OVER and control_client.tell(profile.name, "take_back", path=edit.meaning(value)):
            say(f"Took back {escaped(str(value))}.")
            has_taken_back = True
            if edit.meaning(value) not in map(edit.meaning, as_written(profile, edit.key)):
                continue
        edits.append(edit)
    if has_taken_back and not edits:
        control_client.tell(profile.name, "reload")
        for note in _await_files(profile.name, []).notes:
            say(note)
        return profile
    return _change(profile, edits, lambda _: None, "That is already off.", say)


def checked_change(profile: Profile, edits: list[Edit], if_same: str, say: Say) -> Profile:
    """Save the edits, unless a launch would refuse them or leave them out. It may leave out an older grant."""
    if edits and profile.app.path and str(profile.app.path) == profile.target:
        find_package(profile.app.path)  # a mistyped path would get a profile that nothing uses
    return _change(profile, edits, functools.partial(_check, edits), if_same, say)


def _check(edits: list[Edit], changed: Profile) -> None:
    for left_out in available(changed)[1]:
        for edit in _by_entry(edits):
            if edit.key == left_out.key and (left_out.entry is None or left_out.entry == granted_path(edit.value)):
                raise left_out.error
    backends.check(changed)


def _require_text(edits: list[Edit]) -> None:
    if not edits:
        raise LaunchError(
            "No permission was named.", "Give an option such as --ro PATH or --rw PATH, or a name; see --help."
        )
    for edit in _by_entry(edits):
        if any("\ud800" <= character <= "\udfff" for character in str(edit.value)):
            raise LaunchError(f"{edit.value!r} is not UTF-8, so a profile cannot hold it.", "Rename it.")


def _change(profile: Profile, edits: list[Edit], check: Callable[[Profile], None], if_same: str, say: Say) -> Profile:
    _require_text(edits)
    changed = edit_profile(profile, edits, check, KEYS)
    for line in map(str, edits) if changed else [if_same]:
        say(line)
    _tell_launch(profile.name, edits, changed, say)
    profile = load_profile(profile.target or profile.name)
    by_role = {role: [edit for edit in _by_entry(edits) if _role_of(edit) == role] for role in map(_role_of, edits)}
    for caveat in dict.fromkeys(caveat for role in by_role for caveat in caveats(profile, role, by_role[role])):
        say(caveat)
    return profile


def _role_of(edit: Edit) -> Role:
    return "agent" if edit.key.startswith("agent.") else "app"


def _by_entry(edits: list[Edit]) -> list[Edit]:
    """Return the edits with each that sets a whole list replaced by the additions of its entries."""
    found: list[Edit] = []
    for edit in edits:
        found += [Add(edit.key, entry) for entry in edit.value] if isinstance(edit.value, list) else [edit]
    return found


def _tell_launch(name: str, edits: list[Edit], changed: bool, say: Say) -> None:
    """Have the running launch reload, even if nothing changed: an earlier try may have been saved and not applied."""
    try:
        told = control_client.tell(name, "reload")
        _require_open_ports(name, _by_entry(edits))
    except LaunchError as error:
        raise LaunchError(f"It is saved, but not in force. {error.cause}", error.fix) from None
    live = [told and _is_followed(name, edit) for edit in edits]
    files = _await_files(name, _by_entry(edits)) if told and any(map(_is_of_files, edits)) else _Files(True, [])
    live = [
        is_live and (files.are_in_force or not _is_of_files(edit)) for edit, is_live in zip(edits, live, strict=True)
    ]
    if any(live):
        tables = dict.fromkeys(edit.key.split(".")[-2] for edit, is_live in zip(edits, live, strict=True) if is_live)
        say(f"{IN_FORCE} {' and '.join(table.removesuffix('s') for table in tables)} rules.")
    for note in files.notes:
        say(note)
    if (changed or files.notes) and not all(live) and (told or folders.is_in_use(name)):
        say(f"{name} is running: restart it for {'the rest' if any(live) else 'this'} to take effect.")


def _is_followed(name: str, edit: Edit) -> bool:
    """Return whether a reload applies the edit. A launch may be of an older release, or lack a desktop service."""
    if edit.key.startswith("permissions."):
        running = (address for address in control_client.addresses(name) if control_client.ask(address, "describe"))
        return all(edit.key in (control_client.ask(address, "switches") or ()) for address in running)
    return any(key.is_live and key.dotted(_role_of(edit)) == edit.key for key in KEYS)


def _is_of_files(edit: Edit) -> bool:
    return edit.key == "projects.paths" or edit.key.split(".")[1] == "files"


def _await_files(name: str, edits: list[Edit]) -> _Files:
    added = (edit for edit in edits if isinstance(edit, Add) and _is_of_files(edit))
    paths = {os.path.realpath(granted_path(edit.value)) for edit in added}
    outcomes = [_await_launch(address, paths) for address in control_client.addresses(name)]
    return _Files(all(each.are_in_force for each in outcomes), [note for each in outcomes for note in each.notes])


def _await_launch(address: Path, added: set[str]) -> _Files:
    """Wait until the launch has changed its mounts, and a little for the first checkpoint of a new project."""
    started = time.monotonic()
    while report := control_client.ask(address, "files"):
        held, seconds = added.intersection(report["held"]), time.monotonic() - started
        if not report["busy"] and report["error"]:
            return _Files(False, [report["error"][0]])
        if not report["busy"] and (not held or seconds > CHECKPOINT_SECONDS):
            waiting = [f"{escaped(folder)} is read-only until its first checkpoint has been taken." for folder in held]
            causes = dict.fromkeys(cause for path, cause in report["left_out"].items() if path in added)
            return _Files(not causes, [*report["notes"], *waiting, *causes])
        if seconds > CHANGE_SECONDS:
            return _Files(False, ["The running launch is still at work on it."])
        time.sleep(POLL_SECONDS)
    is_gone = control_client.ask(address, "describe") is None  # or else it is of a release that knows no such order
    return _Files(is_gone, [])


def _require_open_ports(name: str, edits: list[Edit]) -> None:
    """Raise if the running launch could not open a port that these edits grant."""
    granted = {(edit.key.partition(".")[0], edit.value) for edit in edits if isinstance(edit, Add)}
    for address in control_client.addresses(name):
        for role, port, cause, fix in control_client.ask(address, "closed_ports") or ():
            if (role, port) in granted:
                raise LaunchError(cause, fix)
