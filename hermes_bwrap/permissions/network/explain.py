"""Describe what a sandbox can reach, by the proxy's own decisions and the plan's bridges."""

from collections.abc import Iterator, Sequence

from hermes_bwrap.network.rules import Destination, Policy, decide, may_ask
from hermes_bwrap.permissions.held_keys.entries import provider_hosts
from hermes_bwrap.permissions.network.bridges import from_the_agent
from hermes_bwrap.permissions.network.egress_proxy import policy
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.permissions.report_inputs import PlannedSandbox, Sources
from hermes_bwrap.permissions.reporting import ALWAYS, Statement
from hermes_bwrap.profile import values
from hermes_bwrap.profile.editor import Edit, Remove
from hermes_bwrap.profile.hosts import ANY, HostRule, parse_rules

_HTTPS = 443
_UNNAMED_PORT = 0  # only a rule for every port covers it


def statements(sandbox: PlannedSandbox, sources: Sources) -> Iterator[Statement]:
    grantee, rules = sandbox.grantee, policy(sandbox.grantee)
    table = f"{grantee.role}.network"
    providers = tuple(host for host in provider_hosts(grantee) if _is_open(rules, HostRule(host)))
    if grantee.role == "agent" and providers:
        yield Statement("reach these model providers, on port 443:", f"unless in {table}.deny", providers)
    for written, source in sources.entries(f"{table}.allow"):
        yield from _allowed(written, source, rules)
    for written, source in sources.entries(f"{table}.deny"):
        yield _of_entry("never reach", written, source, parse_rules(written), "any host", "on any port")
    yield from _ports(sandbox, sources)
    if grantee.settings.network.ask and may_ask(rules, Destination(ANY, _HTTPS), ()):
        yield Statement("ask you for any other public host", sources.of(f"{table}.ask"))
    elif not grantee.settings.network.ask:
        yield Statement("not ask you for any other host", sources.of(f"{table}.ask"))


def _is_open(rules: Policy, rule: HostRule) -> bool:
    """Return whether the policy allows it. A pattern is tried as a name, which only itself and wider patterns match."""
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


def _ports(sandbox: PlannedSandbox, sources: Sources) -> Iterator[Statement]:
    role = sandbox.grantee.role
    asked = dict(sources.entries(f"{role}.network.forward"))
    if from_the_agent(sandbox.grantee):
        asked |= sources.entries("agent.network.publish")
    for bridge in sandbox.plan.contents.bridges:
        if not bridge.is_proxy:
            yield Statement(f"reach {bridge.reason}", asked.get(bridge.port, ALWAYS))
    for port, source in sources.entries(f"{role}.network.publish"):
        yield Statement(f"serve port {port} on your loopback, to every user of this machine", source)


def granted(grantee: Grantee) -> Iterator[tuple[str, str]]:
    network = grantee.settings.network
    lists = {
        "hosts": ("It may reach", network.allow),
        "forward": ("It may reach these ports on your loopback:", network.forward),
        "publish": ("It may serve these ports on your loopback:", network.publish),
    }
    yield from ((name, f"{words} {', '.join(map(str, items))}.") for name, (words, items) in lists.items() if items)
    if network.ask:
        yield "ask", "It may have you asked about other hosts."
    if grantee.role == "agent" and not any(
        rule.host == ANY and rule.port in (None, ANY, _HTTPS) for rule in network.deny
    ):
        yield "providers", f"It may reach {len(provider_hosts(grantee))} hosts of model providers, less any denied."


def caveats(grantee: Grantee, edits: Sequence[Edit]) -> Iterator[str]:
    for edit in edits:
        for rule in values.host_rules([edit.value]) if edit.key.endswith("network.allow") else ():
            if ANY not in rule.host:
                port = rule.port if isinstance(rule.port, int) else _HTTPS
                decision = decide(policy(grantee), Destination(rule.host, port))
                if decision.allowed == isinstance(edit, Remove):
                    yield f"{rule} {'can still' if decision.allowed else 'cannot'} be reached: {decision.reason}."
