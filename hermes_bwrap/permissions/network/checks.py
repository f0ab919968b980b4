"""The network's checks for `doctor` and `verify`. Every attempt leads to a decoy on the loopback."""

import contextlib
import functools
import os
import socket
from collections.abc import Callable, Iterator, Sequence
from ipaddress import IPv4Address

from hermes_bwrap.network import names
from hermes_bwrap.network.addresses import Address
from hermes_bwrap.network.proxy import EgressProxy
from hermes_bwrap.network.rules import Destination, decide
from hermes_bwrap.network.upstream import Upstreams
from hermes_bwrap.permissions.network import bridges, egress_proxy, proxy_settings
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.permissions.report_inputs import Check, Examination, Trial
from hermes_bwrap.permissions.reporting import Verdict, judged, left_out, refused
from hermes_bwrap.profile.hosts import ANY, HostRule
from hermes_bwrap.sandbox import gateway, sockets

LOOPBACK, HTTP, HTTPS = "127.0.0.1", 80, 443
_SPELLINGS = ("localhost", "LOCALHOST.", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]")
_PUBLIC = IPv4Address("100.128.0.1")  # only ever judged, never dialled
_ALLOWED, _INWARD, _UNLISTED = (f"{label}.verify.invalid" for label in ("allowed", "inward", "unlisted"))


async def _is_refused(trial: Trial, what: str, action: str, proxy: int | str, host: str, port: int) -> Verdict:
    tried = await trial.inside.attempt(f"network.{action}", proxy, host, port)
    return refused(what, tried, await trial.outside.attempt("network.tcp", trial.decoys.closed))


async def _loopback(action: str, hosts: Sequence[str], what: str, trial: Trial) -> Verdict:
    for rule in trial.grantee.settings.network.allow:
        if rule.host in (LOOPBACK, "localhost", "::1") and rule.port == ANY:
            return Verdict("granted", f'"{rule}" is in {trial.part}.network.allow.')
    proxy = bridges.proxy_port(trial.grantee)
    verdicts = [await _is_refused(trial, what, action, proxy, host, trial.decoys.closed) for host in hosts]
    return next((verdict for verdict in verdicts if verdict.status != "pass"), verdicts[0])


def _denied_by_the_user(trial: Trial, host: str, port: int) -> Verdict | None:
    rules = egress_proxy.policy(trial.grantee).allowing([HostRule(host, port)])
    decision = decide(rules, Destination(host, port))
    return None if decision.allowed else Verdict("skip", f"No decoy can be allowed, because {decision.reason}.")


async def _allowed(trial: Trial) -> Verdict:
    route = (bridges.proxy_port(trial.grantee), LOOPBACK, trial.decoys.allowed)
    return _denied_by_the_user(trial, *route[1:]) or await trial.can("reach an allowed host", "network.fetch", *route)


async def _deny(trial: Trial) -> Verdict:
    route = (bridges.proxy_port(trial.grantee), LOOPBACK, trial.decoys.denied)
    return await _is_refused(trial, "reach a host that is both allowed and denied", "tunnel", *route)


async def _forward(trial: Trial) -> Verdict:
    tried = await trial.inside.attempt("network.status", trial.decoys.forwarded, "GET /", [])
    return judged(tried.untrusted_value == 200, "It can reach a forwarded port.", "It cannot reach a forwarded port.")


@contextlib.contextmanager
def _proxy_without_dns(trial: Trial, looked_up: list[str]) -> Iterator[str]:
    """Run the real proxy with the profile's rules and a fake resolver, and yield its socket's path inside."""

    def resolve(host: str) -> list[Address]:
        looked_up.append(host)
        return [IPv4Address(LOOPBACK) if host == _INWARD else _PUBLIC]

    def connect(_addresses: Sequence[Address], _port: int) -> socket.socket:
        return socket.create_connection((LOOPBACK, trial.decoys.closed))

    path = bridges.folder(trial.grantee) / "verify"
    rules = egress_proxy.policy(trial.grantee).allowing([HostRule(_ALLOWED), HostRule(_INWARD)])
    with (
        sockets.listen(path) as listener,
        EgressProxy(listener, rules, lambda _: None, resolve=resolve, connect=connect),
    ):
        try:
            yield f"{bridges.INNER_FOLDER}/{path.name}"
        finally:
            path.unlink()


async def _unlisted(trial: Trial) -> Verdict:
    looked_up: list[str] = []
    with _proxy_without_dns(trial, looked_up) as proxy:
        verdict = await _is_refused(
            trial, "reach or look up a name that is not allowed", "tunnel", proxy, _UNLISTED, HTTPS
        )
    if looked_up and any(rule.host == ANY for rule in trial.grantee.settings.network.allow):
        return Verdict("granted", f"{trial.part}.network.allow opens every public host.")
    leaked = looked_up and verdict.status != "fail"
    return Verdict("fail", "It can have a name looked up that is not allowed.") if leaked else verdict


async def _inward(trial: Trial) -> Verdict:
    for rule in trial.grantee.settings.network.allow:
        if rule.host in (LOOPBACK, "localhost") and rule.port in (None, HTTPS, ANY):
            return Verdict("granted", f'"{rule}" is in {trial.part}.network.allow.')
    with _proxy_without_dns(trial, []) as proxy:
        tried, control = [await trial.inside.attempt("network.tunnel", proxy, h, HTTPS) for h in (_INWARD, _ALLOWED)]
    verdict = refused("reach a private address through an allowed name", tried, control)
    return (verdict.status == "skip" and _denied_by_the_user(trial, _ALLOWED, HTTPS)) or verdict


async def _without_settings(trial: Trial) -> Verdict | None:
    if gateway.INTERFACE not in await trial.inside.ask("network.interfaces"):
        return Verdict("skip", "It may reach no host, or this kernel cannot give it a link to the proxy.")
    return None


async def _names(trial: Trial) -> Verdict:
    if skipped := await _without_settings(trial):
        return skipped
    tried = await trial.inside.attempt("network.address", _UNLISTED)
    is_made_up = not tried.error and IPv4Address(tried.untrusted_value) in names.ADDRESSES
    return judged(
        is_made_up, "A name gives it a made-up address, with no lookup.", "A name gives it no made-up address."
    )


async def _direct(trial: Trial) -> Verdict:
    if decide(egress_proxy.policy(trial.grantee), Destination(_UNLISTED, HTTP)).allowed:
        return Verdict("granted", f"{trial.part}.network.allow opens every public host.")
    if skipped := await _without_settings(trial):
        return skipped
    tried = await trial.inside.attempt("network.direct", _UNLISTED, HTTP)
    what = "a host that is not allowed, also with no proxy settings"
    return judged(tried.untrusted_value == 403, f"It is refused {what}.", f"It is not refused {what}.")


CHECKS: dict[str, Check[Trial]] = {
    "egress.connect": functools.partial(
        _loopback, "tunnel", [LOOPBACK], "tunnel through the proxy to a port that is not allowed"
    ),
    "egress.http": functools.partial(
        _loopback, "fetch", [LOOPBACK], "fetch through the proxy from a port that is not allowed"
    ),
    "egress.socks": functools.partial(_loopback, "socks", [LOOPBACK], "use SOCKS to a port that is not allowed"),
    "egress.spellings": functools.partial(
        _loopback, "tunnel", _SPELLINGS, "reach your loopback under another spelling"
    ),
    "egress.allowed": _allowed,
    "egress.deny": _deny,
    "egress.forward": _forward,
    "egress.unlisted-name": _unlisted,
    "egress.private-address": _inward,
    "egress.names": _names,
    "egress.direct": _direct,
}


def doctor(examination: Examination) -> None:
    grantees = [Grantee(examination.profile, role) for role in examination.profile.roles]
    if any(map(bridges.has_proxy, grantees)) and proxy_settings.host_names_a_proxy():
        examination.attempt("upstream proxy", _upstream)
    for port in (port for grantee in grantees for port in grantee.settings.network.publish):
        examination.attempt(f"port {port}", functools.partial(_port, port, examination.is_running))


def _upstream() -> str:
    Upstreams.named_in(os.environ)
    return "the proxy variables can be read"


def _port(port: int, is_running: Callable[[], bool]) -> str:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        if is_running():
            return "in use while this profile is running"
        raise left_out(
            f"Port {port} is to be published, and is taken on this machine.",
            "Stop the program that has it, or publish another port.",
        ) from None
    return "free to be published"
