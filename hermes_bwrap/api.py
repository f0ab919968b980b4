"""The Python interface of hermes-bwrap. docs/api.md describes it; no other module is offered."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import control_client, exec_command, session
from hermes_bwrap.manage import checkpoints, grants, status
from hermes_bwrap.manage import keys as held_keys
from hermes_bwrap.permissions import registry
from hermes_bwrap.permissions.options import COMMAND_SWITCHES, command_profile
from hermes_bwrap.profile import keys
from hermes_bwrap.profile.builtin import HERMES
from hermes_bwrap.profile.editor import Edit, Set
from hermes_bwrap.profile.model import Profile, Role
from hermes_bwrap.profile.targets import name_for
from hermes_bwrap.proof.explain.preview import PlanPreview
from hermes_bwrap.proof.verify import runner
from hermes_bwrap.proof.verify.results import Check
from hermes_bwrap.sandbox.plan import Plan
from hermes_bwrap.text import printable

__all__ = [
    "Check",
    "LaunchError",
    "Plan",
    "Profile",
    "answer",
    "changes",
    "checkpoint",
    "edit_profile",
    "events",
    "execute",
    "grant",
    "import_keys",
    "is_paused",
    "launch",
    "launches",
    "list_checkpoints",
    "list_keys",
    "load_profile",
    "pause",
    "plan",
    "questions",
    "remove_key",
    "revoke",
    "set_key",
    "setting",
    "stop",
    "undo",
    "verify",
]

_Word = str | os.PathLike[str]
_Grant = bool | _Word | int | Iterable[_Word | int]
_Say = Callable[[str], object] | None


def load_profile(target: _Word = HERMES.name) -> Profile:
    """Return the profile for a name, a .toml file or an app's path."""
    return registry.load_profile(_target(target))


def setting(profile: Profile, key: str) -> Any:
    """Return the value of a key such as "window.theme"."""
    for added in registry.KEYS:
        if added.check and key in (added.dotted("app"), added.dotted("agent")):
            return keys.setting(profile, key, added.default)
    if (value := keys.setting(profile, key, ...)) is ...:
        raise LaunchError(f"A profile has no key named {key!r:.80}.", "See docs/profiles.md for the keys.")
    return value


def edit_profile(profile: Profile, values: Mapping[str, Any], *, say: _Say = None) -> Profile:
    """Set keys in the profile's file to values as TOML has them, and return the profile as it is then."""
    if not values:
        return profile
    edits: list[Edit] = [Set(key, _as_toml(key, value)) for key, value in values.items()]
    return grants.checked_change(profile, edits, "That is already set.", _saying(say))


def grant(profile: Profile, *, app: bool = False, say: _Say = None, **wanted: _Grant) -> Profile:
    """Do what `hermes-bwrap grant` does, and return the profile as it is then."""
    return grants.grant(profile, profile.role(app), *_options(wanted, grants.SWITCHES), _saying(say))


def revoke(profile: Profile, *, app: bool = False, say: _Say = None, **unwanted: _Grant) -> Profile:
    """Do what `hermes-bwrap revoke` does, and return the profile as it is then."""
    return grants.revoke(profile, profile.role(app), *_options(unwanted, grants.SWITCHES), _saying(say))


def plan(profile: Profile) -> dict[Role, Plan]:
    """Return what a launch would build for the app and for the agent. Nothing is started or changed."""
    return {part.grantee.role: part.plan for part in PlanPreview(profile).parts()}


def launch(
    profile: Profile,
    arguments: Sequence[_Word] = (),
    *,
    screenshot: _Word | None = None,
    say: _Say = None,
    background: bool = False,
) -> None:
    """Run the app, and any agent, until the window is closed or the screenshot is saved."""
    _require_main_thread("launch")
    session.launch(
        profile,
        _saying(say),
        None if screenshot is None else Path(screenshot),
        _words(arguments),
        in_background=background,
    )


def execute(command: Sequence[_Word], *, say: _Say = None, **wanted: _Grant) -> int:
    """Run one command as `hermes-bwrap exec` does, on this process's standard streams, and return its exit status."""
    _require_main_thread("execute")
    if not (words := _words(command)):
        raise LaunchError("The command is empty.", "Give a list that starts with the program.")
    switches, options = _options(wanted, [key.short_name for key in COMMAND_SWITCHES])
    return exec_command.execute(command_profile({**options, "switches": switches}), words, _saying(say))


def verify(profile: Profile, only: Sequence[str] = ()) -> list[Check]:
    """Return the checks of `hermes-bwrap verify`: all, or those whose names start with one of `only`."""
    _require_main_thread("verify")
    if not (checks := runner.verify(profile, _words(only))):
        raise LaunchError("No check has a name that `only` asks for.", "Call it without, to see the names.")
    return checks


def launches(target: _Word | None = None, *, say: _Say = None) -> list[dict[str, Any]]:
    """Return each running launch as `hermes-bwrap status --json` has it. `say` hears of one that does not answer."""
    return status.launches(None if target is None else name_for(_target(target)), _saying(say))


def events(target: _Word = HERMES.name) -> Iterator[dict[str, Any]]:
    """Return the events of a running launch: the latest that it has kept, then each new one, until it ends."""
    for address in control_client.addresses(name := name_for(_target(target))):
        if control_client.ask(address, "describe"):
            return control_client.events(address)
    raise LaunchError(f"{name} is not running.", "Start it first.")


def stop(target: _Word = HERMES.name) -> bool:
    """Close a launch and wait until it has gone. Return whether it was running."""
    return status.stop(name_for(_target(target)))


def pause(target: _Word = HERMES.name, *, paused: bool = True) -> None:
    """Freeze the agent of a running launch, or let it go on."""
    if not control_client.tell(name := name_for(_target(target)), "pause", paused=paused):
        raise LaunchError(f"{name} is not running, or was started by a release that cannot pause.", "Start it again.")


def is_paused(target: _Word = HERMES.name) -> bool:
    return control_client.tell(name_for(_target(target)), "is_paused")


def questions(target: _Word = HERMES.name) -> list[dict[str, Any]]:
    """Return the open and the missed questions of a running launch, the oldest first."""
    addresses = control_client.addresses(name_for(_target(target)))
    return [question for address in addresses for question in control_client.ask(address, "questions") or ()]


def answer(number: int, choice: str, target: _Word = HERMES.name) -> None:
    """Answer one of `questions` with a key of its choices."""
    if not control_client.tell(name := name_for(_target(target)), "answer", number=number, choice=choice):
        raise LaunchError(f"{name} is not running.", "Its questions have ended with it.")


def list_checkpoints(target: _Word = HERMES.name) -> list[dict[str, Any]]:
    """Return each checkpoint's ID, time, reason and folders, the oldest first."""
    known = checkpoints.listed(registry.load_profile_or_exec(_target(target)))
    return [{"id": one.id, "time": one.time, "reason": one.reason, "folders": list(one.folders)} for one in known]


def checkpoint(target: _Word = HERMES.name) -> int:
    """Take a checkpoint of the projects and the exchange folder, and return its ID."""
    return checkpoints.take(registry.load_profile_or_exec(_target(target))).id


def changes(
    target: _Word = HERMES.name, *, since: int | None = None, diff: bool = False, only: _Word = "", say: _Say = None
) -> list[dict[str, Any]]:
    """Return each folder as `hermes-bwrap changes --json` has it. `only` leaves out all changes but one path's."""
    profile = registry.load_profile_or_exec(_target(target))
    found = checkpoints.changes(profile, since, _saying(say), with_diff=diff, only=os.fspath(only))
    return [checkpoints.described(each, with_diff=diff) for each in found]


def undo(target: _Word = HERMES.name, *, to: int | None = None, paths: Sequence[_Word] = (), say: _Say = None) -> int:
    """Do what `hermes-bwrap undo --yes` does, and return the ID of the checkpoint that it took first."""
    profile = registry.load_profile_or_exec(_target(target))
    found = checkpoints.within(checkpoints.changes(profile, to, _saying(say)), _words(paths))
    return checkpoints.undo(profile, found, _saying(say)).id


def set_key(
    name: str,
    value: str,
    target: _Word = HERMES.name,
    *,
    hosts: Sequence[str] = (),
    header: str | None = None,
    say: _Say = None,
) -> None:
    """Do what `hermes-bwrap key set` does."""
    profile = registry.load_profile_or_exec(_target(target))
    held_keys.set_key(profile, held_keys.planned(profile, name, _words(hosts), header), value, _saying(say))


def list_keys(target: _Word = HERMES.name) -> list[dict[str, Any]]:
    """Return each held key's name, hosts and header, and whether it is in the keyring. Never its value."""
    return [
        {"name": key.name, "hosts": list(map(str, key.hosts)), "header": key.header, "in_keyring": key.is_in_keyring}
        for key in held_keys.listing(registry.load_profile_or_exec(_target(target)).name)
    ]


def remove_key(name: str, target: _Word = HERMES.name, *, say: _Say = None) -> None:
    """Do what `hermes-bwrap key remove` does."""
    held_keys.remove(registry.load_profile_or_exec(_target(target)), name, _saying(say))


def import_keys(target: _Word = HERMES.name, *, say: _Say = None) -> list[str]:
    """Do what `hermes-bwrap key import --yes` does, and return the names of the keys that it moved."""
    return held_keys.import_keys(registry.load_profile_or_exec(_target(target)), _saying(say))


def _target(target: _Word) -> str:
    """Return TARGET as a command line has it. A path object is never a profile's name, though it drops a leading ./"""
    return target if isinstance(target, str) else os.path.abspath(os.path.expanduser(target))


def _words(words: Sequence[_Word]) -> list[str]:
    if isinstance(words, str):
        raise LaunchError(f"{words!r:.80} is one string, where a list is needed.", "Put each word in a list.")
    return [os.fspath(word) for word in words]


def _options(given: Mapping[str, _Grant], switches: Iterable[str]) -> tuple[list[str], dict[str, list[str]]]:
    """Return the switches that are on, and each flag's values as a command line has them."""
    flags, names = [flag.name for flag in registry.FLAGS], list(switches)
    options = {}
    for name, value in given.items():
        if name not in (names if isinstance(value, bool) else flags):
            fix = f"Give values for {', '.join(flags)}, and True for {', '.join(names)}."
            raise LaunchError(f"{name}={value!r:.80} is not a grant.", fix)
        if not isinstance(value, bool):
            entries = [value] if isinstance(value, str | os.PathLike | int) else value
            options[name] = [str(entry) if isinstance(entry, int) else os.fspath(entry) for entry in entries]
    return [name for name, value in given.items() if value is True], options


def _as_toml(key: str, value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_as_toml(key, entry) for entry in value]
    if not isinstance(value, str | os.PathLike | int | float):
        raise LaunchError(f"{key} cannot be set to {value!r:.80}.", "Give a string, a number, a boolean or a list.")
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _saying(say: _Say) -> Callable[[str], None]:
    def tell(message: str) -> None:
        if say:
            say(printable(message))

    return tell


def _require_main_thread(function: str) -> None:
    if threading.current_thread() is not threading.main_thread():
        raise LaunchError(
            f"{function} handles signals, so it needs the main thread.", "Call it there, or in a process."
        )
