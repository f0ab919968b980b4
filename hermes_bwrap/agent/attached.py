"""What a profile must say, and may not say, about an agent that is already running."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import fields

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile import places
from hermes_bwrap.profile.model import SWITCHES, Agent, Attach, Profile

MAX_TOKEN = 4096
CAVEAT = "An attached agent's token is not rotated, and with it the app has a shell wherever that agent runs."


def settings(profile: Profile) -> Attach:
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
    return {"application": places.PRODUCT, "profile": profile.name}


def keyring_entry(profile: Profile) -> dict[str, str]:
    """The address is part of it, so that a changed profile never shows one agent the token of another."""
    attach = settings(profile)
    return keyring_entries(profile) | {"agent": str(attach.socket or attach.url).rstrip("/")}


def set_command(profile: Profile) -> str:
    return f"hermes-bwrap token set {shlex.quote(profile.target or profile.name)}"


def checked_token(text: str, what: str) -> str:
    """It goes into a header and a variable, where a line break would mean something."""
    if not re.fullmatch(f"[!-~]{{1,{MAX_TOKEN}}}", token := text.strip()):
        raise LaunchError(
            f"{what} is not one word of ASCII, of at most {MAX_TOKEN} characters." if token else f"{what} is empty.",
            "Give only the value of the agent's HERMES_DASHBOARD_SESSION_TOKEN.",
        )
    return token


def refuse_unenforceable(profile: Profile) -> None:
    """A `deny` that was quietly ignored would look like protection."""
    if profile.agent and profile.agent.mode == "attach" and (keys := list(_unenforceable(profile.agent))):
        raise LaunchError(
            f"{', '.join(keys)} cannot hold for an attached agent, which hermes-bwrap neither starts nor confines.",
            f'Leave {"them" if keys[1:] else "it"} out, or set agent.mode to "sandbox" or "container".',
        )


def _unenforceable(agent: Agent) -> Iterator[str]:
    if agent.path:
        yield "agent.path (--agent)"
    yield from (f"agent.{name}" for name in SWITCHES if getattr(agent, name))
    for name in ("files", "network", "commands"):
        table = getattr(agent, name)
        yield from (f"agent.{name}.{key.name}" for key in fields(table) if getattr(table, key.name) != key.default)
