"""Ask an upstream proxy for a tunnel. No I/O.

Plain HTTP goes in a tunnel too. Were it forwarded, the proxy's own answers would reach the sandbox, and an error page
or a TRACE can quote the request with its password.
"""

import base64
import errno
import re
from collections.abc import Generator

from hermes_bwrap.network import socks
from hermes_bwrap.network.proxy_request import MAX_HEAD
from hermes_bwrap.network.rules import Destination
from hermes_bwrap.network.upstream import Upstream
from hermes_bwrap.profile.hosts import literal_address

# Yields what to send and how many bytes to read then, and is sent those bytes. It never reads into the tunnel.
Handshake = Generator[tuple[bytes, int], bytes, None]

_STATUS = re.compile(rb"HTTP/1\.[01] (\d{3})")
_LOGIN_VERSION = 1  # RFC 1929


def handshake(upstream: Upstream, destination: Destination) -> Handshake:
    """Return the steps that open a tunnel. They raise OSError, which quotes nothing from the proxy but a number."""
    return (_socks if upstream.speaks_socks else _http)(upstream.login, destination)


def _http(login: tuple[bytes, bytes] | None, destination: Destination) -> Handshake:
    request = f"CONNECT {destination} HTTP/1.1\r\nHost: {destination}\r\n".encode()
    if login:
        request += b"Proxy-Authorization: Basic %b\r\n" % base64.b64encode(b":".join(login))
    head = bytearray((yield request + b"\r\n", len("HTTP/1.1 200")))
    if not (status := _STATUS.match(head)):
        raise _failure("it does not speak HTTP")
    if not status[1].startswith(b"2"):
        raise _failure(f"it answered {int(status[1])}")
    while not head.endswith((b"\n\r\n", b"\n\n")):
        if len(head) > MAX_HEAD:
            raise _failure("its answer is larger than 64 KiB")
        head += yield b"", 1


def _socks(login: tuple[bytes, bytes] | None, destination: Destination) -> Handshake:
    methods = (socks.NO_AUTHENTICATION, socks.PASSWORD) if login else (socks.NO_AUTHENTICATION,)
    version, method = yield bytes([socks.VERSION]) + _counted(bytes(methods)), 2
    if version != socks.VERSION or method not in methods:
        raise _failure("it does not speak SOCKS5, or wants another kind of login")
    if login and method == socks.PASSWORD:
        _, code = yield bytes([_LOGIN_VERSION]) + b"".join(map(_counted, login)), 2
        if code != socks.SUCCEEDED:
            raise _failure("it refused the login")
    if (address := literal_address(destination.host)) is None:
        host = bytes([socks.NAME]) + _counted(destination.host.encode())
    else:
        host = bytes([socks.IPV4 if address.version == 4 else socks.IPV6]) + address.packed
    _, code, _, kind = yield bytes((socks.VERSION, socks.CONNECT, 0)) + host + destination.port.to_bytes(2), 4
    if code != socks.SUCCEEDED:
        raise _failure(f"it answered with SOCKS5 error {code}")
    size = socks.ADDRESS_SIZES.get(kind) or (yield b"", 1)[0]
    yield b"", size + 2  # the address and port that it bound


def _counted(field: bytes) -> bytes:
    return bytes([len(field)]) + field


def _failure(cause: str) -> OSError:
    return OSError(errno.EPROTO, cause)
