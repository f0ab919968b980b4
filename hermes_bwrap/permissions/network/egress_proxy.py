"""A sandbox's rules for the network, and the broker that follows them through each reload of the profile."""

import os

from hermes_bwrap.network import connect
from hermes_bwrap.network.broker import Broker
from hermes_bwrap.network.dialler import Dialler
from hermes_bwrap.network.rules import Decision, Policy
from hermes_bwrap.network.upstream import Upstreams
from hermes_bwrap.network.user_answers import Answer
from hermes_bwrap.permissions.held_keys.entries import default_hosts
from hermes_bwrap.permissions.network.host_prompt import HostPrompt
from hermes_bwrap.permissions.permission import Grantee, LaunchServices
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.records import replace

_UNREQUESTED = Answer("nobody is asked about the agent's own checks")


def policy(grantee: Grantee) -> Policy:
    settings = grantee.settings.network
    return Policy((*default_hosts(grantee), *settings.allow), settings.deny)


def broker_for(
    grantee: Grantee, services: LaunchServices, *, is_quiet: bool = False, upstreams: Upstreams | None = None
) -> Broker:
    """Return the broker of a sandbox's connections. A quiet one never asks the user."""
    upstreams, log = upstreams or Upstreams.named_in(os.environ), services.log("network")

    def report(decision: Decision) -> None:
        where = {"part": grantee.role, "host": decision.host, "port": decision.port}
        services.publish(
            "network", {**where, "allowed": decision.allowed, "reason": decision.reason, "rule": decision.rule}
        )
        verdict = "allowed" if decision.allowed else "refused"
        log(f"{grantee.role} {verdict} {decision.host} {decision.port}: {decision.reason}")

    def reload(profile: Profile) -> None:
        prompt.follow(profile)
        broker.change_policy(lambda _: policy(replace(grantee, profile=profile)))

    prompt = HostPrompt(grantee, services, lambda rules: broker.change_policy(lambda old: old.allowing(rules)))
    ask = (lambda _: _UNREQUESTED) if is_quiet else prompt.ask
    broker = Broker(policy(grantee), report, ask, Dialler(upstreams, connect.resolve, connect.connect))
    services.reloads.append(reload)
    return broker
