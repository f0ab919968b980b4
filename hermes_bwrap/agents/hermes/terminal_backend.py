"""Check whether the terminal backend that the agent is set to can work in the profile's mode."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from hermes_bwrap.agents.hermes import config_files
from hermes_bwrap.profile.hosts import ANY, HostRule, normalise_host, parse_port, parse_rules
from hermes_bwrap.profile.model import Network, Profile

_ENGINES = ("docker", "singularity")
_SERVICES = {"modal": "@modal", "daytona": "@daytona", "vercel": "@vercel", "vercel_sandbox": "@vercel"}
_OWN_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_HTTPS, _SSH = 443, "22"


def backend_warning(profile: Profile, agent_home: Path) -> str | None:
    """Return a warning if it cannot work. The agent writes its own settings, so none is quoted, above all no host."""
    if profile.agent is None or profile.agent.mode == "attach":
        return None
    untrusted_settings = config_files.terminal_settings(agent_home)
    backend = next((name for name in ("ssh", *_ENGINES, *_SERVICES) if name == untrusted_settings.get("backend")), None)
    grant = f"hermes-bwrap grant {shlex.quote(profile.target or profile.name)}"
    if backend in _ENGINES:
        need = (
            f"which cannot start containers from inside a {profile.agent.mode}. Set terminal.backend to local in its "
            'config.yaml, as it is confined already, or run it elsewhere with agent.mode = "attach".'
        )
    elif backend in _SERVICES:
        need = _service_need(profile.agent.network, _SERVICES[backend], grant)
    elif backend == "ssh":
        need = _ssh_need(profile.agent.network, untrusted_settings, grant)
    else:
        return None
    return f"The agent's terminal backend is {backend}, {need}" if need else None


def _service_need(network: Network, preset: str, grant: str) -> str:
    hosts = [rule.host for rule in parse_rules(preset)]
    if any(_covers(network.deny, host, _HTTPS, ANY) for host in hosts):
        return f"but agent.network.deny closes its hosts. Take out the rule that covers {preset}."
    if not all(_covers(network.allow, host, _HTTPS, _HTTPS) for host in hosts):
        return f"but agent.network.allow lacks its hosts. Run: {grant} --allow {preset}"
    return ""


def _ssh_need(network: Network, untrusted_settings: dict[str, str], grant: str) -> str:
    untrusted_host = untrusted_settings.get("ssh_host", "")
    try:
        host = normalise_host(f"[{untrusted_host}]" if ":" in untrusted_host else untrusted_host)
        port = parse_port(untrusted_settings.get("ssh_port", _SSH))
    except ValueError:
        return "but it names no usable server. Set terminal.ssh_host and terminal.ssh_port in its config.yaml."
    if host in _OWN_LOOPBACK:
        advice = (
            "but 127.0.0.1 is its own loopback, and agent.network.forward lacks that port. "
            f"For a port above 1023, run: {grant} --forward PORT"
        )
        return "" if port in network.forward else advice
    if _covers(network.deny, host, port, ANY):
        return "but agent.network.deny closes its server. Take out the rule that covers terminal.ssh_host."
    if not _covers(network.allow, host, port, _HTTPS):
        return f"but agent.network.allow lacks its server. Run: {grant} --allow HOST:PORT"
    return ""


def _covers(rules: Iterable[HostRule], host: str, port: int, usual_port: int | str) -> bool:
    """Return whether a rule matches by name, which is enough for advice. The proxy decides, by addresses too."""
    return any(
        (rule.port or usual_port) in (port, ANY)
        and (rule.host == host or (rule.host.startswith(ANY) and host.endswith(rule.host[1:])))
        for rule in rules
    )
