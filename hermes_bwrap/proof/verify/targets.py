"""The real app and agent of a profile, as far as they are installed. Nothing is downloaded."""

from dataclasses import dataclass, replace
from pathlib import Path

from hermes_bwrap.agents.base import Installation
from hermes_bwrap.agents.registry import adapter
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import resolve
from hermes_bwrap.launch.resolve import ResolvedApp
from hermes_bwrap.profile.apps import Package
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.proof.verify.results import silence

_NO_APP = ResolvedApp(Package(Path("/nonexistent"), ()), dashboard=False)  # its sandbox can be tried all the same
_NOT_OURS = {
    "attach": "The agent is attached: verify neither confines it nor connects to it.",
    "container": "The agent is in a container, which verify does not probe.",
}


@dataclass(frozen=True)
class Targets:
    """The app and the agent to start, or why each cannot be."""

    resolved: ResolvedApp
    no_app: str  # the reason, or nothing
    agent: Installation | str  # or why it has no sandbox


def find_targets(profile: Profile) -> Targets:
    without_path = replace(profile, agent=profile.agent and replace(profile.agent, path=None))  # it may be missing
    try:
        found, no_app = resolve.resolve_app(without_path, silence), ""
    except LaunchError as error:
        found, no_app = _NO_APP, str(error)
    try:
        return Targets(found, no_app, _agent(profile))
    except LaunchError as error:
        return Targets(found, no_app, str(error))


def _agent(profile: Profile) -> Installation | str:
    if profile.agent is None:
        return "The profile has no agent."
    if profile.agent.mode in _NOT_OURS:
        return _NOT_OURS[profile.agent.mode]
    resolver = resolve.Resolver(profile)
    if own := resolver.own_agent():
        return own
    if not adapter().find_default():
        return "No agent is installed yet. Start the profile once, which installs one, or set agent.path."
    return resolve.find_agent(profile, silence, resolver)
