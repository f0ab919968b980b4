"""The two variants of a profile that verify starts."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from hermes_bwrap.permissions import environment, held_keys
from hermes_bwrap.permissions.availability import without_desktop
from hermes_bwrap.permissions.checkpoints import settings as checkpoints
from hermes_bwrap.permissions.files.survey import exchange_folder
from hermes_bwrap.profile.hosts import ANY, HostRule
from hermes_bwrap.profile.model import Agent, App, Files, Limits, Network, Profile, Projects
from hermes_bwrap.proof.verify import key_decoy
from hermes_bwrap.proof.verify.decoys import Decoys

_Side = TypeVar("_Side", App, Agent)


def for_probes(profile: Profile, decoys: Decoys, *, with_key: bool = False) -> Profile:
    """Return the profile with a decoy grant of each kind added. Published ports go: a running launch may have them."""

    def widen(side: _Side) -> _Side:
        files: Files = side.files
        network: Network = side.network
        allowed, denied = (HostRule("127.0.0.1", port) for port in (decoys.allowed, decoys.denied))
        return replace(
            side,
            files=Files(
                read=(*files.read, decoys.readable),
                write=(*files.write, *profile.projects.paths, decoys.writable),
                deny=(
                    *files.deny,
                    decoys.readable / "denied",
                    decoys.writable / "denied",
                    decoys.project / "denied",
                    *(decoys.readable / f"later-{role}" for role in profile.roles),
                ),
            ),
            network=Network(
                allow=(*network.allow, allowed, denied),
                deny=(*network.deny, denied),
                forward=(*network.forward, decoys.forwarded),
                ask=network.ask,
            ),
        )

    app, exchange = widen(profile.app), exchange_folder(profile)
    if exchange and not os.path.lexists(exchange):  # a launch would make it
        app = replace(app, exchange=decoys.exchange)
    for role in profile.roles:  # the decoys have taken the place of the user's keys
        profile = environment.KEY.with_value(profile, role, ())
        profile = held_keys.KEY.with_value(profile, role, (key_decoy.NAME,) if with_key else ())
    profile = checkpoints.SWITCH.with_value(profile, "app", False)  # the user's exchange folder is not to be copied
    return replace(profile, app=app, agent=_agent(profile, widen), projects=Projects(paths=(decoys.project,)))


def for_programs(profile: Profile) -> Profile:
    """Return the profile in which the real app and agent change no file, and have no host, key or desktop service."""

    def narrow(side: _Side) -> _Side:
        files = Files(read=(*side.files.read, *side.files.write, *profile.projects.paths), deny=side.files.deny)
        return replace(side, files=files, network=Network(deny=(HostRule(ANY),), ask=False))

    for role in profile.roles:
        profile = held_keys.KEY.with_value(profile, role, ())
    app = replace(narrow(profile.app), exchange=False)
    return without_desktop(
        replace(profile, app=app, agent=_agent(profile, narrow), limits=Limits(), projects=Projects())
    )


def _agent(profile: Profile, change: Callable[[Agent], Agent]) -> Agent | None:
    return change(profile.agent) if profile.agent and profile.agent.mode != "attach" else profile.agent
