"""The proxy's parsers. What they pass on is read again as a server would: by h11, or by OpenSSL."""

import contextlib
import io
import itertools
import ssl

import h11

from hermes_bwrap.network import socks, upstream_handshake
from hermes_bwrap.network.http_transaction import HttpTransaction
from hermes_bwrap.network.proxy_replies import Refused, Unreachable
from hermes_bwrap.network.proxy_request import MAX_HEAD, HeadReader, parse_authority, tunnel_destination
from hermes_bwrap.network.rewrite import RewriteRules, RewritingConnection
from hermes_bwrap.network.rules import Destination
from hermes_bwrap.network.tunnel_check import TunnelCheck, Verdict
from hermes_bwrap.network.upstream import Upstream
from tests.fuzz import inspected
from tests.fuzz.target import MANY, TURN, Target, cut, stretched
from tests.network.world import client_hello, records

SITE = Destination("a.test", 80)
_TLS_SERVER = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)


def however_cut(run, data):
    """`run` takes an iterator of reads. Returns its result, or the reason for its refusal."""

    def result(pieces):
        try:
            return run(iter(pieces))
        except Refused as refusal:
            assert refusal.reply("agent.network").isascii() and refusal.decision.reason.isprintable()
            return refusal.decision.reason

    whole = result([data] if data else [])
    assert result(cut(data)) == whole
    return whole


def is_normal(destination):
    return parse_authority(str(destination).encode(), None) == destination and 0 < destination.port < 65536


def connect(data):
    def run(pieces):
        reader = HeadReader()
        if not (head := next(filter(None, map(reader.feed, pieces)), None)):
            assert len(data) < MAX_HEAD
            return None
        assert len(head.untrusted_head) <= MAX_HEAD
        assert head.untrusted_head + head.untrusted_rest + b"".join(pieces) == data
        destination = tunnel_destination(head)
        assert destination is None or is_normal(destination)
        return destination

    however_cut(run, data := stretched(data))


def socks5(data):
    def run(pieces):
        handshake = socks.Handshake()
        if not (destination := next(filter(None, map(handshake.feed, pieces)), None)):
            assert len(handshake.untrusted_rest) < 262, "the longest request"
            return None
        rest = handshake.untrusted_rest + b"".join(pieces)
        assert is_normal(destination) and data.endswith(destination.port.to_bytes(2) + rest)
        return destination, rest, handshake.to_client

    however_cut(run, data)


def names_seen_by_openssl(data):
    names, incoming = [], ssl.MemoryBIO()
    _TLS_SERVER.sni_callback = lambda _socket, name, _context: names.append(name)
    incoming.write(data)
    with contextlib.suppress(ssl.SSLError):
        _TLS_SERVER.wrap_bio(incoming, ssl.MemoryBIO(), server_side=True).do_handshake()
    return names


def tunnel(data):
    destination, data = Destination("a.test", 443 if len(data) % 2 else 8080), stretched(data)

    def run(pieces):
        check = TunnelCheck(destination)
        for piece in (*pieces, b""):
            if verdict := check.feed(piece):
                return verdict
            assert len(check.untrusted_held) <= MAX_HEAD + 5
        raise AssertionError("the end of the stream settled nothing")

    if however_cut(run, data) is Verdict.RELAY:
        assert all(name.lower() in ("a.test", "a.test.") for name in names_seen_by_openssl(data))
        with contextlib.suppress(h11.ProtocolError, ValueError):
            assert not read_as_server(data)[0], "plain HTTP went by unchecked"


def read_as_server(data):
    """The requests in it, each with as much of its body as has come, and what follows one that ends HTTP."""
    found, rest = [], bytes(data)
    while rest:
        server = h11.Connection(h11.SERVER, 4 * MAX_HEAD)
        server.receive_data(rest)
        while not isinstance(event := server.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                return found, b""
            if isinstance(event, h11.Request):
                found.append([event, b""])
            else:
                found[-1][1] += event.data
        rest = server.trailing_data[0]
        if b"upgrade" in dict(found[-1][0].headers):
            break
    return found, rest


def exchange(data):
    asked, _, answered = stretched(data).partition(TURN)
    within = SITE if len(data) % 2 else None

    def run(pieces):
        reader = HeadReader()
        if not (head := next(filter(None, map(reader.feed, pieces)), None)):
            return None
        each = HttpTransaction(head, within)
        for piece in (*pieces, b""):
            each.from_client(piece)
        ((request, body),), rest = read_as_server(each.to_server)
        headers = dict(request.headers)
        assert not rest and within in (None, each.destination) and is_normal(each.destination)
        assert parse_authority(headers[b"host"], each.destination.port) == each.destination
        assert request.target.startswith((b"/", b"*")) and request.method != b"CONNECT"
        assert b"proxy-authorization" not in headers and headers.get(b"upgrade", b"websocket") == b"websocket"
        assert not {b"content-length", b"transfer-encoding"} <= headers.keys()
        with contextlib.suppress(Unreachable):
            for piece in (*cut(answered), b""):
                if not each.finished:
                    each.from_server(piece)
            assert each.finished
        assert not each.upgraded or b"upgrade" in headers
        return each.destination, request, body, each.untrusted_rest, each.to_client

    # Past h11's own bound on a line, whether it notices depends on the reads.
    with contextlib.suppress(Refused):
        however_cut(run, asked) if len(asked) < MAX_HEAD else run(iter(cut(asked)))


def rewrite(data):
    talk = RewritingConnection(RewriteRules("far.test", {"http://near": "https://far.test"}, "/under"))
    ended = set()
    for take, turn in zip(itertools.cycle((talk.from_client, talk.from_server)), stretched(data).split(TURN)):
        for piece in () if take in ended else cut(turn) or [b""]:
            take(piece)
        ended |= set() if turn else {take}
    rest = talk.to_server
    while rest:
        found, rest = read_as_server(rest)
        for request, _ in found:
            assert dict(request.headers)[b"host"] == b"far.test" and request.target.startswith(b"/under/")
            assert (b"origin", b"http://near") not in list(request.headers)
        if b"HTTP/1.1 101 " in talk.to_client:
            break


def upstream_reply(data):
    login = (b"me", b"secret") if len(data) % 2 else None
    speaks_socks, data = not data.startswith(b"H"), stretched(data)
    destination = Destination(("a.test", "11.0.0.1", "2e00::1")[len(data) % 3], 443)
    talk, replies = upstream_handshake.handshake(Upstream(SITE, speaks_socks, login), destination), io.BytesIO(data)
    try:
        _, wanted = next(talk)
        while len(reply := replies.read(wanted)) == wanted:
            _, wanted = talk.send(reply)
    except OSError as error:
        assert error.strerror.isprintable() and len(error.strerror) < 70
    except StopIteration:
        head = data[: replies.tell()]
        if speaks_socks:
            assert head[0] == 5 and head[5 if head[1] == 2 else 3] == 0, "it said yes"
        else:
            assert head[9:10] == b"2" and b"\n\n" not in head[:-1] and b"\n\r\n" not in head[:-1]
    assert replies.tell() <= MAX_HEAD + 1


_OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: x\r\n\r\nok"
_CHUNKS = b"Transfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n2;x=y\r\nde\r\n0\r\nHost: b.test\r\n\r\n"
_UPGRADE = b"Connection: Upgrade\r\nUpgrade: websocket\r\n\r\nearly"
_TALKS = [
    b"GET %b/p?q HTTP/1.1\r\nHost: a.test\r\nOrigin: http://near\r\nProxy-Authorization: x\r\n\r\n" + TURN + _OK,
    b"POST %b/ HTTP/1.1\r\nHost: a.test\r\n" + _CHUNKS + TURN + b"HTTP/1.1 200 OK\r\n" + _CHUNKS,
    b"PUT %b/ HTTP/1.0\r\nContent-Length: 2\r\n\r\nhi" + TURN + b"HTTP/1.1 100 Go\r\n\r\nHTTP/1.0 200 OK\r\n\r\nok",
    b"GET %b/ws HTTP/1.1\r\nHost: a.test\r\n" + _UPGRADE + TURN + b"HTTP/1.1 101 Yes\r\n" + _UPGRADE + TURN + b"late",
    b"HEAD %b/ HTTP/1.1\r\nHost: a.test\r\n\r\nGET / HTTP/1.1\r\nHost: b.test\r\n\r\n" + TURN + _OK + TURN + TURN,
    b"GET %b/ HTTP/1.1\r\nHost: b.test\r\nContent-Length: 0" + MANY + b"\0\r\n\r\n" + TURN + _OK,
]
_WORDS = [
    *(b"\r\n", b"\n", b"Host: ", b"b.test", b"http://", b":80", b"[::1]", b"[::ffff:1.2.3.4]", b"0x7f.1", b" HTTP/1.0"),
    *(b"Content-Length: ", b"Transfer-Encoding: chunked\r\n", b"Connection: close\r\n", b"Expect: 100-continue\r\n"),
    *(b"Upgrade: h2c\r\n", b"CONNECT ", b"OPTIONS *", b"204", b"304", b"101", TURN, MANY + b"\x10", MANY + b"\xff"),
]
_HELLOS = [
    hello[:11] + bytes(32) + b"\x20" + bytes(32) + hello[76:] for hello in map(client_hello, ("a.test", "b.test"))
]

TARGETS = [
    Target(connect, [b"CONNECT %b HTTP/1.1\r\nX: y\r\n\r\nearly" % to for to in (b"A.test.:22", b"[::1]:80")], _WORDS),
    Target(socks5, [b"\5\2\2\0\5\1\0%b\1\xbbearly" % to for to in (b"\1\1\2\3\4", b"\3\6a.test", b"\4" + bytes(16))]),
    Target(
        tunnel,
        [*_HELLOS, records(_HELLOS[0][5:40], _HELLOS[0][40:]), b"SSH-2.0-x\r\n", _TALKS[0] % b"", b"\0\0\0\x08"],
        _WORDS,
    ),
    Target(
        exchange,
        [talk % url + odd for talk in _TALKS for url in (b"", b"http://a.test") for odd in (b"", b" ")],
        _WORDS,
    ),
    Target(rewrite, [talk % b"" for talk in _TALKS], _WORDS),
    Target(
        upstream_reply, [_OK, b"HTTP/1.0 407 No\n\n", b"\5\0\5\0\0\1" + bytes(7), b"\5\2\1\0\5\0\0\3\1a\0\0x"], _WORDS
    ),
    inspected.TARGET,
]
