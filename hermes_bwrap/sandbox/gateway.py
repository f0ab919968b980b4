"""Give a running sandbox a default route that ends in an empty network namespace, in which every address is local.

A listener there gets the sandbox's connections to any address, and takes no port from the sandbox's own servers.
Nothing leads on from there. The functions raise OSError.
"""

import contextlib
import os
import socket
import struct
from collections.abc import Collection

from hermes_bwrap.sandbox.c_library import checked, libc
from hermes_bwrap.sandbox.namespaces import as_owner

INTERFACE = "proxy0"
DNS_PORT = 53

# From linux/rtnetlink.h, if_link.h, if_addr.h and veth.h.
_NEW_NETWORK_NAMESPACE = 0x40000000
_NEW_LINK, _NEW_ADDRESS, _NEW_ROUTE = 16, 20, 24
_REQUEST_WITH_ANSWER, _CREATE = 0x5, 0x600
_LINK_NAME, _LINK_MTU, _LINK_INFO, _LINK_BY_FAMILY, _LINK_NAMESPACE = 3, 4, 18, 26, 28
_INFO_KIND, _INFO_DATA, _VETH_PEER, _IPV6_ADDRESS_MODE, _NO_ADDRESS = 1, 2, 1, 8, 1
_ADDRESS_LOCAL, _ROUTE_DESTINATION, _ROUTE_INTERFACE, _ROUTE_GATEWAY = 2, 1, 4, 5
_MAIN_TABLE, _LOCAL_TABLE, _STATIC, _UNICAST, _LOCAL, _SCOPE_LINK, _SCOPE_HOST = 254, 255, 4, 1, 2, 253, 254
_UP, _PREFIX, _MTU = 1, 29, 65535


def make(sandbox: int, own_address: str, gateway: str) -> int:
    """Join a sandbox's network namespace to a new one, and return that."""

    def work() -> list[int]:
        checked(libc.unshare(_NEW_NETWORK_NAMESPACE))
        outer, size = os.open("/proc/self/ns/net", os.O_RDONLY), _attribute(_LINK_MTU, struct.pack("I", _MTU))
        name = _attribute(_LINK_NAME, f"{INTERFACE}\0".encode())
        peer = _link(0) + name + size + _attribute(_LINK_NAMESPACE, struct.pack("I", sandbox))
        veth = _attribute(_INFO_KIND, b"veth") + _attribute(_INFO_DATA, _attribute(_VETH_PEER, peer))
        _ask(_NEW_LINK, _CREATE, _link(0) + name + size + _attribute(_LINK_INFO, veth))
        _ask(_NEW_LINK, 0, _link(loopback := socket.if_nametoindex("lo"), _UP))
        index = _bring_up(gateway)
        _route(
            _LOCAL_TABLE,
            _SCOPE_LINK,
            _UNICAST,
            index,
            _attribute(_ROUTE_DESTINATION, socket.inet_aton(own_address)),
            32,
        )
        _route(_LOCAL_TABLE, _SCOPE_HOST, _LOCAL, loopback)
        checked(libc.setns(sandbox, 0))
        _route(_MAIN_TABLE, 0, _UNICAST, _bring_up(own_address), _attribute(_ROUTE_GATEWAY, socket.inet_aton(gateway)))
        return [outer]

    return as_owner(sandbox, work)[0]


def listen(namespace: int, ports: Collection[int], dns_address: str = "") -> list[socket.socket]:
    """Return a TCP listener on every address for each port, and one for DNS if there is an address for it."""

    def work() -> list[int]:
        checked(libc.setns(namespace, 0))
        found = [socket.create_server(("", port), backlog=socket.SOMAXCONN).detach() for port in ports]
        if dns_address:
            (server := socket.socket(type=socket.SOCK_DGRAM)).bind((dns_address.encode(), DNS_PORT))
            found.append(server.detach())
        return found

    return [socket.socket(fileno=descriptor) for descriptor in as_owner(namespace, work)]


def _bring_up(address: str) -> int:
    index = socket.if_nametoindex(INTERFACE)
    # An IPv6 address would be ready a second later, and at that change Chromium would drop its requests.
    no_ipv6 = _attribute(socket.AF_INET6, _attribute(_IPV6_ADDRESS_MODE, bytes([_NO_ADDRESS])))
    with contextlib.suppress(OSError):  # a kernel without IPv6
        _ask(_NEW_LINK, 0, _link(index) + _attribute(_LINK_BY_FAMILY, no_ipv6))
    header = struct.pack("4BI", socket.AF_INET, _PREFIX, 0, 0, index)
    _ask(_NEW_ADDRESS, _CREATE, header + _attribute(_ADDRESS_LOCAL, socket.inet_aton(address)))
    _ask(_NEW_LINK, 0, _link(index, _UP))
    return index


def _route(table: int, scope: int, kind: int, index: int, attributes: bytes = b"", prefix: int = 0) -> None:
    header = struct.pack("8BI", socket.AF_INET, prefix, 0, 0, table, _STATIC, scope, kind, 0)
    _ask(_NEW_ROUTE, _CREATE, header + _attribute(_ROUTE_INTERFACE, struct.pack("I", index)) + attributes)


def _link(index: int, flags: int = 0) -> bytes:
    return struct.pack("4xiII", index, flags, flags)


def _attribute(kind: int, value: bytes) -> bytes:
    return struct.pack("HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)


def _ask(kind: int, flags: int, body: bytes) -> None:
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW) as kernel:
        kernel.send(struct.pack("IHH8x", 16 + len(body), kind, _REQUEST_WITH_ANSWER | flags) + body)
        if number := -struct.unpack_from("16xi", kernel.recv(4096))[0]:
            raise OSError(number, os.strerror(number))
