"""Beyond ports 80 and 443, a protocol may start like a TLS record, and no ClientHello may pass for one."""

import struct

import pytest
from hypothesis import given

from hermes_bwrap.network.proxy_replies import TLS_ACCESS_DENIED, Refused
from hermes_bwrap.network.rules import Destination
from hermes_bwrap.network.tunnel_check import TunnelCheck, Verdict
from tests.network.sockets import read_all, read_exactly, read_until
from tests.network.test_protocol import cuts, judge, quick, split
from tests.network.world import client_hello

OP_MSG = 2013
WRONG = client_hello("b.test")[5:]


def record(fragment, start=b"\x16\1\0"):
    return start + len(fragment).to_bytes(2) + fragment


@pytest.mark.parametrize("request_id", [0, 1, 255, 256, 257, 0x5A3C01F0])
@pytest.mark.parametrize("length", [0x16, 0x114, 0x115, 0x116, 0x117, 0x118, 0x316, 0x317])
def test_a_mongodb_message_passes_at_once_whatever_its_length(length, request_id):
    message = struct.pack("<4I", length, request_id, 0, OP_MSG).ljust(length, b"x")
    check = TunnelCheck(Destination("a.test", 27017))
    assert check.release(check.feed(message)) == message
    assert judge(message, b"", port=27017) is Verdict.RELAY
    assert isinstance(judge(message, b"", port=443), str)


@pytest.mark.parametrize("first", [b"\x16\1\0\0", b"\x16", b"PING", b"A \0\0"])
def test_a_few_bytes_are_answered_before_more_come(world, first):
    world.start(["a.test:27017"])
    client, server = world.tunnel("a.test:27017")
    for data in (first, b"\1", b"\0 and so on", b"and on"):
        client.sendall(data)
        assert read_exactly(server, len(data)) == data
        server.sendall(b"ok")
        assert read_exactly(client, 2) == b"ok"


def test_a_hello_that_follows_released_bytes_is_refused(world):
    world.start(["a.test:8443"])
    client, server = world.tunnel("a.test:8443")
    client.sendall(record(WRONG)[:4])
    assert read_exactly(server, 4) == record(WRONG)[:4]
    client.sendall(record(WRONG)[4:])
    assert read_all(client) == TLS_ACCESS_DENIED
    assert read_all(server) == b""


@pytest.mark.parametrize(
    "data",
    [
        *[record(WRONG, b"\x16" + version) for version in (b"\0\0", b"\1\0", b"\3\0", b"\3\5", b"\xff\xff")],
        record(WRONG[:1]) + record(WRONG[1:3]) + record(WRONG[3:]),
        record(WRONG + b"more"),
        record(b"") * 3 + record(WRONG),
        record(b"") * 100 + record(WRONG),
        record(b"\1\0", b"\x15\1\0") + record(WRONG),
        record(bytes(16000), b"\x17\1\0") * 5 + record(WRONG),
    ],
    ids=range(11),
)
@quick
@given(cuts)
def test_a_disguised_hello_is_refused_before_its_name_passes(data, points):
    check, passed = TunnelCheck(Destination("a.test", 8443)), b""
    with pytest.raises(Refused):
        for piece in split(data, points):
            passed += check.release(check.feed(piece))
    assert WRONG[4:12] not in passed and b"b.test" not in passed


def test_nothing_of_a_usual_hello_passes_until_it_is_whole():
    hello, check = client_hello("a.test"), TunnelCheck(Destination("a.test", 8443))
    assert [check.release(check.feed(bytes([byte]))) for byte in hello] == [b""] * (len(hello) - 1) + [hello]


@pytest.mark.parametrize("host", [b"a.test", b"b.test"])
def test_a_request_that_follows_released_bytes_is_still_checked(world, host):
    world.start(["a.test:8080"])
    client, server = world.tunnel("a.test:8080")
    client.sendall(b"GET /")
    assert read_exactly(server, 5) == b"GET /"
    client.sendall(b" HTTP/1.1\r\nHost: %s:8080\r\n\r\n" % host)
    assert read_all(server) == b""
    if host == b"a.test":
        assert read_until(world.accept(), b"\r\n") == b"GET / HTTP/1.1\r\n"
    else:
        assert read_all(client).startswith(b"HTTP/1.1 403 ")


@pytest.mark.parametrize(
    ("data", "port"), [(b"PING", 80), (b"\x16", 443), (b"GET / HTTP/1.1\rHost: b.test\r\r", 8080), (b"\x16\3\1", 8443)]
)
def test_a_pause_releases_nothing_that_is_checked(data, port):
    check = TunnelCheck(Destination("a.test", port))
    check.client_has_paused = True
    assert check.release(check.feed(data)) == b""
