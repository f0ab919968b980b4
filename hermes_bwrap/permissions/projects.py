"""Projects: folders that both the app and the agent may change. `files` checks and mounts them."""

from collections.abc import Iterator

from hermes_bwrap.permissions.files import PATH
from hermes_bwrap.permissions.flags import ListFlag
from hermes_bwrap.permissions.permission import Grantee, Permission
from hermes_bwrap.permissions.reporting import Reports
from hermes_bwrap.profile.keys import Key
from hermes_bwrap.text import escaped


def _granted(grantee: Grantee) -> Iterator[tuple[str, str]]:
    if paths := grantee.profile.projects.paths:
        yield "projects", f"It may work in {', '.join(map(escaped, paths))}."


PERMISSION = Permission(
    keys=(Key("projects.paths", is_live=True),),
    flags=(
        ListFlag(
            "--project",
            "projects.paths",
            PATH,
            "Work in this folder, with git and checkpoints.",
            True,
            title="Projects",
            risk="It can read, change and commit all that is in a project. Checkpoints let you undo its changes.",
            request="work in this folder",
        ),
    ),
    works_in_container=True,
    reports=lambda: Reports(granted=_granted),
)
