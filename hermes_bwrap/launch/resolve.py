"""Find the app and the agent that a profile means on this machine."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from hermes_bwrap.agents.base import Installation
from hermes_bwrap.agents.registry import AGENT, adapter
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import appimage_cache
from hermes_bwrap.profile import app_formats
from hermes_bwrap.profile.apps import Package, find_package
from hermes_bwrap.profile.browsers import find_browser, is_browser
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.profile.targets import profile_file
from hermes_bwrap.records import Record
from hermes_bwrap.sandbox.distributions import install_fix, this_system


class ResolvedApp(Record):
    """The app that a launch starts."""

    app: Package
    dashboard: bool  # the app is a browser that shows the agent's own pages


def app_path(profile: Profile) -> Path | None:
    """Return the profile's app, or else the agent's desktop app. None means that a browser takes its place."""
    if profile.app.path is None and profile.agent is None:
        raise LaunchError(f"The profile {profile.name} names no app.", 'Add path = "..." under [app].')
    return profile.app.path or adapter().find_desktop()


class Resolver:
    """Finds the installed app and agent, looking for each once. It fetches, unpacks and starts nothing."""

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
        return adapter().examine(agent.path) if agent and agent.path and agent.mode == "sandbox" else None

    @cached_property
    def installed_agent(self) -> Installation | None:
        return adapter().find_installed()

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
            return adapter().find_bundled(package.executable)
        executable = appimage_cache.cached_executable(package.executable)
        return adapter().find_bundled(executable) if executable else None

    @property
    def wants_dashboard(self) -> bool:
        return self.app_path is None or is_browser(self.app_path)

    def own_agent(self) -> Installation | None:
        """Return the named, bundled or installed agent, in that order, or None if the default one has to be used."""
        dashboard = self.wants_dashboard
        if own := self.named_agent or self.bundled_agent:
            return own
        installed = self.installed_agent
        return installed if installed and (not dashboard or installed.has_dashboard()) else None


def find_app(profile: Profile, say: Callable[[str], None] = lambda _: None) -> Package:
    """Return the profile's app, ready to run. Call it on the main thread, as an AppImage is unpacked in a sandbox."""
    return ready(Resolver(profile).package, say)


def ready(package: Package, say: Callable[[str], None]) -> Package:
    """Return the package, unpacked if it is an AppImage."""
    if not package.packed:
        return package
    return appimage_cache.unpacked(package, say)


def resolve_app(profile: Profile, say: Callable[[str], None], resolver: Resolver | None = None) -> ResolvedApp:
    resolver = resolver or Resolver(profile)
    _ = resolver.named_agent  # so that a wrong path is the only thing said
    app = ready(resolver.package, say)
    if profile.agent is None:
        return ResolvedApp(app, dashboard=False)
    if resolver.app_path is None:
        instead = f"{AGENT.desktop_name} is not installed, so this is the agent's dashboard."
        say(f"{instead} For the app, see {AGENT.desktop_url}")
    dashboard = is_browser(app.executable)
    if dashboard and profile.agent.mode == "sandbox" and not adapter().has_node():
        say(f"The dashboard's chat page needs Node.js. {install_fix('node')}")
    return ResolvedApp(app, dashboard)


def unpacking_resolver(profile: Profile, say: Callable[[str], None]) -> Resolver:
    """Return a resolver that also finds an agent inside an AppImage, which is unpacked for that."""
    resolver = Resolver(profile)
    if not resolver.named_agent and resolver.app_path and app_formats.is_appimage(resolver.app_path):
        ready(resolver.package, say)
    return resolver


def find_agent(profile: Profile, say: Callable[[str], None], resolver: Resolver | None = None) -> Installation:
    """Return the agent installation for this profile, installing the default if there is none."""
    resolver = resolver or unpacking_resolver(profile, say)
    if own := resolver.own_agent():
        return own
    say(replacement_notice(resolver) or f"No {AGENT.name} agent is installed: using the default one from PyPI.")
    return adapter().default_agent(say)


def replacement_notice(resolver: Resolver) -> str | None:
    """Return what to say if the default agent takes the place of one that is installed."""
    agent = resolver.profile.agent
    if not agent or agent.mode != "sandbox" or resolver.own_agent() or not (installed := resolver.installed_agent):
        return None
    how = f"`{AGENT.dashboard_build_command}` does it"
    return f"The dashboard of {installed.program} is not built ({how}): using the default agent."


def _browser(profile: Profile) -> Path:
    if browser := find_browser():
        return browser
    command = this_system().install_command("chromium")
    install = f"Install Chromium ({command})" if command else "Install Chromium or Google Chrome (not a snap)"
    raise LaunchError(
        f"Neither {AGENT.desktop_name} nor Chromium was found.",
        f"{install}, pass --app, or set app.path in {profile_file(profile.name)}.",
    )
