"""`agents.base.Adapter` for Hermes."""

from pathlib import Path

from hermes_bwrap.agents.hermes import default_install, desktop_app, installation
from hermes_bwrap.agents.hermes.installation import Installation
from hermes_bwrap.sandbox.plan import PlanFragment

DEFAULT_REQUIREMENT = default_install.REQUIREMENT
default_folder = default_install.folder
find_default_python = default_install.find_python
default_agent = default_install.default_agent
examine = installation.examine
find_bundled = installation.find_bundled
find_desktop = desktop_app.find_desktop
find_installed = installation.find_installed
has_node = installation.has_node


def app_fragment(agent_socket: Path, dashboard: bool) -> PlanFragment:
    """Return what joins Desktop, or a browser that shows the dashboard, to the agent."""
    return desktop_app.fragment(agent_socket) + (desktop_app.DASHBOARD if dashboard else desktop_app.CONNECTION)


def find_default() -> Installation | None:
    """Return the default agent if it is installed."""
    return examine(default_folder() / "bin/hermes") if default_install.is_installed() else None


def missing_default(code: tuple[Path, ...]) -> Installation:
    """Return a placeholder for the default agent, for a plan that is shown and not started."""
    return Installation(default_folder() / "bin/hermes", None, code, ())
