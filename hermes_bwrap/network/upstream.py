"""Read the upstream proxies from the launcher's environment, and decide which hosts go through them.

No message here quotes a variable's value, which may hold a password.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_network
from urllib.parse import unquote_to_bytes, urlsplit

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.network.addresses import unwrap
from hermes_bwrap.network.rules import Destination, fixed_addresses
from hermes_bwrap.profile.hosts import literal_address, normalise_host

_HTTP = 80
_DEFAULT_PORTS = {"http": 80, "socks": 1080, "socks5": 1080, "socks5h": 1080}  # GNOME writes socks://
_MAX_SOCKS_FIELD = 255


@dataclass(frozen=True)
class Upstream:
    """One HTTP or SOCKS5 proxy that the launcher itself must go through."""

    address: Destination
    speaks_socks: bool
    login: tuple[bytes, bytes] | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Upstreams:
    """The upstream proxies for port 80 and for all other ports, and the entries of NO_PROXY."""

    for_http: Upstream | None = None
    for_the_rest: Upstream | None = None
    exceptions: tuple[str, ...] = ()

    @classmethod
    def named_in(cls, environment: Mapping[str, str]) -> "Upstreams":
        exceptions = environment.get("no_proxy") or environment.get("NO_PROXY") or ""
        return cls(
            _first(environment, "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"),
            _first(environment, "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"),
            tuple(exceptions.lower().replace(",", " ").split()),
        )

    def towards(self, destination: Destination) -> Upstream | None:
        """Return the proxy for a destination, or None to connect directly."""
        if any(unwrap(address).is_loopback for address in fixed_addresses(destination.host)):
            return None  # a proxy would take it for its own loopback
        if any(_covers(exception, destination) for exception in self.exceptions):
            return None
        return self.for_http if destination.port == _HTTP else self.for_the_rest


def _first(environment: Mapping[str, str], *names: str) -> Upstream | None:
    name = next((name for name in names if environment.get(name)), None)
    try:
        return _parse(environment[name].strip()) if name else None
    except ValueError:
        raise LaunchError(
            f"{name} does not name a proxy that hermes-bwrap can use.",
            "Set it to http://[USER:PASSWORD@]HOST:PORT or the same with socks5://, or unset it.",
        ) from None


def _parse(text: str) -> Upstream:
    url = urlsplit(text if "://" in text else f"http://{text}")
    if url.scheme not in _DEFAULT_PORTS or not url.hostname or url.path.strip("/") or url.query or url.fragment:
        raise ValueError  # a stray / or # in a password would make the user's name the host
    host = normalise_host(f"[{url.hostname}]" if ":" in url.hostname else url.hostname)
    speaks_socks = url.scheme != "http"
    login = (unquote_to_bytes(url.username), unquote_to_bytes(url.password or "")) if url.username else None
    if speaks_socks and login and max(map(len, login)) > _MAX_SOCKS_FIELD:
        raise ValueError
    return Upstream(Destination(host, url.port or _DEFAULT_PORTS[url.scheme]), speaks_socks, login)


def _covers(exception: str, destination: Destination) -> bool:
    """Return whether an entry of NO_PROXY matches the destination.

    NO_PROXY has no standard. This takes what curl and Go do: a domain, an address or a range, and a port.
    """
    if exception == "*":
        return True
    if exception.count(":") == 1 or "]:" in exception:
        exception, _, port = exception.rpartition(":")
        if port != str(destination.port):
            return False
    if (address := literal_address(destination.host)) is None:
        return f".{destination.host}".endswith("." + exception.removeprefix("*").strip("."))
    try:
        return address in ip_network(exception.strip("[]"), strict=False)
    except ValueError:
        return False
