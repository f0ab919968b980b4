"""Advise the user on the agent's settings: data to import, a backend that cannot work, a local model."""

import asyncio
import contextlib
import functools
import os
from collections.abc import Awaitable

from hermes_bwrap.agents.registry import AGENT, inspector
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.permissions.held_keys import home
from hermes_bwrap.permissions.network import bridges
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.permissions.registry import KEYS
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.editor import Add, edit_profile
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.profile.targets import command_for
from hermes_bwrap.sandbox.sockets import listening_ports

SERVERS = {11434: "Ollama", 1234: "LM Studio"}


def announce_notices(context: LaunchContext) -> None:
    """Tell the user if there is data to import, or if the agent's terminal backend cannot work."""
    profile, paths = context.profile, context.paths
    for notice in filter(None, (import_notice(profile), inspector().backend_warning(profile, paths.agent_home))):
        context.announce(notice)


def import_notice(profile: Profile) -> str | None:
    """Return what a first launch says when there is something to import."""
    if not profile.has_agent_home or os.path.lexists(directories.home(profile.name, "agent") / AGENT.home_name):
        return None
    if not (source := inspector().find_home()):
        return None
    command = command_for("import", profile)
    # This launch gives the agent an empty database and default settings, which a plain import would keep.
    return (
        f"The agent starts without the settings, keys and chats in {source}: "
        f"to copy them, close it and run `{command} --overwrite`, which replaces any chats made here."
    )


async def offer_key_import(context: LaunchContext, agent_started: Awaitable[None]) -> None:
    """Say, once for a profile, that the keys in the agent's home can be held outside it."""
    await agent_started
    profile, marker = context.profile, context.paths.state / "offered-key-import"
    with contextlib.suppress(OSError, LaunchError):
        if not marker.exists() and (names := home.movable(await asyncio.to_thread(home.secrets, profile))):
            marker.touch()
            context.announce(
                f"The agent can read {', '.join(names)}. To hold keys outside its sandbox, close it and run "
                f"`{command_for('key import', profile)}`."
            )


async def offer_local_models(context: LaunchContext, agent_started: Awaitable[None]) -> None:
    """Offer, once for each, to forward a model server on the host to an agent that has no model yet."""
    await agent_started
    profile, paths = context.profile, context.paths
    if not profile.has_agent_home or not profile.file or inspector().has_model(paths.agent_home):
        return
    network = profile.settings("agent").network
    listening = await asyncio.to_thread(listening_ports, "self")  # nothing is sent to a server that is not ours
    for port in sorted(listening & SERVERS.keys() - {*network.forward, *network.publish}, reverse=True):
        try:
            (paths.state / f"offered-{port}").touch(exist_ok=False)
        except OSError:
            continue
        await _ask(context, port)


async def _ask(context: LaunchContext, port: int) -> None:
    profile, server, prompts = context.profile, SERVERS[port], context.services.prompts
    body = f"The agent has no model yet, and {server} seems to be running on this computer, on port {port}. "
    body += "The agent could then use all that this server offers."
    summary, take = f"Let {prompts.app_name} use {server}?", functools.partial(_take, context, port)
    if choice := await prompts.ask(summary, body, {"allow": "Allow", "no": "No"}, late=take):
        await take(choice)
    else:
        grant = f"{command_for('grant', profile)} --forward {port}"
        context.say(f"{server} seems to be running. To let the agent use it: {grant}")


async def _take(context: LaunchContext, port: int, choice: str) -> None:
    if choice == "allow":
        try:
            edits = [Add("agent.network.forward", port)]
            await asyncio.to_thread(
                edit_profile, context.profile, edits, lambda new: bridges.check(Grantee(new, "agent")), KEYS
            )
            context.reload()
            news = inspector().local_model_advice(port)
        except (LaunchError, OSError) as error:
            news = f"{SERVERS[port]} could not be forwarded. {error}"
        context.announce(news)
