"""Run a sandbox's egress proxy, and keep its rules those of the profile."""

import os
import socket

from hermes_bwrap.agent.providers import PROVIDER_HOSTS
from hermes_bwrap.network.answers import Answer
from hermes_bwrap.network.proxy import EgressProxy
from hermes_bwrap.network.rules import Decision, Policy
from hermes_bwrap.network.upstream import Upstreams
from hermes_bwrap.permissions.base import Holder, Host
from hermes_bwrap.permissions.network.asking import Asker
from hermes_bwrap.profile.hosts import HostRule
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.records import replace

_UNREQUESTED = Answer("nobody is asked about the agent's own checks")


def policy(holder: Holder) -> Policy:
    settings = holder.settings.network
    providers = PROVIDER_HOSTS if holder.role == "agent" else ()
    return Policy((*map(HostRule.parse, providers), *settings.allow), settings.deny)


def proxy_for(holder: Holder, host: Host, listener: socket.socket, *, is_quiet: bool = False) -> EgressProxy:
    upstreams, log = Upstreams.named_in(os.environ), host.log("network")

    def report(decision: Decision) -> None:
        verdict = "allowed" if decision.allowed else "refused"
        log(f"{holder.role} {verdict} {decision.host} {decision.port}: {decision.reason}")

    def reload(profile: Profile) -> None:
        asker.holder = replace(holder, profile=profile)
        proxy.change_policy(lambda _: policy(asker.holder))

    asker = Asker(holder, host, lambda rules: proxy.change_policy(lambda old: old.allowing(rules)))
    ask = (lambda _: _UNREQUESTED) if is_quiet else asker.ask
    proxy = EgressProxy(listener, policy(holder), report, f"{holder.role}.network", ask=ask, upstreams=upstreams)
    host.reloads.append(reload)
    return proxy
