"""Make the host's side of a connection: look a name up, list this machine's own addresses, and connect."""

import errno
import os
import selectors
import socket
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from ipaddress import ip_address

import psutil

from hermes_bwrap.network.addresses import Address

Resolver = Callable[[str], Sequence[Address]]
OwnAddresses = Callable[[], Collection[Address]]
Connector = Callable[[Sequence[Address], int], socket.socket]

_CONNECT_SECONDS = 30.0
_HEAD_START_SECONDS = 0.25  # RFC 8305
_MAX_ATTEMPTS = 16
_IP_FAMILIES = (socket.AF_INET, socket.AF_INET6)


def resolve(name: str) -> list[Address]:
    # As bytes, the name skips Python's IDNA codec and is looked up exactly as it was checked.
    found = socket.getaddrinfo(name.encode("ascii"), None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(ip_address(str(entry[4][0]).partition("%")[0]) for entry in found))


def own_addresses() -> set[Address]:
    """Return every address of every interface. Not cached, since VPNs and IPv6 privacy addresses change them."""
    try:
        entries = [entry for interface in psutil.net_if_addrs().values() for entry in interface]
    except UnicodeError:
        raise OSError(errno.EILSEQ, "a network interface's name is not UTF-8") from None
    return {ip_address(entry.address.partition("%")[0]) for entry in entries if entry.family in _IP_FAMILIES}


def connect(addresses: Sequence[Address], port: int) -> socket.socket:
    """Connect to whichever address answers first, giving each a head start, so that broken IPv6 costs little."""
    waiting = list(_alternating(addresses))[:_MAX_ATTEMPTS]
    deadline = time.monotonic() + _CONNECT_SECONDS
    failure = OSError(errno.EHOSTUNREACH, os.strerror(errno.EHOSTUNREACH))
    with selectors.PollSelector() as attempts:
        try:
            while waiting or attempts.get_map():
                left = deadline - time.monotonic()
                if left <= 0:
                    raise OSError(errno.ETIMEDOUT, os.strerror(errno.ETIMEDOUT))
                try:
                    if waiting:
                        sock = _start(waiting.pop(0), port)
                        attempts.register(sock, selectors.EVENT_WRITE, sock)
                    for key, _ in attempts.select(_HEAD_START_SECONDS if waiting else left):
                        return _finish(attempts.unregister(key.fileobj).data)
                except OSError as error:
                    failure = error
        finally:
            for key in attempts.get_map().values():
                key.data.close()
    raise failure


def _alternating(addresses: Sequence[Address]) -> Iterator[Address]:
    """Yield the addresses in the resolver's order, except that IPv4 and IPv6 alternate."""
    first = [address for address in addresses if address.version == addresses[0].version]
    second = [address for address in addresses if address.version != addresses[0].version]
    for index in range(len(addresses)):
        yield from first[index : index + 1] + second[index : index + 1]


def _start(address: Address, port: int) -> socket.socket:
    sock = socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6)
    sock.setblocking(False)
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)  # nothing else ends a tunnel to a vanished peer
    code = sock.connect_ex((str(address), port))
    if code not in (0, errno.EINPROGRESS):
        sock.close()
        raise OSError(code, os.strerror(code))
    return sock


def _finish(sock: socket.socket) -> socket.socket:
    if code := sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
        sock.close()
        raise OSError(code, os.strerror(code))
    sock.setblocking(True)
    return sock
