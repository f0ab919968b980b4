"""A private .git for each repository in a project. Commits cross between it and the real one, and nothing else does.

A launch with no project imports only this module. `projects/git_sandboxes.py` runs a sync.
"""

import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING

import hermes_bwrap
from hermes_bwrap.permissions.files.view import Survey
from hermes_bwrap.permissions.permission import FileFollower, Grantee, LaunchServices, Permission
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.sandbox.plan import PlanFragment

if TYPE_CHECKING:
    from hermes_bwrap.permissions.private_git.parts import Parts
    from hermes_bwrap.permissions.private_git.syncer import Syncer

_PROGRAMS = ("git_private.py", "git_repository.py", "git_settings.py", "git_sync.py")


def _parts() -> "Parts":
    from hermes_bwrap.permissions.private_git.parts import PARTS

    return PARTS


def fragment(grantee: Grantee) -> PlanFragment:
    return _parts().fragment(grantee) if grantee.profile.projects.paths else PlanFragment()


def read_programs() -> dict[str, str]:
    """Return the source of what runs in a sync's sandboxes. A launch reads it once, so an update changes nothing."""
    folder = os.path.join(hermes_bwrap.__path__[0], "projects/inside")
    return {name: Path(folder, name).read_bytes().decode() for name in _PROGRAMS}


def prepare(grantee: Grantee, services: LaunchServices) -> None:
    """Sync the projects' repositories, and those of each project that is granted later."""
    if not grantee.survey or not services.is_first(__name__):
        return
    place, programs = services.stack.enter_context(contextlib.ExitStack()), read_programs()
    syncers: list[Syncer] = []  # one, from the first project on

    def add(profile: Profile, survey: Survey) -> None:
        if profile.projects.paths and not syncers:
            syncers.append(_parts().syncer(services, programs))
            place.callback(syncers[0].close)  # after the sandboxes have ended
        for syncer in syncers:
            syncer.add(profile, survey)

    def keep_only(profile: Profile, survey: Survey) -> None:
        for syncer in syncers:
            syncer.keep_only(profile, survey)

    add(grantee.profile, grantee.survey)
    services.file_followers.append(FileFollower(add, keep_only))


PERMISSION = Permission(fragment, prepare, works_in_container=True, mounts_files=True, reports=lambda: _parts().reports)
