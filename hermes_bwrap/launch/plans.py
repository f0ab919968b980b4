"""Turn a profile into the plan of the app's or the agent's sandbox. `sandbox/argv.py` makes bwrap's arguments of it."""

from hermes_bwrap.agents.base import Installation
from hermes_bwrap.agents.registry import adapter
from hermes_bwrap.display import theme
from hermes_bwrap.display.host.settings import Settings
from hermes_bwrap.launch import agent_system_prompt
from hermes_bwrap.launch.folders import LaunchPaths
from hermes_bwrap.launch.resolve import ResolvedApp
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.permissions.registry import finish_plan, plan_fragment
from hermes_bwrap.profile.apps import Package
from hermes_bwrap.sandbox import base
from hermes_bwrap.sandbox.plan import NAMESPACES, Plan, PlanFragment, in_place, variables

_SINGLETONS = ("Lock", "Socket", "Cookie")


def for_app(grantee: Grantee, resolved: ResolvedApp, paths: LaunchPaths, settings: Settings) -> Plan:
    profile, package = grantee.profile, resolved.app
    contents = (
        _app_fragment(package, paths) + theme.window_fragment(paths.sockets / "wayland") + theme.fragment(settings)
    )
    if profile.agent:
        contents += adapter().app_fragment(paths.sockets / "agent", resolved.dashboard)
    contents += plan_fragment(grantee) + PlanFragment(arguments=profile.app.args)
    return finish_plan(grantee, Plan("the app", package.command, contents, guest=True))


def for_agent(grantee: Grantee, agent: Installation, dashboard: bool, paths: LaunchPaths) -> Plan:
    contents = base.base_fragment(paths.name, paths.agent_home) + code_fragment(agent, dashboard)
    contents += plan_fragment(grantee) + agent_system_prompt.fragment(grantee)
    return finish_plan(grantee, Plan("the agent", agent.command(dashboard, contents.pinned), contents, guest=True))


def for_shell(grantee: Grantee, code: Installation | Package, paths: LaunchPaths) -> Plan:
    """Return the plan of the agent's sandbox, or of the app's without a window, with a shell as its program."""
    if isinstance(code, Package):
        plan = finish_plan(
            grantee, Plan("the app", (), _app_fragment(code, paths) + plan_fragment(grantee), guest=True)
        )
    else:
        plan = for_agent(grantee, code, False, paths)
    return plan.extended(PlanFragment(variables=variables("the terminal", TERM=base.TERMINAL))).running([base.SHELL])


def code_fragment(agent: Installation, dashboard: bool) -> PlanFragment:
    """Return the agent's code and the programs that it cannot run without."""
    return agent.fragment() + PlanFragment(needed=(str(agent.program), *(["node"] if dashboard else [])))


def _app_fragment(package: Package, paths: LaunchPaths) -> PlanFragment:
    outside_usr = [path for path in package.contents if not path.is_relative_to("/usr")]
    return base.base_fragment(paths.name, paths.app_home) + PlanFragment(
        mounts=tuple(in_place(path, "the app's package", origin="app.path") for path in outside_usr),
        # The lock of a killed launch names a process that may well exist in the next one.
        leftovers=tuple(f".config/{folder}/Singleton{name}" for folder in ("*", "*/*") for name in _SINGLETONS),
        preparations=(("guest.relaunch",),),
        system_calls=(NAMESPACES,),  # Chromium builds its own sandbox from them
    )
