"""A private .git for each repository in a project. Commits cross between it and the real one, and nothing else does.

A launch with no project imports only this module. `projects/git_sandboxes.py` runs a sync.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import hermes_bwrap
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, Permission
from hermes_bwrap.sandbox.plan import PlanFragment

if TYPE_CHECKING:
    from hermes_bwrap.permissions.private_git.parts import Parts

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
    """Sync the repositories that were there before anything untrusted ran. One that appears later is never adopted."""
    if grantee.profile.projects.paths and grantee.survey and __name__ not in services.done_once:
        services.done_once.add(__name__)  # the app and the agent share them
        syncer = _parts().syncer(grantee.profile, services, read_programs())
        services.stack.callback(syncer.close)  # after the sandboxes have ended
        syncer.start(grantee.profile, grantee.survey)


PERMISSION = Permission(fragment, prepare, works_in_container=True, reports=lambda: _parts().reports)
