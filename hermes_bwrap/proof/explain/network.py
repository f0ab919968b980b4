"""What a sandbox can reach, by the proxy's own decisions and the plan's bridges."""

from collections.abc import Iterator

from hermes_bwrap.agent.providers import PROVIDER_HOSTS
from hermes_bwrap.network.rules import Destination, Policy, decide, may_ask
from hermes_bwrap.permissions.network.egress import policy
from hermes_bwrap.permissions.network.plan import PROXY_REASON, from_the_agent
from hermes_bwrap.profile.hosts import ANY, HostRule, parse_rules
from hermes_bwrap.proof.explain.preview import Part
from hermes_bwrap.proof.explain.sources import ALWAYS, Sources, Statement

_HTTPS = 443
_UNNAMED_PORT = 0  # only a rule for every port covers it


def statements(part: Part, sources: Sources) -> Iterator[Statement]:
    holder, rules = part.holder, policy(part.holder)
    table = f"{holder.role}.network"
    providers = tuple(host for host in PROVIDER_HOSTS if _is_open(rules, HostRule(host)))
    if holder.role == "agent" and providers:
        yield Statement("reach these model providers, on port 443:", f"unless in {table}.deny", providers)
    for written, source in sources.entries(f"{table}.allow"):
        yield from _allowed(written, source, rules)
    for written, source in sources.entries(f"{table}.deny"):
        yield _of_entry("never reach", written, source, parse_rules(written), "any host", "on any port")
    yield from _ports(part, sources)
    if holder.settings.network.ask and may_ask(rules, Destination(ANY, _HTTPS), ()):
        yield Statement("ask you for any other public host", sources.of(f"{table}.ask"))
    elif not holder.settings.network.ask:
        yield Statement("not ask you for any other host", sources.of(f"{table}.ask"))


def _is_open(rules: Policy, rule: HostRule) -> bool:
    """A pattern is asked about as if it were a name, which only itself and wider patterns cover."""
    port = rule.port if isinstance(rule.port, int) else _UNNAMED_PORT if rule.port else _HTTPS
    return decide(rules, Destination(rule.host, port)).allowed


def _allowed(written: str, source: str, rules: Policy) -> Iterator[Statement]:
    wanted = parse_rules(written)
    if opened := tuple(rule for rule in wanted if _is_open(rules, rule)):
        yield _of_entry("reach", written, source, opened, "any public host", "on port 443")
    for rule in wanted:
        if rule not in opened:
            yield Statement(f"not reach {rule}, as a deny rule wins", source)


def _of_entry(verb: str, written: str, source: str, rules: tuple[HostRule, ...], every: str, usual: str) -> Statement:
    if written.startswith("@"):
        return Statement(f"{verb} {written}, {usual} unless one is named:", source, tuple(map(str, rules)))
    (rule,) = rules
    port = usual if rule.port is None else "on any port" if rule.port == ANY else f"on port {rule.port}"
    return Statement(f"{verb} {every if rule.host == ANY else HostRule(rule.host)} {port}", source)


def _ports(part: Part, sources: Sources) -> Iterator[Statement]:
    role = part.holder.role
    asked = dict(sources.entries(f"{role}.network.forward"))
    if from_the_agent(part.holder):
        asked |= sources.entries("agent.network.publish")
    for bridge in part.plan.contents.bridges:
        if bridge.reason != PROXY_REASON:
            yield Statement(f"reach {bridge.reason}", asked.get(bridge.port, ALWAYS))
    for port, source in sources.entries(f"{role}.network.publish"):
        yield Statement(f"serve port {port} on your loopback, to every user of this machine", source)
