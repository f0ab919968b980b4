"""Where the agent runs. Every mode answers on the same socket, so the app's sandbox is the same in each."""

import importlib
from collections.abc import Callable

from hermes_bwrap.launch.cast import Search
from hermes_bwrap.launch.modes.base import Mode
from hermes_bwrap.permissions import catalogue
from hermes_bwrap.permissions.availability import available
from hermes_bwrap.profile.model import Profile


def prepare(profile: Profile, dashboard: bool, say: Callable[[str], None], search: Search | None = None) -> Mode | None:
    """Check all that can be checked before anything is made. Each mode is a module here with this function."""
    if profile.agent is None:
        return None
    if profile.agent.mode == "sandbox":  # the only one that looks for an installed agent
        from hermes_bwrap.launch.modes import sandbox

        return sandbox.prepare(profile, dashboard, say, search)
    mode: Mode = importlib.import_module(f"{__name__}.{profile.agent.mode}").prepare(profile, dashboard, say)
    return mode


def check(profile: Profile) -> None:
    """Refuse what would stop a launch in this profile's mode. A grant that it would leave out does not."""
    profile, _ = available(profile)
    catalogue.check(profile)
    if profile.agent and profile.agent.mode == "container":
        from hermes_bwrap.launch.modes import container

        container.check(profile)
