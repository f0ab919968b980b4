"""A private .git for each repository in a project. Commits cross between it and the real one, and nothing else does.

A launch with no project imports only this module. `projects/git_sandboxes.py` runs a sync.
"""

import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING

import hermes_bwrap
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, Permission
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


class _Follower:
    """Follows a launch's profile, and starts a Syncer at the first project."""

    def __init__(self, services: LaunchServices) -> None:
        self._services, self._programs = services, read_programs()
        self._stack = services.stack.enter_context(contextlib.ExitStack())  # closed after the sandboxes have ended
        self._syncer: Syncer | None = None

    def syncer(self, profile: Profile) -> "Syncer":
        if self._syncer is None:
            self._syncer = _parts().syncer(profile, self._services, self._programs)
            self._stack.callback(self._syncer.close)
        return self._syncer

    def __call__(self, profile: Profile) -> None:
        if profile.projects.paths or self._syncer:
            self.syncer(profile).follow(profile)


def prepare(grantee: Grantee, services: LaunchServices) -> None:
    if not any(isinstance(each, _Follower) for each in services.reloads):  # the app and the agent share one
        services.reloads.append(follower := _Follower(services))
        if grantee.profile.projects.paths and grantee.survey:
            follower.syncer(grantee.profile).start(grantee.profile, grantee.survey)


PERMISSION = Permission(fragment, prepare, works_in_container=True, reports=lambda: _parts().reports)
