"""Take the grants that cannot be given today out of a profile, so that a launch can start without them.

Only what the machine has changed is left out. A grant that would undo the sandbox is still refused.
"""

from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions import exchange
from hermes_bwrap.permissions.files import unavailable
from hermes_bwrap.permissions.files.refusals import real_path
from hermes_bwrap.permissions.files.survey import exchange_folder
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.permissions.registry import PERMISSIONS
from hermes_bwrap.profile.model import Agent, App, Files, Profile, Projects
from hermes_bwrap.records import replace

_Side = TypeVar("_Side", App, Agent)


class LeftOut(NamedTuple):
    """A grant that a launch starts without, and why."""

    key: str  # in the profile
    error: LaunchError
    entry: Path | None = None  # if the key holds a list
    is_denied: bool = False  # it kept part of a writable grant read-only

    @property
    def notice(self) -> str:
        outcome = "It counts as denied, since it lies in a writable grant." if self.is_denied else "It is left out."
        return f"{self.error.cause} {outcome} {self.error.fix}"


def available(profile: Profile) -> tuple[Profile, list[LeftOut]]:
    """Return the profile without those grants, and what was left out. It changes nothing."""
    left_out = [*_exchange(profile), *_services(profile)]
    left_out += _paths(_without(profile, left_out))
    return _without(profile, left_out), left_out


def with_exchange_made(profile: Profile, tell: Callable[[str], None]) -> Profile:
    """Make the exchange folder, or return the profile without it: a full disk shows only in the attempt."""
    if error := exchange.make(profile):
        tell((left_out := LeftOut("app.exchange", error)).notice)
        return _without(profile, [left_out])
    return profile


def without_desktop(profile: Profile, names: Container[str] | None = None) -> Profile:
    """Return the profile with the switches of the desktop's services off: those of these names, or all."""
    for key in (key for permission in PERMISSIONS if permission.uses_desktop for key in permission.keys):
        for role in profile.roles:
            if key.switch and (names is None or key.dotted(role) in names):
                profile = key.with_value(profile, role, key.switch[1])
    return profile


def _without(profile: Profile, left_out: list[LeftOut]) -> Profile:
    if not left_out:
        return profile
    keys = {each.key for each in left_out}
    app = replace(profile.app, exchange=False) if "app.exchange" in keys else profile.app
    profile = without_desktop(profile, keys)
    gone = {each.entry for each in left_out if each.key == "projects.paths"}
    return replace(
        profile,
        projects=Projects(tuple(path for path in profile.projects.paths if path not in gone)),
        app=_without_paths(app, "app", left_out),
        agent=profile.agent and _without_paths(profile.agent, "agent", left_out),
    )


def _without_paths(side: _Side, role: str, left_out: list[LeftOut]) -> _Side:
    files: Files = side.files
    gone = {each.entry: each for each in left_out if each.key.startswith(f"{role}.files.")}
    read, write = (tuple(path for path in paths if path not in gone) for paths in (files.read, files.write))
    denied: list[Path] = [path for path in files.read if path in gone and gone[path].is_denied]
    return replace(side, files=Files(read, write, (*files.deny, *denied)))


def _exchange(profile: Profile) -> Iterator[LeftOut]:
    if (folder := exchange_folder(profile)) and (error := unavailable.to_exchange(folder)):
        yield LeftOut("app.exchange", error)


def _paths(profile: Profile) -> Iterator[LeftOut]:
    shared = [Path(folder)] if (folder := exchange_folder(profile)) else []
    for path in profile.projects.paths:
        if error := unavailable.to_grant(str(real := real_path(path))):
            yield LeftOut("projects.paths", error, path)
        else:
            shared.append(real)
    for role in profile.roles:
        files = profile.settings(role).files
        writable = [*shared]
        for path in files.write:
            if error := unavailable.to_grant(str(real := real_path(path))):
                yield LeftOut(f"{role}.files.write", error, path)
            else:
                writable.append(real)
        for path in files.read:
            if error := unavailable.to_grant(str(real := real_path(path))):
                # Merely left out, it would be writable.
                yield LeftOut(f"{role}.files.read", error, path, any(map(real.is_relative_to, writable)))


def _services(profile: Profile) -> Iterator[LeftOut]:
    for permission in PERMISSIONS:
        try:
            if permission.uses_desktop:
                permission.fragment(Grantee(profile, "app"))
        except LaunchError as error:
            yield LeftOut(permission.keys[0].dotted("app"), error)
