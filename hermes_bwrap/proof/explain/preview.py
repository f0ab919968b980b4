"""Build the plans that a launch would, with placeholders for whatever it would first have to fetch or unpack."""

from dataclasses import replace
from pathlib import Path

from hermes_bwrap.agents.base import Installation
from hermes_bwrap.agents.registry import AGENT, adapter
from hermes_bwrap.display.host.settings import Settings
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import appimage_cache, backends, plans
from hermes_bwrap.launch.backends.container import backend as container
from hermes_bwrap.launch.folders import LaunchPaths
from hermes_bwrap.launch.resolve import ResolvedApp, Resolver
from hermes_bwrap.permissions.availability import available
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.permissions.report_inputs import PlannedSandbox
from hermes_bwrap.profile.apps import Package
from hermes_bwrap.profile.browsers import is_browser
from hermes_bwrap.profile.model import Profile

SOCKETS = Path("SOCKETS")  # stands for the folder that each launch makes

_NO_DESKTOP = Settings()


class PlanPreview:
    """A profile's plans, and notes on where they differ from a real launch's."""

    def __init__(self, profile: Profile) -> None:
        profile, left_out = available(profile)
        self._survey = backends.check(profile)
        self.notes = [grant.notice for grant in left_out]  # on what is left out, and on the placeholders
        self._profile, self._resolver = profile, Resolver(profile)
        self._paths = LaunchPaths(profile.name, SOCKETS)

    def parts(self, settings: Settings = _NO_DESKTOP) -> list[PlannedSandbox]:
        profile, package = self._profile, self._package()
        dashboard = bool(profile.agent) and is_browser(package.executable)
        app, agent = Grantee(profile, "app", SOCKETS, self._survey), Grantee(profile, "agent", SOCKETS, self._survey)
        parts = [PlannedSandbox(app, plans.for_app(app, ResolvedApp(package, dashboard), self._paths, settings))]
        if profile.agent and profile.agent.mode == "sandbox":
            parts.append(PlannedSandbox(agent, plans.for_agent(agent, self._agent(), dashboard, self._paths)))
        elif profile.agent and profile.agent.mode == "container":
            parts.append(
                PlannedSandbox(agent, container.plan_for(agent, self._paths.agent_home, SOCKETS / "container"), True)
            )
        return parts

    def _package(self) -> Package:
        path = self._resolver.app_path
        try:
            package = self._resolver.package
        except LaunchError as error:
            if path and self._profile.target == str(path):  # a mistyped TARGET has nothing to explain
                raise
            self.notes.append(f"{error.cause} The app's own files are left out here.")
            return Package(path or Path("app"), ())
        if path is None:
            self.notes.append(
                f"{AGENT.desktop_name} was not found, so the app is its dashboard in {package.executable}."
            )
        if not package.packed:
            return package
        copy = appimage_cache.copy_folder(package.executable)
        self.notes.append(f"The app runs from an unpacked copy of {package.executable}.")
        if self._profile.agent and not self._profile.agent.path and not copy.exists():
            self.notes.append("It is not unpacked yet. If it has an agent inside, a launch takes that one instead.")
        return replace(package, contents=(copy,))

    def _agent(self) -> Installation:
        try:
            if found := self._resolver.own_agent() or adapter().find_default():
                return found
        except LaunchError as error:
            self.notes.append(f"{error.cause} The agent's own files are left out here.")
            return adapter().missing_default(())
        self.notes.append("No usable agent is installed: a launch would fetch the default one, and mount its code.")
        return adapter().missing_default((adapter().default_folder(),))
