"""Files: paths to read, to write and to hide. The exchange folder is mounted here too, under the same rules.

`survey` makes rules of the grants, with what `scan` finds in them. `view` holds the rules and turns them into mounts,
and `mount_check` confirms those. `mount_change` applies other rules to a running sandbox. The keys
are fields of `profile.model.Files`.
"""

import os
from pathlib import Path

from hermes_bwrap.permissions.files import home_links, mount_check, own_repositories, path_folders
from hermes_bwrap.permissions.files.access import STRICT
from hermes_bwrap.permissions.files.refusals import real_path
from hermes_bwrap.permissions.files.survey import take_survey
from hermes_bwrap.permissions.files.view import Access, Survey
from hermes_bwrap.permissions.flags import ListFlag, ValueKind
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, Permission, RunningSandbox
from hermes_bwrap.permissions.reporting import Reports
from hermes_bwrap.profile import values
from hermes_bwrap.profile.builtin import COMMAND
from hermes_bwrap.profile.keys import Key
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.sandbox.bwrap import Sandbox
from hermes_bwrap.sandbox.plan import PlanFragment


def fragment(grantee: Grantee) -> PlanFragment:
    may_write = grantee.profile.file or grantee.view.granted(Access.WRITE)  # now, or after a grant
    marking = own_repositories.marking(grantee.view) if may_write else ()
    return PlanFragment((*grantee.view.mounts(), *marking), preparations=home_links.preparations(grantee))


def make_path_folders(
    profile: Profile, survey: Survey, services: LaunchServices, earlier: Survey | None = None
) -> Survey:
    """Make each folder that PATH keeps read-only and tell the user. Return a survey in which every mount exists.

    What the `earlier` survey of a running launch had is not done again.
    """
    views, known = survey.values(), (earlier or {}).values()
    for part, entry in {part: entry for view in views for part, entry in view.on_path.items()}.items():
        if not any(part in view.on_path for view in known):
            services.stack.enter_context(path_folders.held(part))
            services.say(path_folders.notice(part, entry))
    for folder in {folder for view in views for folder in view.empty_submodules}:
        if not any(folder in view.empty_submodules for view in known):
            services.stack.enter_context(path_folders.held(folder, "is a submodule", "Check it out, or deny it."))
    for warning in dict.fromkeys(warning for view in views for warning in view.warnings):
        if not any(warning in view.warnings for view in known):
            services.announce(warning)
    if not all(rule.checked for view in views for rule in view.rules.values()):
        survey = take_survey(profile, earlier)
    without_git = {folder for view in survey.values() for folder in view.without_git}
    without_git.difference_update(*(view.without_git for view in known))
    services.stack.callback(mount_check.report_new_repositories, without_git, services)
    return survey


def on_ready(grantee: Grantee, services: LaunchServices, sandbox: RunningSandbox) -> None:
    view, profile = grantee.view, grantee.profile
    if not isinstance(sandbox, Sandbox) or (profile.name == COMMAND.name and not view.rules and not view.absent):
        mount_check.guard(view, services, sandbox)
        return
    from hermes_bwrap.permissions.files.mount_handles import MountHandles

    handles = services.stack.enter_context(MountHandles(view, services, sandbox))
    is_strict = any(STRICT.value(profile, role) for role in profile.roles)
    watch = mount_check.guard(view, services, sandbox, None if is_strict else handles)
    handles.hold()
    services.mounted[grantee.role] = (sandbox, handles, watch)


def _reports() -> Reports:
    from hermes_bwrap.permissions.files import checks, explain

    return Reports(explain=explain.statements, caveats=explain.caveats, granted=explain.granted, checks=checks.CHECKS)


def _path(text: str) -> str:
    return str(values.granted_path(text and str(Path(os.path.expanduser(text)).absolute())))


def _real_path(text: str) -> str:
    """Return the real path, since a link may lead elsewhere tomorrow."""
    real, home = real_path(Path(_path(text))), Path(os.path.realpath(Path.home()))
    return f"~/{real.relative_to(home)}" if home in real.parents else str(real)


PATH = ValueKind("PATH", _path, _real_path, lambda entry: os.path.realpath(values.granted_path(entry)))

PERMISSION = Permission(
    fragment=fragment,
    finish=path_folders.with_granted_folders,
    on_ready=on_ready,
    keys=(*(Key("{role}.files." + name, is_live=True) for name in ("read", "write", "deny")), STRICT),
    mounts_files=True,
    flags=(
        ListFlag(
            "--ro",
            "files.read",
            PATH,
            "Read this file or folder.",
            title="Folders to read",
            risk="It can read all that is there, and send it wherever it may connect.",
            request="read this",
        ),
        ListFlag(
            "--rw",
            "files.write",
            PATH,
            "Read and change this file or folder.",
            title="Folders to change",
            risk="It can change or delete all that is there, with no undo.",
        ),
        ListFlag(
            "--deny",
            "files.deny",
            PATH,
            "Hide this file or folder, also inside a grant.",
            title="Hidden files and folders",
            risk="Removing one shows it again, wherever it lies in a granted folder.",
        ),
    ),
    works_in_container=True,
    reports=_reports,
)
