"""Hosts and ports as a profile names them, and the one spelling in which they are compared.

Every ValueError raised here is a lower-case clause that does not quote the input, which may be a sandbox's.
"""

from __future__ import annotations

from ipaddress import IPv4Address, IPv6Address
from typing import Final, Literal

from hermes_bwrap.records import Record

ANY: Final = "*"

PRESETS: Final = {
    "@pypi": ("pypi.org", "files.pythonhosted.org"),
    "@npm": ("registry.npmjs.org", "registry.yarnpkg.com"),
    "@github": (
        *("github.com", "github.com:22", "ssh.github.com", "api.github.com", "codeload.github.com"),
        *("raw.githubusercontent.com", "objects.githubusercontent.com", "release-assets.githubusercontent.com"),
    ),
    "@modal": ("api.modal.com",),
    "@daytona": ("app.daytona.io", "proxy.app.daytona.io"),
    "@vercel": ("vercel.com", "api.vercel.com"),
}

_LABEL_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyz0123456789-_")
_MAX_NAME = 253
_MAX_LABEL = 63


class HostRule(Record):
    """One entry of `allow` or `deny`."""

    host: str  # a normalised host, "*.suffix" or "*"
    port: int | Literal["*"] | None = None  # None is 443 in `allow` and every port in `deny`

    @classmethod
    def parse(cls, text: str) -> HostRule:
        if "://" in text:
            raise ValueError("it is a URL, and only a host with an optional port is wanted")
        if "/" in text:
            raise ValueError("paths and address ranges are not supported")
        host, port = split_port(text)
        if port is None:
            return cls(_parse_pattern(host))
        return cls(_parse_pattern(host), ANY if port == ANY else parse_port(port))

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port is None else f"{host}:{self.port}"


def split_port(text: str) -> tuple[str, str | None]:
    """Split `host[:port]`, checking neither part. An IPv6 address keeps its brackets."""
    if ":" not in text or (text.startswith("[") and text.endswith("]")):
        return text, None
    host, _, port = text.rpartition(":")
    if ":" in host and not (host.startswith("[") and host.endswith("]")):
        raise ValueError("it has more than one colon, and an IPv6 address needs brackets, as in [::1]:443")
    return host, port


def parse_port(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 5 and 1 <= int(text) <= 65535):
        raise ValueError("the port is not a number from 1 to 65535")
    return int(text)


def normalise_host(text: str) -> str:
    """Return a lower-case name with no final dot, a dotted IPv4 address, or an IPv6 address with no brackets."""
    if not text.isascii():  # before lower(), which turns the Kelvin sign into a k
        raise ValueError("the host is not ASCII, so it needs its xn-- form")
    if text.startswith("[") and text.endswith("]"):
        return _normalise_ipv6(text[1:-1])
    name = text.lower().removesuffix(".")
    if not name:
        raise ValueError("the host is empty")
    labels = name.split(".")
    if not all(_LABEL_CHARACTERS.issuperset(label) for label in labels):
        raise ValueError("the host has a character other than letters, digits, dots, hyphens and underscores")
    if not all(labels):
        raise ValueError("the host has a dot with no name before it")
    if len(name) > _MAX_NAME or any(len(label) > _MAX_LABEL for label in labels):
        raise ValueError("the host is longer than DNS allows")
    # The C library would read 2130706433, 0177.1 or 0x7f.1 as an address, so none of them may pass as a name.
    if labels[-1].isdigit() or labels[-1].startswith("0x"):
        return _normalise_ipv4(name)
    return name


def literal_address(host: str) -> IPv4Address | IPv6Address | None:
    """Return the address that a normalised host spells, or None for a name."""
    if ":" in host:
        return IPv6Address(host)
    return IPv4Address(host) if host.rpartition(".")[2].isdigit() else None


def _normalise_ipv4(text: str) -> str:
    try:
        return str(IPv4Address(text))
    except ValueError:
        raise ValueError("an IPv4 address must be four numbers from 0 to 255 with no leading zeros") from None


def _normalise_ipv6(text: str) -> str:
    if "%" in text:
        raise ValueError("an IPv6 address may not have a zone")
    try:
        address = IPv6Address(text)
    except ValueError:
        raise ValueError("the brackets do not hold an IPv6 address") from None
    return str(address.ipv4_mapped or address)


def _parse_pattern(text: str) -> str:
    if text == ANY:
        return ANY
    rest = text.removeprefix("*.")
    if ANY in rest:
        raise ValueError("a * must stand alone or be the whole first part, as in *.example.com")
    host = normalise_host(rest)
    if rest == text:
        return host
    if literal_address(host) is not None:
        raise ValueError("a * cannot be part of an address")
    return f"*.{host}"


def parse_rules(text: str) -> tuple[HostRule, ...]:
    """Return the rules of one entry of `allow` or `deny`. A preset has several."""
    if not text.startswith("@"):
        return (HostRule.parse(text),)
    if text not in PRESETS:
        raise ValueError(f"the presets are {', '.join(PRESETS)}, and they take no port")
    return tuple(map(HostRule.parse, PRESETS[text]))
