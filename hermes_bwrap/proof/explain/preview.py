"""The plans that a launch would draw up, with stand-ins for whatever it would first have to fetch or unpack."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from hermes_bwrap.agent import client, default
from hermes_bwrap.agent.installation import Installation, examine
from hermes_bwrap.display.host.settings import Settings
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import appimages, modes, plans
from hermes_bwrap.launch.cast import Cast, Search
from hermes_bwrap.permissions.availability import available
from hermes_bwrap.permissions.base import Holder
from hermes_bwrap.profile.apps import Package
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.sandbox.plan import Plan

SOCKETS = Path("SOCKETS")  # stands for the folder that each launch makes

_NO_DESKTOP = Settings()


class Part(NamedTuple):
    holder: Holder
    plan: Plan
    in_container: bool = False


class Preview:
    def __init__(self, profile: Profile) -> None:
        profile, left_out = available(profile)
        modes.check(profile)
        self.notes = [grant.notice for grant in left_out]  # on what is left out, and on what stands in
        self._profile, self._search = profile, Search(profile)
        self._layout = plans.Layout(profile.name, SOCKETS)

    def parts(self, settings: Settings = _NO_DESKTOP) -> list[Part]:
        profile, package = self._profile, self._package()
        dashboard = bool(profile.agent) and client.is_browser(package.executable)
        app, agent = Holder(profile, "app", SOCKETS), Holder(profile, "agent", SOCKETS)
        parts = [Part(app, plans.app_plan(app, Cast(package, dashboard), self._layout, settings))]
        if profile.agent and profile.agent.mode == "sandbox":
            parts.append(Part(agent, plans.agent_plan(agent, self._agent(), dashboard, self._layout)))
        elif profile.agent and profile.agent.mode == "container":
            from hermes_bwrap.launch.modes import container

            parts.append(Part(agent, container.plan_for(agent, self._layout.agent_home, SOCKETS / "container"), True))
        return parts

    def _package(self) -> Package:
        path = self._search.app_path
        try:
            package = self._search.package
        except LaunchError as error:
            if path and self._profile.target == str(path):  # a mistyped TARGET has nothing to explain
                raise
            self.notes.append(f"{error.cause} The app's own files are left out here.")
            return Package(path or Path("app"), ())
        if path is None:
            self.notes.append(f"Hermes Desktop was not found, so the app is its dashboard in {package.executable}.")
        if not package.packed:
            return package
        copy = appimages.copy_folder(package.executable)
        self.notes.append(f"The app runs from an unpacked copy of {package.executable}.")
        if self._search.profile.agent and not self._search.profile.agent.path and not copy.exists():
            self.notes.append("It is not unpacked yet. If it has an agent inside, a launch takes that one instead.")
        return replace(package, contents=(copy,))

    def _agent(self) -> Installation:
        program = default.folder() / "bin/hermes"
        try:
            if own := self._search.own_agent():
                return own
            if program.exists():
                return examine(program)
        except LaunchError as error:
            self.notes.append(f"{error.cause} The agent's own files are left out here.")
            return Installation(program, None, (), ())
        self.notes.append("No usable agent is installed: a launch would fetch the default one, and mount its code.")
        return Installation(program, None, (default.folder(),), ())
