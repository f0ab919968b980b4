"""Offer, once, to forward a model server that runs on the host to an agent that has no model yet."""

import asyncio

from hermes_bwrap.agent.model_settings import has_model
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch.stage import Stage, announce
from hermes_bwrap.permissions.catalogue import unlaunched
from hermes_bwrap.permissions.network import plan
from hermes_bwrap.permissions.network.ports import listening_ports
from hermes_bwrap.profile.editing import Add, edit_profile
from hermes_bwrap.profile.targets import command_for

SERVERS = {11434: "Ollama", 1234: "LM Studio"}


async def offer(stage: Stage) -> None:
    agent = stage.profile.agent
    if agent is None or agent.mode == "attach" or not stage.profile.file or has_model(stage.layout.agent_home):
        return
    listening = await asyncio.to_thread(listening_ports, "self")  # nothing is sent to a server that is not ours
    for port in sorted(listening & SERVERS.keys() - {*agent.network.forward, *agent.network.publish}, reverse=True):
        try:
            (stage.layout.state / f"offered-{port}").touch(exist_ok=False)
        except OSError:
            continue
        await _ask(stage, port)


async def _ask(stage: Stage, port: int) -> None:
    profile, server = stage.profile, SERVERS[port]
    body = f"The agent has no model yet, and {server} seems to be running on this computer, on port {port}. "
    body += "The agent could then use all that this server offers."
    choice = await stage.host.prompts.ask(f"Let {profile.name} use {server}?", body, {"allow": "Allow", "no": "No"})
    if choice is None:
        grant = f"{command_for('grant', profile)} --forward {port}"
        stage.say(f"{server} seems to be running. To let the agent use it: {grant}")
    elif choice == "allow":
        try:
            edit = Add("agent.network.forward", port)
            await asyncio.to_thread(edit_profile, profile, [edit], lambda new: plan.check(unlaunched(new, "agent")))
            stage.orders["reload"]()
            news = f"In Hermes's settings, choose a custom endpoint with the address http://127.0.0.1:{port}/v1"
        except (LaunchError, OSError) as error:
            news = f"{server} could not be forwarded. {error}"
        announce(profile.name, news, stage.say)
