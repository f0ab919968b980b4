"""Host rules, the decision that they lead to, and the files and variables that they are read from."""

import contextlib
import socket
from ipaddress import ip_address

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.network.rules import Destination, Policy, decide, may_ask
from hermes_bwrap.network.upstream import Upstreams
from hermes_bwrap.permissions.registry import KEYS
from hermes_bwrap.profile import wrapper_scripts
from hermes_bwrap.profile.builtin import HERMES
from hermes_bwrap.profile.hosts import HostRule, literal_address, parse_rules
from hermes_bwrap.profile.reader import known_keys, read_profile
from hermes_bwrap.sandbox import squashfs
from tests.fuzz.target import MANY, TURN, Dice, Target, noise, scratch, stretched

NAMES = ("a.test", "www.a.test", "x.www.a.test", "bada.test", "test", "localhost")
# Each address, with the one that it leads to. They are only labels: nothing here connects.
LEADS = {each: each for each in ("11.0.0.1", "11.0.0.99", "2e00::1", "10.0.0.1", "127.0.0.1", "::1", "fd00::1")}
LEADS |= {"64:ff9b::a00:1": "10.0.0.1", "64:ff9b::b00:1": "11.0.0.1"}
OWN, OPEN_TO_WILDCARDS, LOOPBACK = [ip_address("11.0.0.99")], ("11.0.0.1", "2e00::1"), ("127.0.0.1", "::1")
PATTERNS = (*NAMES, *LEADS, "*", "*", "*", "*.test", "*.a.test", "*.www.a.test")


def host_rule(data):
    try:
        rules = parse_rules(stretched(data).decode(errors="surrogateescape"))
    except ValueError as error:
        assert str(error).isascii() and str(error).isprintable() and len(str(error)) < 120
        return
    for rule in rules:
        assert HostRule.parse(str(rule)) == rule and len(rule.host) <= 255
        assert set(rule.host) <= set("abcdefghijklmnopqrstuvwxyz0123456789-_.:*")
        if literal_address(rule.host) is None:
            with contextlib.suppress(OSError):
                raise AssertionError(f"the C library takes this name for {socket.inet_aton(rule.host)}")


def _spellings(address):
    return {address, LEADS[address], *(["localhost"] if LEADS[address] in LOOPBACK else [])}


def _covers(pattern, host):
    if host in LEADS:
        return pattern == "*" or pattern in _spellings(host)
    return pattern in ("*", host) or (pattern.startswith("*.") and host.endswith(pattern[1:]))


def decision(data):
    """Against the rules as docs/network.md gives them, applied one by one."""
    dice = Dice(data)
    host, port = dice.choice((*NAMES, *LEADS)), dice.choice((443, 22))
    resolved = dice.some(lambda: dice.choice(list(LEADS)), 2)
    allow, deny = (
        tuple(dice.some(lambda: HostRule(dice.choice(PATTERNS), dice.choice((None, "*", 443, 22))), most))
        for most in (8, 2)
    )
    addresses = [*(LOOPBACK if host == "localhost" else [host] if host in LEADS else []), *resolved]
    allowing = {rule.host for rule in allow if (rule.port or 443) in (port, "*")}
    denying = {rule.host for rule in deny if rule.port in (port, "*", None)}
    denied = any(_covers(each, host) for each in denying) or any(denying & _spellings(each) for each in addresses)
    reachable = all(LEADS[each] in OPEN_TO_WILDCARDS or allowing & _spellings(each) for each in addresses)
    expected = not denied and reachable and any(_covers(each, host) for each in allowing)

    policy, destination = Policy(allow, deny), Destination(host, port)
    answer = decide(policy, destination, [*map(ip_address, resolved)], OWN)
    assert answer.allowed == expected and bool(answer.fix) != expected
    assert not expected or decide(policy, destination).allowed, "knowing more only ever turns a yes into a no"
    assert not (may_ask(policy, destination, OWN) and any(_covers(each, host) for each in denying))


def _read_profile(data):
    (file := scratch() / "app.toml").write_bytes(data)
    try:
        profile = read_profile(file, HERMES, KEYS)
    except LaunchError as error:
        assert str(error).isprintable()
        return
    assert (profile.name, profile.file) == (HERMES.name, HERMES.file)
    for side in (profile.app, profile.agent):
        assert all(path.is_absolute() for path in (*side.files.read, *side.files.write, *side.files.deny))
        assert all(1024 <= port <= 65535 for port in (*side.network.forward, *side.network.publish))
        assert all(HostRule.parse(str(rule)) == rule for rule in (*side.network.allow, *side.network.deny))
    assert all(value is None or value > 0 for value in vars(profile.limits).values())
    assert "\0" not in "".join(map(str, (*profile.app.args, profile.app.path, profile.agent.path)))


def profile_text(data):
    _read_profile(stretched(data))


def profile_value(data):
    """One key that exists, so that every check of a value is reached."""
    dice = Dice(data)
    _read_profile(dice.choice(_KEYS).encode() + b" = " + stretched(dice.randbytes(dice.left)))


def proxy_variables(data):
    proxy, _, exceptions = (part.decode(errors="surrogateescape") for part in data.partition(TURN))
    try:
        upstreams = Upstreams.named_in({"all_proxy": proxy, "no_proxy": exceptions})
    except LaunchError as error:
        assert error.cause == "all_proxy does not name a proxy that hermes-bwrap can use."
        return
    assert upstreams.towards(Destination("localhost", 80)) is None
    for host in ("a.test", "11.0.0.1", "2e00::1"):
        if upstream := upstreams.towards(Destination(host, 443)):
            assert HostRule.parse(str(upstream.address)) == HostRule(upstream.address.host, upstream.address.port)
        assert upstream or exceptions or not proxy


def wrapper_script(data):
    (script := scratch() / "wrapper").write_bytes(b"#!/bin/sh\n" + stretched(data))
    for command in wrapper_scripts.commands(script):
        assert all(path.is_absolute() for path in command.operands)
        assert "/" not in command.program or not command.program.startswith(".")
        assert all(flag.startswith("--") and "$" not in flag for flag in command.flags)


def appimage_header(data):
    (image := scratch() / "app.AppImage").write_bytes(data)
    with contextlib.suppress(LaunchError):
        assert data[squashfs._offset(image) :].startswith(b"hsqs")


_WRAPPER = b"""here=$(dirname "$(readlink -f "$0")")
cd "${here%/*}"; export A=${B:-~/a}
exec -a app env ELECTRON_RUN_AS_NODE=1 "$here/app" --flag=1 ./main.js "$@" 2>/dev/null"""
_ADDED = [key.dotted(role) for key in KEYS for role in ("app", "agent")]
_KEYS = list(dict.fromkeys(["version", *known_keys(), *_ADDED]))
_VALUES = (b"true", b"1.5", b"9119", b'"off"', b'"4G"', b'"150%"', b'"~/a/**"', b"[800, 600]", b"[8080]", b"{}")
_VALUES += (b'["@pypi", "*.a.test:*"]', b'["/a", "~/b"]')
_TOML = [*_VALUES, b"nan", b"inf", b"0x", b"1979-05-27", b"\\u0000", b"\xe2\x80\x9c", MANY + b"\x10", b"'''", b"\n"]
_PROFILE = b'version = 1\n[app]\nargs = ["a"]\n[agent.network]\nallow = ["a.test:22"]\n[limits]\nmemory = "4G"\n'

TARGETS = [
    Target(
        host_rule,
        [b"*.A.test.:*", b"[::ffff:1.2.3.4]:22", b"10.0.0.1", b"0x7f.1", b"@github", b"[fe80::1%lo]", b"*"],
        [b"0x", b"::", b"*.", b".", b"\xe2\x84\xaa", MANY + b"\1"],
    ),
    Target(decision, noise(40, 28)),
    Target(profile_text, [_PROFILE, _PROFILE.decode().encode("utf-16")], [*_TOML, *(key.encode() for key in _KEYS)]),
    Target(profile_value, [bytes([key]) + value for key in range(len(_KEYS)) for value in _VALUES], _TOML),
    Target(
        proxy_variables,
        [b"http://me:p%40ss@p.test:3128/" + TURN + b".a.test,11.0.0.0/8 [2e00::1]:443", b"socks5h://[::1]", b"p.test"],
        [TURN, b"*", b"%", b"@"],
    ),
    Target(
        wrapper_script,
        [_WRAPPER],
        [b"$(", b"${", b"`", b"realpath /", b"&& pwd", b"basename ", b"\xf3\xb0\x80\x80"],
    ),
    Target(appimage_header, [b"\x7fELF\2".ljust(40, b"\0") + b"\x40".ljust(24, b"\0") + b"hsqs"]),
]
