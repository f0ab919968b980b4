"""Choose where the agent runs, by agent.mode. All backends answer on one socket, so the app's sandbox never differs."""

import importlib
from collections.abc import Callable

from hermes_bwrap.launch.backends import bwrap
from hermes_bwrap.launch.backends.base import Backend, BackendModule
from hermes_bwrap.launch.resolve import Resolver
from hermes_bwrap.permissions import registry
from hermes_bwrap.permissions.availability import available
from hermes_bwrap.permissions.files.view import Survey
from hermes_bwrap.profile.model import Profile


def prepare(
    profile: Profile, dashboard: bool, say: Callable[[str], None], resolver: Resolver | None = None
) -> Backend | None:
    """Return the profile's backend, or None if it has no agent. It checks all that it can, and starts nothing."""
    if profile.agent is None:
        return None
    if profile.agent.mode == "sandbox":  # the only one that looks for an installed agent
        return bwrap.prepare(profile, dashboard, say, resolver)
    return _module(profile.agent.mode).prepare(profile, dashboard, say)


def check(profile: Profile) -> Survey:
    """Refuse what would stop a launch in this profile's mode, and return the survey of the grants that it would get."""
    profile, _ = available(profile)
    survey = registry.check(profile)
    if profile.agent and profile.agent.mode == "container":
        _module("container").check(profile, survey)
    return survey


def _module(mode: str) -> BackendModule:
    """Import a backend that needs asyncio, and so is kept out of other launches' first phase."""
    return importlib.import_module(f"{__name__}.{mode}.backend")
