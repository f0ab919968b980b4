"""SOCKS5, under the same rules and checks as HTTP."""

import socket
from contextlib import suppress
from ipaddress import ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_bwrap.network import socks
from hermes_bwrap.network.proxy_replies import TLS_ACCESS_DENIED, Refused
from hermes_bwrap.network.rules import Destination
from tests.network.sockets import read_all, read_exactly, read_until
from tests.network.world import PUBLIC, client_hello

GREETING, WELCOME = b"\x05\x01\x00", b"\x05\x00"


def request(host, port=443, command=1):
    if isinstance(host, bytes):
        address = bytes((3, len(host))) + host
    else:
        address = (b"\x01" if host.version == 4 else b"\x04") + host.packed
    return GREETING + bytes((5, command, 0)) + address + port.to_bytes(2)


@pytest.mark.parametrize(
    ("host", "meant"),
    [
        (b"A.Test.", "a.test"),
        (b"2e00::1", "2e00::1"),
        (ip_address(PUBLIC), PUBLIC),
        (ip_address("::ffff:10.0.0.1"), "10.0.0.1"),
    ],
)
def test_a_request_may_come_byte_by_byte(host, meant):
    handshake = socks.Handshake()
    *early, last = [handshake.feed(bytes([byte])) for byte in request(host)]
    assert (set(early), last, handshake.to_client) == ({None}, Destination(meant, 443), WELCOME)


@given(st.sampled_from([b"\x05", GREETING, GREETING + b"\x05\x01\x00\x03"]), st.binary(max_size=300))
def test_any_bytes_give_a_printable_host_or_a_refusal(start, rest):
    with suppress(Refused):
        found = socks.Handshake().feed(start + rest)
        assert found is None or (found.host.isascii() and found.host.isprintable())


@pytest.mark.parametrize(
    ("data", "code"),
    [
        *((request(name), 2) for name in (b"denied.test", b"", b"a.test\0", b"a.test:1", b"0x7f.1", b"localhost")),
        (request(ip_address("10.0.0.1")), 2),
        (request(b"a.test", 22), 2),
        (request(b"a.test", 0), 2),
        (request(b"a.test", command=2), 7),
        (request(b"a.test", command=3), 7),
        (GREETING + b"\x05\x01\x00\x09\x00", 8),
    ],
)
def test_a_refusal_is_logged_and_looks_nothing_up(world, data, code):
    world.start(["*"], ["denied.test"])
    assert read_all(world.client(data)) == WELCOME + socks.reply(code)
    assert (world.lookups, world.dialled, [each.allowed for each in world.decisions]) == ([], [], [False])


def test_a_client_that_insists_on_a_login(world):
    world.start(["*"])
    assert read_all(world.client(b"\x05\x01\x02")) == b"\x05\xff"


@pytest.mark.parametrize(("name", "passes"), [("a.test", True), ("b.test", False)])
def test_the_tls_name_is_checked(world, name, passes):
    world.start(["a.test"])
    hello = client_hello(name)
    client = world.client(request(b"a.test") + hello)
    client.shutdown(socket.SHUT_WR)
    assert read_all(world.accept()) == (hello if passes else b"")
    expected = WELCOME + socks.reply(0) + (b"" if passes else TLS_ACCESS_DENIED)
    assert read_exactly(client, len(expected)) == expected


def test_the_host_header_is_checked(world):
    world.start(["a.test:80"])
    client = world.client(request(b"a.test", 80) + b"GET / HTTP/1.1\r\nHost: b.test\r\n\r\n")
    read_until(client, b"names another host")
    assert read_all(world.accept()) == b""
