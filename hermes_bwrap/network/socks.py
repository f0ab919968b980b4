"""The server's side of a SOCKS5 handshake (RFC 1928). No I/O."""

from ipaddress import IPv4Address, IPv6Address

from hermes_bwrap.network.proxy_replies import Refused
from hermes_bwrap.network.proxy_request import parse_authority
from hermes_bwrap.network.rules import Destination

VERSION = 5
NO_AUTHENTICATION, PASSWORD, NO_METHOD = 0, 2, 255
CONNECT = 1
IPV4, NAME, IPV6 = 1, 3, 4
ADDRESS_SIZES = {IPV4: 4, IPV6: 16}
SUCCEEDED, NOT_ALLOWED, HOST_UNREACHABLE, BAD_COMMAND, BAD_ADDRESS_TYPE = 0, 2, 4, 7, 8

_GREETING_HEADER = 2
_REQUEST_HEADER = 4
_PORT_SIZE = 2


def reply(code: int) -> bytes:
    """Return a reply with this code. The bound address is left blank, so that a sandbox does not learn the host's."""
    return bytes((VERSION, code, 0, IPV4)) + bytes(ADDRESS_SIZES[IPV4] + _PORT_SIZE)


class Handshake:
    """Reads a greeting and a request. The caller empties `to_client`, and sends `refusal` after any Refused."""

    def __init__(self) -> None:
        self.to_client = bytearray()
        self.refusal = reply(NOT_ALLOWED)
        self.untrusted_rest = bytearray()
        self._greeted = False

    def feed(self, untrusted_data: bytes) -> Destination | None:
        self.untrusted_rest += untrusted_data
        self._greeted = self._greeted or self._read_greeting()
        return self._read_request() if self._greeted else None

    def _read_greeting(self) -> bool:
        untrusted = self.untrusted_rest
        if len(untrusted) < _GREETING_HEADER or len(untrusted) < (end := _GREETING_HEADER + untrusted[1]):
            return False
        if NO_AUTHENTICATION not in untrusted[_GREETING_HEADER:end]:
            raise self._refuse(bytes((VERSION, NO_METHOD)), "it insists on logging in to the SOCKS proxy")
        del untrusted[:end]
        self.to_client += bytes((VERSION, NO_AUTHENTICATION))
        return True

    def _read_request(self) -> Destination | None:
        untrusted = self.untrusted_rest
        if len(untrusted) <= _REQUEST_HEADER:
            return None
        version, command, _, kind, name_size = untrusted[: _REQUEST_HEADER + 1]
        if (version, command) != (VERSION, CONNECT):
            raise self._refuse(reply(BAD_COMMAND), "it is not a SOCKS5 CONNECT")
        if kind != NAME and kind not in ADDRESS_SIZES:
            raise self._refuse(reply(BAD_ADDRESS_TYPE), "its kind of SOCKS5 address is unknown")
        start = _REQUEST_HEADER + (kind == NAME)
        end = start + ADDRESS_SIZES.get(kind, name_size)
        if len(untrusted) < end + _PORT_SIZE:
            return None
        untrusted_host = _as_http_host(kind, bytes(untrusted[start:end]))
        untrusted_port = int.from_bytes(untrusted[end : end + _PORT_SIZE])
        del untrusted[: end + _PORT_SIZE]
        return parse_authority(b"%b:%d" % (untrusted_host, untrusted_port), default_port=None)

    def _refuse(self, refusal: bytes, reason: str) -> Refused:
        self.refusal = refusal
        return Refused.because(reason)


def _as_http_host(kind: int, untrusted_address: bytes) -> bytes:
    """Return the host as HTTP would name it, so that both protocols meet the same checks."""
    if kind == IPV4:
        return str(IPv4Address(untrusted_address)).encode()
    if kind == IPV6:
        return f"[{IPv6Address(untrusted_address)}]".encode()
    is_bare_ipv6 = b":" in untrusted_address and not untrusted_address.startswith(b"[")
    return b"[%b]" % untrusted_address if is_bare_ipv6 else untrusted_address
