"""Check the links that leave a sandbox. Each is rebuilt from its checked parts, so what is shown is what is opened."""

import ipaddress
import re
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote

MAX_BYTES = 8192
MAX_RECIPIENTS = 5

_INVISIBLE = ("Cc", "Cf", "Cs", "Zl", "Zp")  # controls, line breaks, and the marks that change text direction
_WEB = re.compile(r"(?P<scheme>https?)://(?P<authority>[^/?#]*)(?P<rest>.*)", re.IGNORECASE | re.ASCII)
_AUTHORITY = re.compile(r"(?P<host>\[[0-9A-Fa-f:.]+\]|[^:\[\]]+)(?::(?P<port>[0-9]{1,5}))?")
_NAME = re.compile(r"(?:[a-z0-9_][a-z0-9_-]*\.)*(?P<last>[a-z0-9_][a-z0-9_-]*)\.?")
_NUMBER = re.compile(r"[0-9]+|0x[0-9a-f]*")  # a browser takes a name that ends in one for an IPv4 address
_RECIPIENT = re.compile(r"(?P<user>[A-Za-z0-9_][A-Za-z0-9_.+-]{0,63})@(?P<host>[^@\[]+)")
_CALLBACK_NAME = re.compile("redirect|callback", re.IGNORECASE)
_CALLBACK = re.compile(r"http://(?P<host>127\.0\.0\.1|localhost|\[::1\]):(?P<port>[0-9]{4,5})(?:[/?#]|\Z)", re.I | re.A)
# What a URL may hold, less ' and $: the programs that pass it on to the browser include shell scripts.
_KEPT = "%/?#[]@!&()*+,;=:"


class Refused(ValueError):
    """A link may not be opened. The message quotes nothing of the link."""


class Callback(NamedTuple):
    """The loopback address and port to which a login redirects the browser."""

    address: str
    port: int


@dataclass(frozen=True)
class Link:
    """An http, https or mailto link that has been checked and rebuilt."""

    url: str  # printable ASCII that starts with its scheme
    destinations: tuple[str, ...]  # the host, or the recipients
    is_local: bool = False
    callback: Callback | None = None

    @property
    def is_mail(self) -> bool:
        return self.url.startswith("mailto:")


def check(untrusted_bytes: bytes) -> Link:
    """Return the link rebuilt from its checked parts, or raise Refused."""
    if len(untrusted_bytes) > MAX_BYTES:
        raise Refused(f"it is longer than {MAX_BYTES} bytes")
    untrusted_url = _visible(untrusted_bytes.decode(errors="surrogateescape"))
    if untrusted_url[:7].lower() == "mailto:":
        return _mail(untrusted_url[7:])
    if not (parts := _WEB.fullmatch(untrusted_url)):
        raise Refused("only http, https and mailto links are opened")
    if "@" in parts["authority"]:
        raise Refused("a user name in front of the host could disguise it")
    authority = _AUTHORITY.fullmatch(parts["authority"])
    if not authority or not 0 < int(authority["port"] or 1) < 65536:
        raise Refused("its host or port is not valid")
    host = _host(authority["host"])
    place = f"{host}:{int(authority['port'])}" if authority["port"] else host
    url = f"{parts['scheme'].lower()}://{place}{quote(parts['rest'], _KEPT)}"
    return Link(url, (place,), _is_local(host), _callback(url))


def _callback(url: str) -> Callback | None:
    """Return the login callback that the URL's query names, if it is on a port that a sandbox could listen on."""
    for name, value in parse_qsl(url.partition("#")[0].partition("?")[2]):
        if _CALLBACK_NAME.match(name) and (found := _CALLBACK.match(value)) and 1024 <= int(found["port"]) <= 65535:
            return Callback("::1" if found["host"] == "[::1]" else "127.0.0.1", int(found["port"]))
    return None


def _visible(untrusted_text: str) -> str:
    if any(unicodedata.category(character) in _INVISIBLE for character in untrusted_text):
        raise Refused("it holds a control or direction character")
    return untrusted_text


def _host(untrusted_host: str) -> str:
    """Return the checked host in ASCII, so that a letter of another script cannot pass for a Latin one."""
    try:
        if untrusted_host.startswith("["):
            return f"[{ipaddress.IPv6Address(untrusted_host[1:-1])}]"
        if len(untrusted_host) <= 253:  # first, as the codec's time grows with the square of the length
            host = untrusted_host.encode("idna").decode().lower()
            if len(host) <= 253 and (name := _NAME.fullmatch(host)):
                return str(ipaddress.IPv4Address(host)) if _NUMBER.fullmatch(name["last"]) else host
    except ValueError:
        pass
    raise Refused("its host is not a plain name or address")


def _is_local(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        name = host.removesuffix(".")
        return "." not in name or name.endswith((".localhost", ".local", ".internal", ".home.arpa"))
    return not (getattr(address, "ipv4_mapped", None) or address).is_global


def _mail(untrusted_rest: str) -> Link:
    untrusted_to, _, untrusted_query = untrusted_rest.partition("?")
    recipients: dict[str, list[str]] = {"to": [], "cc": [], "bcc": []}
    texts = {}
    for untrusted_field in filter(None, [f"to={untrusted_to}", *untrusted_query.split("&")]):
        name, _, untrusted_value = untrusted_field.partition("=")
        name, untrusted_value = name.lower(), unquote(untrusted_value)
        if name in recipients:
            for untrusted_address in filter(None, untrusted_value.split(",")):
                if sum(map(len, recipients.values())) == MAX_RECIPIENTS:
                    raise Refused(f"it has more than {MAX_RECIPIENTS} recipients")
                recipients[name].append(_recipient(untrusted_address.strip()))
        elif name == "subject":
            texts[name] = _visible(untrusted_value)
        elif name == "body":
            texts[name] = "\r\n".join(map(_visible, re.split(r"\r?\n", untrusted_value.expandtabs())))
        else:  # mail programs have several names for "attach this file of the user's"
            raise Refused("a mail link may have recipients, a subject and a body, and no attachment or other field")
    fields = [f"{name}={_listed(recipients[name])}" for name in ("cc", "bcc") if recipients[name]]
    fields += [f"{name}={quote(text, '')}" for name, text in texts.items()]
    url = f"mailto:{_listed(recipients['to'])}?{'&'.join(fields)}".removesuffix("?")
    return Link(url, tuple(address for addresses in recipients.values() for address in addresses))


def _recipient(untrusted_address: str) -> str:
    if not (parts := _RECIPIENT.fullmatch(untrusted_address)):
        raise Refused("a recipient is not a plain address")
    return f"{parts['user']}@{_host(parts['host'])}"


def _listed(addresses: list[str]) -> str:
    return quote(",".join(addresses), "@,")
