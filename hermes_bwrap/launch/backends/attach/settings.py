"""Read and check a profile's settings for an agent that is already running."""

import re
import shlex

from hermes_bwrap.agents.registry import AGENT
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.model import Attach, Profile

MAX_TOKEN = 4096
CAVEAT = "An attached agent's token is not rotated, and with it the app has a shell wherever that agent runs."


def table(profile: Profile) -> Attach:
    """Return [agent.attach]. Raise unless the profile attaches, and names exactly one of url and socket."""
    if profile.agent is None or profile.agent.mode != "attach":
        raise LaunchError(
            f"The profile {profile.name} does not attach to an agent.",
            f'Set mode = "attach" under [agent] in {profile.file}, and url or socket under [agent.attach].',
        )
    attach = profile.agent.attach
    if (attach.url is None) == (attach.socket is None):
        raise LaunchError(
            f"The profile {profile.name} has {'both' if attach.url else 'neither'} of agent.attach.url and "
            "agent.attach.socket.",
            f"Give exactly one of them in {profile.file}.",
        )
    return attach


def keyring_entries(profile: Profile) -> dict[str, str]:
    """Return the keyring attributes that match every token of this profile."""
    return {"application": directories.PRODUCT, "profile": profile.name}


def keyring_entry(profile: Profile) -> dict[str, str]:
    """Return the token's keyring attributes. They include the address, so that no agent is sent another's token."""
    attach = table(profile)
    return keyring_entries(profile) | {"agent": str(attach.socket or attach.url).rstrip("/")}


def set_command(profile: Profile) -> str:
    """Return the command line with which the user stores the token."""
    return f"hermes-bwrap token set {shlex.quote(profile.target or profile.name)}"


def checked_token(text: str, what: str) -> str:
    """Return the token if it is one word of ASCII. In a header or a variable, a line break would mean something."""
    if not re.fullmatch(f"[!-~]{{1,{MAX_TOKEN}}}", token := text.strip()):
        raise LaunchError(
            f"{what} is not one word of ASCII, of at most {MAX_TOKEN} characters." if token else f"{what} is empty.",
            f"Give only the value of the agent's {AGENT.token_variable}.",
        )
    return token
