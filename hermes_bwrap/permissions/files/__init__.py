"""Files: paths to read, to write and to hide. The exchange folder is mounted here too, under the same rules.

`survey` makes rules of the grants, with what `scan` finds in them. `view` holds the rules and turns them into mounts,
and `mount_check` confirms those. The keys are fields of `profile.model.Files`.
"""

import os
from pathlib import Path

from hermes_bwrap.agents.registry import AGENT
from hermes_bwrap.permissions.files import mount_check, own_repositories, path_folders
from hermes_bwrap.permissions.files.access import STRICT
from hermes_bwrap.permissions.files.paths import inside
from hermes_bwrap.permissions.files.refusals import real_path
from hermes_bwrap.permissions.files.survey import exchange_folder, take_survey
from hermes_bwrap.permissions.files.view import Access, Survey
from hermes_bwrap.permissions.flags import ListFlag, ValueKind
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, Permission, RunningSandbox
from hermes_bwrap.permissions.reporting import Reports
from hermes_bwrap.profile import values
from hermes_bwrap.profile.keys import Key
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.sandbox.bwrap import Sandbox
from hermes_bwrap.sandbox.plan import PlanFragment


def fragment(grantee: Grantee) -> PlanFragment:
    may_write = grantee.profile.file or grantee.view.granted(Access.WRITE)
    marking = own_repositories.marking(grantee.view) if may_write else ()
    return PlanFragment((*grantee.view.mounts(), *marking), preparations=_home_links(grantee))


def _home_links(grantee: Grantee) -> tuple[tuple[str, ...], ...]:
    """Return the guest's step that lets ~/... name a grant in the user's home. A kept home may have old links."""
    view, home = grantee.view, os.path.realpath(Path.home())
    tops = [path for path in view.granted(Access.READ, Access.WRITE) if not view.shows(os.path.dirname(path))]
    names = [path.removeprefix(f"{home}/") for path in tops if path.startswith(f"{home}/")]
    exchange = str(exchange_folder(grantee.profile)).removeprefix(f"{home}/")
    # The agent and its app must keep their own data.
    names = [name for name in names if name != exchange and not any(inside(name, own) for own in AGENT.secret_names)]
    return (("guest.home_links", *([home, *names] if names else [])),) if names or grantee.profile.file else ()


def make_path_folders(profile: Profile, survey: Survey, services: LaunchServices) -> Survey:
    """Make each folder that PATH keeps read-only and tell the user. Return a survey in which every mount exists."""
    parts = {part: entry for view in survey.values() for part, entry in view.on_path.items()}
    for part, entry in parts.items():
        services.stack.enter_context(path_folders.held(part))
        services.say(path_folders.notice(part, entry))
    for folder in {folder for view in survey.values() for folder in view.empty_submodules}:
        services.stack.enter_context(path_folders.held(folder, "is a submodule", "Check it out, or deny it."))
    for warning in dict.fromkeys(warning for view in survey.values() for warning in view.warnings):
        services.announce(warning)
    if not all(rule.checked for view in survey.values() for rule in view.rules.values()):
        survey = take_survey(profile)
    without_git = {folder for view in survey.values() for folder in view.without_git}
    services.stack.callback(mount_check.report_new_repositories, without_git, services)
    return survey


def on_ready(grantee: Grantee, services: LaunchServices, sandbox: RunningSandbox) -> None:
    is_strict = any(STRICT.value(grantee.profile, role) for role in grantee.profile.roles)
    mount_check.guard(grantee.view, services, sandbox, is_strict or not isinstance(sandbox, Sandbox))
    if services.write_holds.held and isinstance(sandbox, Sandbox):
        from hermes_bwrap.permissions.files import held_mounts

        held_mounts.hold(services, sandbox)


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
    keys=(Key("{role}.files.read"), Key("{role}.files.write"), Key("{role}.files.deny"), STRICT),
    flags=(
        ListFlag("--ro", "files.read", PATH, "Read this file or folder."),
        ListFlag("--rw", "files.write", PATH, "Read and change this file or folder."),
        ListFlag("--deny", "files.deny", PATH, "Hide this file or folder, also inside a grant."),
    ),
    works_in_container=True,
    reports=_reports,
)
