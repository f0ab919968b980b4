"""Which app and which agent a profile stands for on this machine."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from hermes_bwrap.agent import client, installation
from hermes_bwrap.agent.installation import Installation
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile import bundles
from hermes_bwrap.profile.apps import Package, find_package
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.profile.targets import profile_file
from hermes_bwrap.records import Record


class Cast(Record):
    app: Package
    dashboard: bool  # the app is a browser that shows the agent's own pages


def app_path(profile: Profile) -> Path | None:
    """None means that a browser has to stand in."""
    if profile.app.path is None and profile.agent is None:
        raise LaunchError(f"The profile {profile.name} names no app.", 'Add path = "..." under [app].')
    return profile.app.path or client.find_desktop()


class Search:
    """What is there already, each looked for once. It fetches, unpacks and starts nothing."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile

    @cached_property
    def app_path(self) -> Path | None:
        return app_path(self.profile)

    @cached_property
    def package(self) -> Package:
        return find_package(self.app_path or _browser(self.profile))

    @cached_property
    def named_agent(self) -> Installation | None:
        agent = self.profile.agent
        return installation.examine(agent.path) if agent and agent.path and agent.mode == "sandbox" else None

    @cached_property
    def installed_agent(self) -> Installation | None:
        return installation.find_installed()

    @cached_property
    def bundled_agent(self) -> Installation | None:
        """The agent inside the app. An AppImage shows its own only once it has been unpacked."""
        if self.wants_dashboard:
            return None
        try:
            package = self.package
        except LaunchError:  # a missing app is reported where the app is needed
            return None
        if not package.packed:
            return installation.find_bundled(package.executable)
        from hermes_bwrap.launch import appimages

        executable = appimages.cached_executable(package.executable)
        return installation.find_bundled(executable) if executable else None

    @property
    def wants_dashboard(self) -> bool:
        return self.app_path is None or client.is_browser(self.app_path)

    def own_agent(self) -> Installation | None:
        """None means that the default one has to stand in."""
        dashboard = self.wants_dashboard
        if own := self.named_agent or self.bundled_agent:
            return own
        installed = self.installed_agent
        return installed if installed and (not dashboard or installed.has_dashboard()) else None


def find_app(profile: Profile, say: Callable[[str], None] = lambda _: None) -> Package:
    """Ready to run. Call it on the main thread, since an AppImage is unpacked in a sandbox."""
    return ready(Search(profile).package, say)


def ready(package: Package, say: Callable[[str], None]) -> Package:
    if not package.packed:
        return package
    from hermes_bwrap.launch.appimages import unpacked

    return unpacked(package, say)


def find_cast(profile: Profile, say: Callable[[str], None], search: Search | None = None) -> Cast:
    search = search or Search(profile)
    _ = search.named_agent  # so that a wrong path is the only thing said
    app = ready(search.package, say)
    if profile.agent is None:
        return Cast(app, dashboard=False)
    if search.app_path is None:
        say(f"Hermes Desktop is not installed, so this is the agent's dashboard. For the app, see {client.UPSTREAM}")
    dashboard = client.is_browser(app.executable)
    if dashboard and profile.agent.mode == "sandbox" and not installation.has_node():
        from hermes_bwrap.sandbox.distributions import install_fix

        say(f"The dashboard's chat page needs Node.js. {install_fix('node')}")
    return Cast(app, dashboard)


def full_search(profile: Profile, say: Callable[[str], None]) -> Search:
    """Return a search that also finds an agent inside an AppImage, which is unpacked for that."""
    search = Search(profile)
    if not search.named_agent and search.app_path and bundles.is_appimage(search.app_path):
        ready(search.package, say)
    return search


def find_agent(profile: Profile, say: Callable[[str], None], search: Search | None = None) -> Installation:
    """The one that a launch would use."""
    search = search or full_search(profile, say)
    if own := search.own_agent():
        return own
    from hermes_bwrap.agent.default import default_agent

    say(replacement_notice(search) or "No Hermes agent is installed: using the default one from PyPI.")
    return default_agent(say)


def replacement_notice(search: Search) -> str | None:
    """Return what to say if the default agent takes the place of one that is installed."""
    agent = search.profile.agent
    if not agent or agent.mode != "sandbox" or search.own_agent() or not (installed := search.installed_agent):
        return None
    return f"The dashboard of {installed.program} is not built (`hermes dashboard` does it): using the default agent."


def _browser(profile: Profile) -> Path:
    if browser := client.find_browser():
        return browser
    from hermes_bwrap.sandbox.distributions import this_system

    command = this_system().install_command("chromium")
    install = f"Install Chromium ({command})" if command else "Install Chromium or Google Chrome (not a snap)"
    raise LaunchError(
        "Neither Hermes Desktop nor Chromium was found.",
        f"{install}, pass --app, or set app.path in {profile_file(profile.name)}.",
    )
