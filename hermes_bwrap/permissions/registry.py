"""The list of permissions, and what is done with all of them. A new one is a file beside this and a line here."""

from collections.abc import Iterable

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions import (
    browser,
    checkpoints,
    clipboard,
    commands,
    debug,
    environment,
    exchange,
    files,
    handover,
    held_keys,
    limits,
    links,
    microphone,
    network,
    notifications,
    private_git,
    projects,
    requests,
    speakers,
)
from hermes_bwrap.permissions.files.survey import take_survey
from hermes_bwrap.permissions.files.view import Survey
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, Permission
from hermes_bwrap.permissions.reporting import Reports
from hermes_bwrap.profile.builtin import COMMAND
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.profile.targets import find_profile, is_profile
from hermes_bwrap.records import replace
from hermes_bwrap.sandbox.plan import NAMESPACES, Mount, Plan, PlanFragment

# In the order of the plan and of `explain`.
PERMISSIONS = (
    exchange.PERMISSION,
    files.PERMISSION,
    projects.PERMISSION,
    checkpoints.PERMISSION,
    private_git.PERMISSION,
    network.PERMISSION,
    held_keys.PERMISSION,
    clipboard.PERMISSION,
    handover.PERMISSION,
    commands.PERMISSION,
    links.PERMISSION,
    requests.PERMISSION,
    notifications.PERMISSION,
    speakers.PERMISSION,
    microphone.PERMISSION,
    browser.PERMISSION,
    debug.PERMISSION,
    environment.PERMISSION,
    limits.PERMISSION,
)
KEYS = tuple(key for permission in PERMISSIONS for key in permission.keys)
FLAGS = tuple(flag for permission in PERMISSIONS for flag in permission.flags)


def load_profile(target: str) -> Profile:
    """Return the profile that TARGET names: a profile's name, a .toml file, an executable or an app's folder."""
    return find_profile(target, KEYS)


def load_profile_or_exec(target: str) -> Profile:
    """Return TARGET's profile. `exec` stands for the runs of that command."""
    return COMMAND if target == COMMAND.name and not is_profile(target) else load_profile(target)


def check(profile: Profile) -> Survey:
    """Refuse a grant that cannot be given, before anything starts or is saved. Return the survey that was taken."""
    refuse_unenforceable(profile)
    survey = take_survey(profile)
    for role in profile.roles:
        plan_fragment(Grantee(profile, role, survey=survey))  # for the errors that it raises
    return survey


def refuse_unenforceable(profile: Profile) -> None:
    """Refuse rules for an attached agent. A `deny` that was quietly ignored would look like protection."""
    if profile.agent and profile.agent.mode == "attach":
        keys = ["agent.path (--agent)"] if profile.agent.path else []
        keys += [name for name in keys_set_for_agent(profile, PERMISSIONS) if name.startswith("agent.")]
        if keys:
            raise LaunchError(
                f"{', '.join(keys)} cannot hold for an attached agent, which hermes-bwrap neither starts nor confines.",
                f'Leave {"them" if keys[1:] else "it"} out, or set agent.mode to "sandbox" or "container".',
            )


def keys_set_for_agent(profile: Profile, permissions: Iterable[Permission]) -> list[str]:
    """Return those keys of these permissions that are not at their default, leaving out the app's and the desktop's."""
    names = (key.dotted("agent") for each in permissions for key in each.keys if key.is_set(profile, "agent"))
    return [name for name in names if not name.startswith(("app.", "permissions."))]


def make_mount_points(
    profile: Profile, survey: Survey, services: LaunchServices, earlier: Survey | None = None
) -> Survey:
    """Make the folders that are to be mounted and do not exist yet. Return a survey that includes them."""
    exchange.require(profile)
    return files.make_path_folders(profile, survey, services, earlier)


def plan_fragment(grantee: Grantee) -> PlanFragment:
    """Return every permission's part of the grantee's plan."""
    return sum((permission.fragment(grantee) for permission in PERMISSIONS), PlanFragment())


def file_mounts(grantee: Grantee) -> tuple[Mount, ...]:
    """Return the mounts that the file grants and the projects give."""
    return tuple(mount for each in PERMISSIONS if each.mounts_files for mount in each.fragment(grantee).mounts)


def finish_plan(grantee: Grantee, plan: Plan) -> Plan:
    """Return a plan that has all its fragments, with the changes that depend on the whole of it."""
    plan = replace(plan, nested_namespaces=NAMESPACES in plan.contents.system_calls)
    for permission in PERMISSIONS:
        plan = permission.finish(grantee, plan)
    return plan


def private_variables(grantee: Grantee) -> dict[str, str]:
    return {name: value for each in PERMISSIONS for name, value in each.private_variables(grantee).items()}


def reports() -> list[Reports]:
    return [permission.reports() for permission in PERMISSIONS]
