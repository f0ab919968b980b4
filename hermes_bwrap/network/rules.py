"""Decide whether a sandbox may reach a host and port."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from hermes_bwrap.network.addresses import LOOPBACK, Address, is_public, unwrap
from hermes_bwrap.profile.hosts import ANY, HostRule, literal_address

_HTTPS = 443


@dataclass(frozen=True)
class Destination:
    """A host and port that a sandbox wants to reach. The host has been through `normalise_host`."""

    host: str
    port: int

    def __str__(self) -> str:
        return str(HostRule(self.host, self.port))

    @property
    def rule(self) -> HostRule:
        """The entry of `allow` that opens this and nothing else."""
        return HostRule(self.host, None if self.port == _HTTPS else self.port)


@dataclass(frozen=True)
class Decision:
    """An allow or a refusal, safe to print and log: of what a sandbox sent, it holds only a checked host and port."""

    host: str
    port: int
    allowed: bool
    reason: str
    fix: str = field(default="", compare=False)  # the change to the rules that would lift a refusal, if one would
    rule: str = field(default="", compare=False)  # the entry of `allow` that would, if that is the change


class _Index:
    """Rules by host pattern, so that a decision costs the same however many there are."""

    def __init__(self, rules: Iterable[HostRule], default_port: int | str) -> None:
        self._rules = {(rule.host, rule.port or default_port): rule for rule in rules}

    def find(self, patterns: Iterable[str], port: int) -> HostRule | None:
        for pattern in patterns:
            if rule := self._rules.get((pattern, port)) or self._rules.get((pattern, ANY)):
                return rule
        return None


@dataclass(frozen=True)
class Policy:
    """A sandbox's allow and deny rules. A deny wins. Without a port, an allow means 443 and a deny every port."""

    allow: tuple[HostRule, ...] = ()
    deny: tuple[HostRule, ...] = ()

    def allowing(self, rules: Sequence[HostRule]) -> "Policy":
        return Policy((*self.allow, *rules), self.deny) if rules else self

    @cached_property
    def _allowed(self) -> _Index:
        return _Index(self.allow, default_port=_HTTPS)

    @cached_property
    def _denied(self) -> _Index:
        return _Index(self.deny, default_port=ANY)


def decide(
    policy: Policy, destination: Destination, resolved: Sequence[Address] = (), own: Collection[Address] = ()
) -> Decision:
    """Decide on a destination, given what it resolves to and this machine's own addresses, as far as they are known.

    Knowing more only ever turns a yes into a no. So ask first without them, as a lookup of a refused name can itself
    leak data, and ask again with the very addresses that will be dialled.
    """
    host, port = destination.host, destination.port
    addresses = [*fixed_addresses(host), *resolved]

    def refuse(reason: str, fix: str) -> Decision:
        return Decision(host, port, False, reason, fix)

    def refuse_without(missing: str, reason: str) -> Decision:
        rule = str(Destination(missing, port).rule)
        return Decision(host, port, False, reason, f'add "{rule}" to allow', rule)

    if rule := policy._denied.find(_patterns(host), port):
        return refuse(f'"{rule}" is in deny', f'take "{rule}" out of deny')
    for address in addresses:
        if rule := policy._denied.find(_names(address), port):
            return refuse(f'it leads to {address}, and "{rule}" is in deny', f'take "{rule}" out of deny')
    allowing = policy._allowed.find(_patterns(host), port)
    if allowing is None:
        return refuse_without(host, "no rule allows it")
    for address in addresses:
        public = is_public(address)
        if (not public or unwrap(address) in own) and not policy._allowed.find(_names(address), port):
            kind = "one of this machine's own addresses" if public else "not a public address"
            return refuse_without(str(unwrap(address)), f"{address} is {kind}")
    return Decision(host, port, True, f'"{allowing}" is in allow')


def may_ask(policy: Policy, destination: Destination, own: Collection[Address]) -> bool:
    """Return whether the user may lift a refusal: only where a wildcard would, so for no denied or private address."""
    return decide(policy.allowing([HostRule(ANY, ANY)]), destination, (), own).allowed


def fixed_addresses(host: str) -> tuple[Address, ...]:
    """Return the addresses of a host that needs no lookup, and none for any other."""
    if host == "localhost":
        return LOOPBACK
    address = literal_address(host)
    return () if address is None else (address,)


def _patterns(host: str) -> Iterator[str]:
    """Yield every host pattern that covers this host, the narrowest first."""
    if (address := literal_address(host)) is not None:
        yield from _names(address)
    else:
        yield host
        while host := host.partition(".")[2]:
            yield f"*.{host}"
    yield ANY


def _names(address: Address) -> Iterator[str]:
    """Yield the patterns that name exactly this address, which no wildcard does."""
    yield str(address)
    yield str(unwrap(address))
    if unwrap(address) in LOOPBACK:
        yield "localhost"
