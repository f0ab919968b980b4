"""Checkpoints of the projects and the exchange folder. A start imports only this and `settings`.

`keeper` decides when one is taken, `recorder` takes it, and `projects/checkpoints/` is the store.
"""

import contextlib
import functools
import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from hermes_bwrap.permissions.checkpoints import settings
from hermes_bwrap.permissions.files.survey import project_folders
from hermes_bwrap.permissions.permission import FileFollower, Grantee, LaunchServices, Permission
from hermes_bwrap.permissions.reporting import Reports
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.projects.git_files import identity

if TYPE_CHECKING:
    from hermes_bwrap.permissions.checkpoints.keeper import Keeper


def _imported() -> "tuple[type[Keeper], Callable[[], Reports]]":
    from hermes_bwrap.permissions.checkpoints import keeper, reports

    return keeper.Keeper, reports.reports


def _can_hold(profile: Profile) -> bool:
    """Return whether mounts can be made writable later: not in a container, nor before Linux 5.12."""
    kernel = tuple(map(int, re.findall("[0-9]+", os.uname().release)[:2]))
    return kernel >= (5, 12) and not (profile.agent and profile.agent.mode == "container")


def prepare(grantee: Grantee, services: LaunchServices) -> None:
    """Take the first checkpoints now, or for a window keep the folders read-only until they have been taken."""
    if not services.is_first(__name__):
        return
    place = services.stack.enter_context(contextlib.ExitStack())  # closed after the sandboxes have ended
    keeper = functools.cache(lambda: place.enter_context(_imported()[0](grantee.profile, services)))
    known: dict[str, str] = {}  # each with its identity: a folder that takes another's place is new

    def hold(profile: Profile) -> dict[str, bool]:
        new = settings.new_folders(profile, [folder for folder in known if known[folder] == identity(folder)])
        projects = project_folders(profile) if new else []
        for folder, is_empty in new.items():
            if not is_empty or folder in projects:
                services.write_holds.hold(folder)
        return new

    def follow(profile: Profile) -> None:
        new = hold(profile)
        known.clear()
        known.update({folder: identity(folder) for folder in settings.folders(profile)})
        services.later(lambda: keeper().follow(profile, new))

    profile = grantee.profile
    if services.has_window and _can_hold(profile):
        follow(profile)
    elif first := settings.new_folders(profile, known):
        known.update({folder: identity(folder) for folder in first})
        keeper().begin_now(first)
    services.file_followers.append(FileFollower(lambda coming, _: hold(coming), lambda now, _: follow(now)))


PERMISSION = Permission(prepare=prepare, keys=settings.KEYS, works_in_container=True, reports=lambda: _imported()[1]())
