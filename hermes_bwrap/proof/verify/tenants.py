"""The real app and agent of a profile, as far as they are installed. Nothing is downloaded."""

from dataclasses import dataclass, replace
from pathlib import Path

from hermes_bwrap.agent import default
from hermes_bwrap.agent.installation import Installation
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import cast
from hermes_bwrap.launch.cast import Cast
from hermes_bwrap.profile.apps import Package
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.proof.verify.verdicts import silence

_NO_APP = Cast(Package(Path("/nonexistent"), ()), dashboard=False)  # its sandbox can be tried all the same
_NOT_OURS = {
    "attach": "The agent is attached: verify neither confines it nor connects to it.",
    "container": "The agent is in a container, which verify does not probe.",
}


@dataclass(frozen=True)
class Tenants:
    cast: Cast
    no_app: str  # the reason, or nothing
    agent: Installation | str  # or why it has no sandbox


def find_tenants(profile: Profile) -> Tenants:
    without_path = replace(profile, agent=profile.agent and replace(profile.agent, path=None))  # it may be missing
    try:
        found, no_app = cast.find_cast(without_path, silence), ""
    except LaunchError as error:
        found, no_app = _NO_APP, str(error)
    try:
        return Tenants(found, no_app, _agent(profile))
    except LaunchError as error:
        return Tenants(found, no_app, str(error))


def _agent(profile: Profile) -> Installation | str:
    if profile.agent is None:
        return "The profile has no agent."
    if profile.agent.mode in _NOT_OURS:
        return _NOT_OURS[profile.agent.mode]
    search = cast.Search(profile)
    if own := search.own_agent():
        return own
    if not default.is_installed():
        return "No agent is installed yet. Start the profile once, which installs one, or set agent.path."
    return cast.find_agent(profile, silence, search)
