"""From a profile to the plans of the app's and the agent's sandboxes."""

from hermes_bwrap.agent import client, server
from hermes_bwrap.agent.installation import Installation
from hermes_bwrap.display import look
from hermes_bwrap.display.host.settings import Settings
from hermes_bwrap.launch.cast import Cast
from hermes_bwrap.launch.command import command_plan
from hermes_bwrap.launch.layout import Layout
from hermes_bwrap.permissions import browser, commands, hint, network
from hermes_bwrap.permissions.base import Holder
from hermes_bwrap.permissions.catalogue import granted
from hermes_bwrap.profile.apps import Package
from hermes_bwrap.profile.model import Agent
from hermes_bwrap.records import replace
from hermes_bwrap.sandbox import base
from hermes_bwrap.sandbox.plan import Piece, Plan, in_place, variables

__all__ = ["Layout", "agent_plan", "app_plan", "command_plan", "shell_plan"]

_SINGLETONS = ("Lock", "Socket", "Cookie")


def app_plan(holder: Holder, cast: Cast, layout: Layout, settings: Settings) -> Plan:
    contents = _app_contents(cast.app, layout) + look.window(layout.sockets / "wayland")
    contents += look.look(settings)
    if holder.profile.agent:
        contents += client.piece(layout.sockets / "agent") + (client.DASHBOARD if cast.dashboard else client.CONNECTION)
    contents += granted(holder) + Piece(arguments=holder.profile.app.args)
    return Plan("the app", cast.app.command, contents, guest=True, nested_namespaces=True)


def agent_plan(holder: Holder, agent: Installation, dashboard: bool, layout: Layout) -> Plan:
    contents = base.habitat(layout.name, layout.agent_home) + server.piece(agent) + granted(holder)
    pinned = (*network.PROXY_VARIABLES, *(browser.VARIABLES if holder.settings.browser else ()))
    plan = Plan("the agent", server.command(agent, dashboard, pinned), contents + hint.piece(holder), guest=True)
    needed = (str(agent.program), *(["node"] if dashboard else []))
    return commands.restricted(plan, (holder.profile.agent or Agent()).commands, needed)


def shell_plan(holder: Holder, tenant: Installation | Package, layout: Layout) -> Plan:
    """The agent's sandbox, or the app's without a window, around a shell."""
    terminal = Piece(variables=variables("the terminal", TERM=base.TERMINAL))
    if isinstance(tenant, Installation):
        plan = agent_plan(holder, tenant, False, layout)
    else:
        plan = Plan("the app", (), _app_contents(tenant, layout) + granted(holder), guest=True, nested_namespaces=True)
    return replace(plan, contents=plan.contents + terminal).running([base.SHELL])


def _app_contents(package: Package, layout: Layout) -> Piece:
    return base.habitat(layout.name, layout.app_home) + Piece(
        mounts=(
            *(in_place(path, "the app's package") for path in package.contents if not path.is_relative_to("/usr")),
        ),
        # The lock of a killed launch names a process that may well exist in the next one.
        leftovers=tuple(f".config/{folder}/Singleton{name}" for folder in ("*", "*/*") for name in _SINGLETONS),
    )
