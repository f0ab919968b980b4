"""The protocol code, driven with bytes."""

from itertools import pairwise

import h11
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hermes_bwrap.network.http_transaction import HttpTransaction
from hermes_bwrap.network.proxy_replies import Refused, Unreachable
from hermes_bwrap.network.proxy_request import MAX_HEAD, Head, HeadReader, tunnel_destination
from hermes_bwrap.network.rules import Destination
from hermes_bwrap.network.tunnel_check import TunnelCheck, Verdict
from tests.network.world import PUBLIC, client_hello, records

quick = settings(derandomize=True, database=None, deadline=None, max_examples=60)
cuts = st.lists(st.integers(0, 600), max_size=12)
HELLO = client_hello("a.test")
POST = b"POST http://a.test/p?q HTTP/1.1\r\nHost: a.test\r\n"
GET = b"GET http://a.test/ HTTP/1.1\r\nHost: a.test\r\n"


def split(data, points):
    return [data[a:b] for a, b in pairwise(sorted({0, len(data), *(point % len(data) for point in points)}))]


def judge(*pieces, host="a.test", port=443):
    check = TunnelCheck(Destination(host, port))
    try:
        return next(filter(None, map(check.feed, pieces)), None)
    except Refused as refusal:
        return refusal.decision.reason


def hello_with(*extensions):
    def vector(data, size=2):
        return len(data).to_bytes(size) + data

    listed = b"".join(b"\0\0" + vector(vector(b"".join(b"\0" + vector(name) for name in each))) for each in extensions)
    return records(b"\x01" + vector(b"\x03\x03" + bytes(33) + vector(b"\x13\x01") + b"\x01\0" + vector(listed), 3))


def exchange(data, tunnel=None):
    return HttpTransaction(HeadReader().feed(data), tunnel)


def body_of(written, role):
    reader = h11.Connection(role)
    reader.receive_data(bytes(written))
    body = b""
    while not isinstance(event := reader.next_event(), h11.EndOfMessage):
        assert event is not h11.NEED_DATA
        body += event.data if isinstance(event, h11.Data) else b""
    assert reader.trailing_data[0] == b""
    return body


@quick
@given(cuts, cuts)
def test_a_hello_split_across_records_and_reads_is_judged_the_same(record_cuts, read_cuts):
    pieces = split(records(*split(HELLO[5:], record_cuts)), read_cuts)
    assert judge(*pieces) is Verdict.RELAY
    assert judge(*pieces, host="b.test") == "its TLS server name is not the tunnel's host"
    assert judge(*pieces[:-1]) is None


def test_a_hello_in_records_and_reads_of_one_byte():
    data = records(*split(HELLO[5:], range(len(HELLO))))
    assert judge(*split(data, range(len(data)))) is Verdict.RELAY


@quick
@given(st.integers(0, 300), st.integers(0, 255), cuts)
def test_a_damaged_hello_is_judged_the_same_however_it_is_split(index, byte, points):
    data = bytearray(hello_with([b"a.test"]))
    data[index % len(data)] = byte
    assert judge(*split(bytes(data), points), b"") == judge(bytes(data), b"")


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (hello_with(), "names no server"),
        (hello_with([b"a.test"], [b"b.test"]), "malformed"),
        (hello_with([b"a.test", b"b.test"]), "malformed"),
        (hello_with([b"a.test\0.b.test"]), "character"),
        (records(hello_with([b"a.test"])[5:] + hello_with([b"b.test"])[5:]), "malformed"),
        (records(b"") + hello_with([b"b.test"]), "malformed"),
        (b"\x15\x03\x03\0\2\1\0" + hello_with([b"b.test"]), "does not begin"),
        (hello_with([b"a.test"])[:-1], "cut short"),
        (records(b"\x01\xff\xff\xff", *[bytes(16000)] * 5), "larger"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubtful_hello_is_refused_on_any_port(data, reason):
    assert reason in judge(data, b"", port=8443)
    assert judge(hello_with([b"A.test."]), port=8443) is Verdict.RELAY


def test_a_tunnel_to_an_address_may_name_no_server():
    assert judge(client_hello(None), host=PUBLIC) is Verdict.RELAY
    assert "not the tunnel's host" in judge(HELLO, host=PUBLIC)


@pytest.mark.parametrize(
    ("data", "port", "verdict"),
    [
        (b"SSH-2.0-OpenSSH_9.2 Debian\r\n", 22, Verdict.RELAY),
        (b"SSH-2.0-OpenSSH_9.2\r\n", 443, Verdict.RELAY),
        (b"EHLO me\r\n", 25, Verdict.RELAY),
        (b"\0\0\0\x08\x04\xd2\x16\x2f", 5432, Verdict.RELAY),
        (b"GET / HTTP/1.1\r\n", 8080, Verdict.HTTP),
        (b"\r\n\r\nget\t/\0\thttp/1.1\n", 8080, Verdict.HTTP),
        (b"GET http://b.test/\r\n", 8080, Verdict.HTTP),
        (b"SSH-2.0 / HTTP/1.1\r\n", 80, Verdict.HTTP),
        (b"\x80\x2e\x01\x03\x01", 443, "only TLS, HTTP and ssh may use ports 80 and 443"),
        (b"GET /" + b"a" * MAX_HEAD + b" HTTP/1.1\r\n", 8080, "its first line is longer than 64 KiB"),
    ],
    ids=lambda value: repr(value)[:24],
)
@settings(quick, max_examples=15)
@given(cuts)
def test_other_protocols_are_told_from_http_however_they_are_split(data, port, verdict, points):
    assert judge(*split(data, points), port=port) == verdict


@quick
@given(cuts)
def test_a_connect_is_read_the_same_however_it_is_split(points):
    pieces, reader = iter(split(b"CONNECT A.test:22 HTTP/1.0\r\nX: y\r\n\r\nearly\r\n\r\n", points)), HeadReader()
    head = next(filter(None, map(reader.feed, pieces)))
    assert tunnel_destination(head) == Destination("a.test", 22)
    assert head.untrusted_rest + b"".join(pieces) == b"early\r\n\r\n"


def test_the_bound_on_a_head_is_exact():
    assert HeadReader().feed(b"G" * (MAX_HEAD - 4) + b"\r\n\r\n")
    with pytest.raises(Refused, match="larger"):
        HeadReader().feed(b"G" * (MAX_HEAD - 3) + b"\r\n\r\n")


@quick
@given(cuts, cuts)
def test_an_exchange_is_the_same_however_it_is_split(request_cuts, response_cuts):
    chunked = b"3\r\nabc\r\n2;x=y\r\nde\r\n0\r\nHost: b.test\r\n\r\n"
    each = exchange(POST + b"Transfer-Encoding: chunked\r\n\r\n")
    for piece in split(chunked + b"GET http://b.test/ HTTP/1.1\r\n", request_cuts):
        each.from_client(piece)
    for piece in split(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\nok", response_cuts):
        each.from_server(piece)
    assert body_of(each.to_server, h11.SERVER) == b"abcde"
    assert b"b.test" not in each.to_server
    assert each.to_client == b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
    assert each.reusable
    assert each.untrusted_rest == b"GET http://b.test/ HTTP/1.1\r\n"


@settings(quick, max_examples=200)
@given(st.integers(0, 200), st.binary(max_size=3), st.integers(0, 3))
def test_a_damaged_request_passes_or_is_refused_without_being_quoted(index, inserted, removed):
    data = b"POST http://a.test/secret HTTP/1.1\r\nHost: a.test\r\nX: secret\r\nContent-Length: 1\r\n\r\nx"
    index %= len(data)
    try:
        HttpTransaction(Head(data[:index] + inserted + data[index + removed :], b""))
    except Refused as refusal:
        assert refusal.decision.reason.isprintable()
        assert "secret" not in refusal.decision.reason


def test_headers_for_the_proxy_go_no_further_and_framing_stays():
    each = exchange(
        POST + b"Proxy-Authorization: x\r\nConnection: X-Hop, Content-Length, Host\r\nX-Hop: 1\r\nX-End: 2\r\n"
        b"Content-Length: 2\r\n\r\nhi"
    )
    expected = b"POST /p?q HTTP/1.1\r\nHost: a.test\r\nX-End: 2\r\nContent-Length: 2\r\nConnection: close\r\n\r\nhi"
    assert each.to_server == expected


@pytest.mark.parametrize(
    "head",
    [
        POST + b"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n",
        POST + b"Content-Length: 1\r\nContent-Length: 2\r\n",
        POST + b"Content-Length: " + b"9" * 5000 + b"\r\n",
        POST + b"Host: b.test\r\n",
        b"GET http://a.test@b.test/ HTTP/1.1\r\nHost: a.test\r\n",
        b"GET http://b.test/ HTTP/1.1\r\nHost: b.test\r\n",
        b"GET https://b.test/ HTTP/1.1\r\nHost: a.test\r\n",
        b"GET / HTTP/1.1\r\nHost: a.test:81\r\n",
        b"CONNECT b.test:443 HTTP/1.1\r\nHost: a.test\r\n",
        b"PRI * HTTP/2.0\r\n",
    ],
    ids=range(10),
)
def test_an_ambiguous_request_in_a_tunnel_is_refused(head):
    with pytest.raises(Refused):
        exchange(head + b"\r\n", Destination("a.test", 80))
    assert exchange(POST + b"\r\n", Destination("a.test", 80)).to_server


@pytest.mark.parametrize("upgrade", [b"h2c", b"websocket\r\nContent-Length: 1", b"h2c\r\nUpgrade: other"])
def test_only_a_bodiless_websocket_request_may_upgrade(upgrade):
    switch = b"HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\n\r\n"
    each = exchange(GET + b"Connection: Upgrade\r\nUpgrade: " + upgrade + b"\r\n\r\n")
    assert b"Upgrade" not in each.to_server
    with pytest.raises(Unreachable):
        each.from_server(switch)
    each = exchange(GET + b"Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
    each.from_server(switch)
    assert each.upgraded


def test_an_http_1_0_client_gets_no_chunks():
    each = exchange(b"GET http://a.test:81?q HTTP/1.0\r\n\r\n")
    assert each.to_server == b"GET /?q HTTP/1.1\r\nHost: a.test:81\r\nConnection: close\r\n\r\n"
    each.from_server(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nX: y\r\n\r\n")
    assert each.to_client == b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nok"
    assert each.finished and not each.reusable
