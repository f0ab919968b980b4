"""A request to a host that has a held key. What is passed on is read again as a server or a client would."""

import base64
import contextlib
import email
import json
import re
from urllib.parse import parse_qsl

import h11

from hermes_bwrap.network.inspected_transaction import InspectedTransaction
from hermes_bwrap.network.proxy_replies import Refused, Unreachable
from hermes_bwrap.network.proxy_request import HeadReader
from hermes_bwrap.network.rules import Destination
from tests.fuzz.target import MANY, TURN, Target, cut, stretched

KEY, PLACEHOLDER, FOREIGN = b"real-Zq81mXv0Lr5T", b"held-4pJ6uEa3", b"evil-Cw5kD2hUz7PfA9eLm3S"
HELD = {"name": "A_KEY", "value": KEY.decode(), "placeholder": PLACEHOLDER.decode(), "header": ""}
ECHO = b"\xfe\xfb"  # stands for the key in what the server says; the client cannot know it
KEY_HEADERS = (b"authorization", b"x-api-key", b"api-key", b"x-goog-api-key")
FIELDS = {"api_key", "access_token"}


def read(connection, data):
    """The message's head, if it has come, and as much of its body as has."""
    head, body = None, b""
    connection.receive_data(bytes(data))
    while data and isinstance(event := connection.next_event(), h11.Event):
        if isinstance(event, h11.Request | h11.Response):
            head = event
        body += getattr(event, "data", b"")
        assert not (isinstance(event, h11.EndOfMessage) and event.headers), "trailers"
    return head, body


def body_fields(kind, body):
    """The names of the fields that have a value."""
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(document := json.loads(body.decode()), dict):
            yield from document
    if kind == b"application/x-www-form-urlencoded":
        yield from dict(parse_qsl(body.decode("latin-1")))
    if kind == b"multipart/form-data; boundary=b":
        for part in email.message_from_bytes(b"Content-Type: %b\r\n\r\n%b" % (kind, body)).walk():
            if part.get_payload():
                yield part.get_param("name", header="content-disposition")


def check_request(data):
    request, body = read(h11.Connection(h11.SERVER, 1 << 20), data)
    headers = dict(request.headers)
    assert KEY not in request.target + body and request.method.upper() not in (b"TRACE", b"CONNECT")
    assert re.fullmatch(rb"a\.test\.?(:0*443)?", headers[b"host"].lower()) and b"cookie" not in headers
    assert headers[b"accept-encoding"] == b"identity" and headers.get(b"upgrade", b"websocket") == b"websocket"
    for name, value in request.headers:
        if name.replace(b"_", b"-") not in KEY_HEADERS:
            assert KEY not in name + value
        elif value.startswith(b"Basic "):
            login = base64.b64decode(value[6:]).split(b":", 1)
            assert KEY in login and FOREIGN not in login
        else:
            assert re.fullmatch(rb"((?i:bearer|token) +)?" + KEY, value)
    assert not (FIELDS | {"key"}) & dict(parse_qsl(request.target.partition(b"?")[2].decode())).keys()
    assert not FIELDS & set(body_fields(headers.get(b"content-type"), body))
    return request


def inspected(data):
    asked, _, answered = stretched(data).partition(TURN)
    if KEY in asked:
        return
    pieces, reader, each = iter(cut(asked)), HeadReader(), None
    try:
        if not (head := next(filter(None, map(reader.feed, pieces)), None)):
            return
        each = InspectedTransaction(head, Destination("a.test", 443), [HELD])
        for piece in pieces:
            each.from_client(piece)
    except Refused as refusal:
        assert KEY not in refusal.reply("agent.network") and refusal.decision.reason.isprintable()
        if each:
            check_request(each.to_server)
        return
    request = check_request(each.to_server)
    try:
        for piece in (*cut(answered.replace(ECHO, KEY)), b""):
            if not each.finished:
                each.from_server(piece)
        assert each.finished
    except Unreachable as failure:
        assert KEY not in failure.reply()
    client = h11.Connection(h11.CLIENT, 1 << 20)
    client.send(request)
    assert KEY not in each.to_client and KEY not in read(client, each.to_client)[1]


def _chunked(*chunks):
    return b"Transfer-Encoding: chunked\r\n\r\n" + b"".join(b"%x\r\n%b\r\n" % (len(each), each) for each in chunks)


def _post(kind, body):
    return b"POST / HTTP/1.1\r\nHost: a.test\r\nContent-Type: %b\r\n%b0\r\n\r\n" % (kind, _chunked(body))


_GET = b"GET /%b HTTP/1.1\r\nHost: a.test\r\n%b\r\n\r\n"
_UPGRADE = b"Connection: Upgrade\r\nUpgrade: websocket"
_REQUESTS = [
    *(
        request
        for value in (PLACEHOLDER, FOREIGN)
        for request in (
            _GET % (b"", b"Authorization: Bearer " + value),
            _GET % (b"", b"Authorization: Basic " + base64.b64encode(value + b":" + PLACEHOLDER)),
            _GET % (b"?a=b&key=" + value, b"Cookie: " + value),
            _GET % (value, b"x-api-key: %b\r\n%b" % (value, _UPGRADE)),
        )
    ),
    _post(b"application/json", b'{"a": ["}\\"", {"api_key": 1}], "b": "%b"}' % PLACEHOLDER),
    _post(b"application/json", b'{"a": {"b": "\\\\"}, "api_key": "%b"}' % FOREIGN),
    _post(b"application/x-www-form-urlencoded", b"a=b&access_token=" + FOREIGN),
    _post(b"multipart/form-data; boundary=b", b'--b\r\nContent-Disposition: form-data; name="api_key"\r\n\r\nx'),
]
_RESPONSES = [
    b"HTTP/1.1 401 %b\r\nA: %b\r\nContent-Length: %d\r\n\r\n%b" % (ECHO, ECHO, len(KEY), ECHO),
    b"HTTP/1.1 200 OK\r\n%b0\r\nA: %b\r\n\r\n" % (_chunked(KEY[:3], KEY[3:10], KEY[10:]), ECHO),
    b"HTTP/1.1 500 No\r\nContent-Encoding: gzip\r\n\r\n" + ECHO,
    b"HTTP/1.1 101 Yes\r\n%b\r\n\r\n%b" % (_UPGRADE, ECHO),
]
_WORDS = [
    *(PLACEHOLDER, FOREIGN, ECHO, TURN, MANY + b"\x01", b"\r\n", b"\r\n ", b"%6b", b"\\u0061", b'\\"', b"api_key"),
    *(b"x_api_key: ", b"Authorization: ", b"Connection: ", b"Expect: 100-continue\r\n", b"HEAD", b"TRACE", b"304"),
]

TARGET = Target(inspected, [asked + TURN + answer for asked in _REQUESTS for answer in _RESPONSES], _WORDS)
