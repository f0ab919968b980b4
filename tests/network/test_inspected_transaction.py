"""What is sent on, removed and refused for a host that has a held key, with no sockets."""

import base64
import gzip
import json

import pytest

from hermes_bwrap.network.inspected_transaction import InspectedTransaction
from hermes_bwrap.network.proxy_replies import Refused, Unreachable
from hermes_bwrap.network.proxy_request import HeadReader
from hermes_bwrap.network.redaction import Redactor
from hermes_bwrap.network.rules import Destination
from tests.network.held_keys import FOREIGN, HELD, KEY, PLACEHOLDER, request

BEARER = f"Authorization: Bearer {PLACEHOLDER}"
JSON, FORM = "Content-Type: application/json", "Content-Type: application/x-www-form-urlencoded"
MULTIPART = "Content-Type: multipart/form-data; boundary=b"
STARS = "*" * len(KEY)


def start(data, **changes):
    return InspectedTransaction(HeadReader().feed(data), Destination("a.test", 443), [HELD | changes])


def sent(data, **changes):
    return start(data, **changes).to_server.decode("latin-1")


def refusal(data, **changes):
    with pytest.raises(Refused) as caught:
        start(data, **changes)
    reply = caught.value.reply("agent.network").decode()
    assert KEY not in reply and FOREIGN not in reply
    return reply


def basic(login):
    return "Authorization: Basic " + base64.b64encode(login.encode()).decode()


def answered(*reads, asked=None):
    transaction = start(asked or request(BEARER))
    for read in reads:
        transaction.from_server(read.encode("latin-1"))
    assert transaction.finished
    return transaction.to_client.decode("latin-1")


@pytest.mark.parametrize(
    ("form", "own"),
    [
        *((f"{start}{{}}", "") for start in ("Authorization: Bearer ", "authorization: token ", "Authorization: ")),
        *((f"{name}: {{}}", "") for name in ("X-Api-Key", "api-key", "x-goog-api-key")),
        ("Private-Token: {}", "private-token"),
        ("Authorization: DeepL-Auth-Key {}", "authorization"),
    ],
)
def test_the_key_takes_the_place_of_the_placeholder(form, own):
    assert f"\r\n{form.format(KEY)}\r\n" in sent(request(form.format(PLACEHOLDER)), header=own)
    assert "403" in refusal(request(form.format(FOREIGN)), header=own)


@pytest.mark.parametrize("login", ["x-access-token:{}", "{}:x-oauth-basic", "{}:", "a.long.name@mail.example.com:{}"])
def test_basic(login):
    assert basic(login.format(KEY)) in sent(request(basic(login.format(PLACEHOLDER))))


@pytest.mark.parametrize("login", ["{other}:{key}", "{key}:{other}"])
def test_a_token_in_the_other_half_of_basic_is_removed(login):
    transaction = start(request(basic(login.format(other=FOREIGN, key=PLACEHOLDER))))
    assert basic(login.format(other="x-oauth-basic", key=KEY)).encode() in transaction.to_server
    assert transaction.credentials.has_removed


@pytest.mark.parametrize("headers", [[], [f"x-goog-api-key: {PLACEHOLDER}"], ["x-goog-api-key:"]])
def test_a_placeholder_in_the_key_parameter_moves_to_its_header(headers):
    text = sent(request(*headers, line=f"GET /m?alt=sse&key={PLACEHOLDER}"))
    assert text.startswith("GET /m?alt=sse HTTP/1.1") and f"x-goog-api-key: {KEY}\r\n" in text and text.count(KEY) == 1


def test_the_key_is_put_nowhere_else():
    body = json.dumps({"text": PLACEHOLDER}).encode()
    text = sent(request(BEARER, f"X-Title: {PLACEHOLDER}", line=f"POST /{PLACEHOLDER}?q={PLACEHOLDER}", body=body))
    assert (text.count(KEY), text.count(PLACEHOLDER)) == (1, 4)


@pytest.mark.parametrize("headers", [[], ["Authorization: Bearer"], ["x-api-key:"]])
def test_a_request_without_a_credential_gets_none(headers):
    assert sent(request(*headers)) == "GET / HTTP/1.1\r\nHost: a.test\r\nAccept-Encoding: identity\r\n\r\n"


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"value": ""}, "is not sent to this port"),
        ({"header": "x-own"}, "belongs in another header"),
        ({"value": KEY + "\r\nX: y"}, "no header can carry"),
    ],
)
def test_a_key_that_cannot_be_sent(changes, reason):
    assert reason in refusal(request(BEARER), **changes)


@pytest.mark.parametrize(
    "headers",
    [
        [BEARER, f"x-api-key: {FOREIGN}"],
        [BEARER, f"AUTHORIZATION: Bearer {FOREIGN}"],
        [BEARER, BEARER],
        [f"{BEARER}, Bearer {FOREIGN}"],
        [BEARER, f" {FOREIGN}"],
        [f"Authorization: {FOREIGN} {PLACEHOLDER}"],
        [basic(f"me:{FOREIGN}")],
        ["Authorization: Basic !"],
        [f"Sec-WebSocket-Protocol: realtime, openai-insecure-api-key.{FOREIGN}"],
        ["Content-Encoding: gzip", JSON],
        ["Content-Length: 1", "Content-Length: 2"],
        ["Content-Length: 1", "Transfer-Encoding: chunked"],
        ["Host: b.test"],
        [f"{MULTIPART}; boundary=c"],
        ["Content-Type: multipart/form-data; boundary*=''b"],
    ],
)
def test_refused_headers(headers):
    assert refusal(request(*headers)).startswith("HTTP/1.1 40")


@pytest.mark.parametrize(
    "line",
    [
        *(f"GET /?{name}={FOREIGN}" for name in ("key", "%6Bey", "%256Bey", "$key", "a=1;API-Key", "access_token[]")),
        f"GET /?key={PLACEHOLDER}&key={FOREIGN}",
        f"GET /v1%3Fkey={FOREIGN}",
        f"GET /v1;api_key={FOREIGN}",
        f"GET http://me:{FOREIGN}@a.test:443/",
        f"GET https://me:{FOREIGN}@a.test/",
        "GET /v1/..%2Fadmin",
        "GET /v1%2f%2e%2e%5cadmin",
        "TRACE /",
        "trace /",
        "CONNECT b.test:443",
    ],
)
def test_refused_request_lines(line):
    assert refusal(request(BEARER, line=line)).startswith("HTTP/1.1 40")


def test_a_host_header_that_names_another():
    assert "another host" in refusal(request(BEARER).replace(b"a.test", b"b.test"))


@pytest.mark.parametrize("target", ["/@scope%2fname", "/compare/a..b", "/?pageToken=a&sort_key=b&q=api_key%3D1&"])
def test_ordinary_targets_pass_unchanged(target):
    assert sent(request(line=f"GET {target}")).startswith(f"GET {target} HTTP/1.1")


@pytest.mark.parametrize(
    "name", ["Cookie", "X_API_KEY", "apikey", "X-Auth-Token", "Ocp-Apim-Subscription-Key", "X-HTTP-Method-Override"]
)
def test_removed_headers(name):
    transaction = start(request(BEARER, f"{name}: {FOREIGN}"))
    assert FOREIGN.encode() not in transaction.to_server and transaction.credentials.has_removed


@pytest.mark.parametrize("name", ["Idempotency-Key", "Sec-WebSocket-Key", "anthropic-beta", "session_id"])
def test_kept_headers(name):
    assert f"{name}: x\r\n" in sent(request(f"{name}: x"))


def test_trailers_and_h2c_do_not_reach_the_server():
    head = request("Transfer-Encoding: chunked", "Connection: Upgrade", "Upgrade: h2c", line="POST /")
    text = sent(head + f"0\r\nx-api-key: {FOREIGN}\r\n\r\n".encode())
    assert text.endswith("\r\n\r\n0\r\n\r\n") and "h2c" not in text


def upload(kind, body, size):
    """Return what the server gets of a body that comes in reads of `size`, and whether it is refused."""
    transaction, data = start(request(kind, f"Content-Length: {len(body)}", line="POST /")), body.encode()
    transaction.to_server.clear()
    try:
        for place in range(0, len(data), size):
            transaction.from_client(data[place : place + size])
    except Refused:
        return transaction.to_server.decode(), True
    return transaction.to_server.decode(), False


@pytest.mark.parametrize("size", [1, 7, 1 << 16])
@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (JSON, '{"api_key": "%s"}'),
        (JSON, '{"a": {"b": "}\\"{\\\\"}, "long": "' + '\\"' * 300 + '", "accessToken" \n : "%s"}'),
        (JSON, '[{"\\u0061pi_key":"%s"}]'),
        ("Content-Type: text/plain", ' {"api_key":"%s"}'),
        (FORM, "access_token=%s"),
        (FORM, "a=1&api%%5Fkey=%s"),
        (MULTIPART, '--b\r\nContent-Disposition: form-data; name="api_key"\r\n\r\n%s\r\n--b--'),
        (
            MULTIPART,
            "--b\r\n\r\nx\r\n--b\r\nA: " + "a" * 900 + "\r\nContent-Disposition: form-data; name=api_key\r\n\r\n%s",
        ),
        (MULTIPART, "--b\r\nA: " + "a" * 9000 + "\r\n\r\n%s"),
    ],
    ids=range(9),
)
def test_a_credential_in_a_body_is_not_sent(kind, body, size):
    passed, is_refused = upload(kind, body % FOREIGN, size)
    assert is_refused and FOREIGN[:2] not in passed


@pytest.mark.parametrize("size", [1, 7, 1 << 16])
def test_a_model_request_may_speak_of_credentials(size):
    tool = {"parameters": {"properties": {"api_key": {"type": "string"}}}}
    body = json.dumps({"input": '}{"api_key": "x"} &access_token=y \\', "tools": [tool], "stop": ["api_key"]})
    assert upload(JSON, body, size) == (body, False)


@pytest.mark.parametrize("size", [1, 7, 1 << 16])
def test_an_uploaded_file_may_say_anything(size):
    body = '--b\r\nContent-Disposition: form-data; name="file"\r\n\r\na = 1; name = "api_key"\r\n\r\n--b--\r\n'
    assert upload(MULTIPART, body, size) == (body, False)


@pytest.mark.parametrize(
    ("host", "target", "body"),
    [
        ("generativelanguage.googleapis.com", "/upload/v1beta/files?upload_id=a", b"\x89PNG\0"),
        ("uploads.github.com", "/repos/a/b/releases/1/assets?name=c", b'{"api_key": 1}'),
        ("api.github.com", "/repos/a/b/actions/caches?key=c", b""),
    ],
)
def test_what_is_ordinary_on_one_host_passes_only_there(host, target, body):
    data = request(JSON, line=f"POST {target}", body=body)
    there = HeadReader().feed(data.replace(b"a.test", host.encode()))
    assert InspectedTransaction(there, Destination(host, 443), [HELD]).to_server.endswith(b"\r\n\r\n" + body)
    assert "403" in refusal(data)


def test_json_in_another_encoding_is_refused():
    assert "not in UTF-8" in refusal(request(JSON, line="POST /", body='{"api_key": "x"}'.encode("utf-16")))


def test_an_echo_is_overwritten_in_every_part_of_a_response():
    head = f"HTTP/1.1 103 {KEY}\r\nA: {KEY}\r\n\r\nHTTP/1.1 401 {KEY}\r\n{KEY}: {KEY}\r\nSet-Cookie: s=1\r\n"
    text = answered(f"{head}Transfer-Encoding: chunked\r\n\r\n20\r\n{KEY}\r\n0\r\nB: {KEY}\r\n\r\n")
    assert KEY not in text and text.count(STARS) == 6 and "Cookie" not in text


@pytest.mark.parametrize("status", [200, 401])
def test_an_echo_that_is_split_is_overwritten(status):
    body = f"bad {KEY}, {KEY[:12]}"
    expected = f"bad {KEY[:7]}{STARS[7:]}, {KEY[:12]}"
    assert answered(f"HTTP/1.1 {status} X\r\nContent-Length: {len(body)}\r\n\r\n", *body).endswith(expected)
    chunks = (f"1\r\n{character}\r\n" for character in body)
    text = answered(f"HTTP/1.1 {status} X\r\nTransfer-Encoding: chunked\r\n\r\n", *chunks, "0\r\n\r\n")
    assert "".join(text.split("\r\n\r\n")[1].split("\r\n")[1::2]) == expected


def test_an_echo_of_basic_is_overwritten():
    echo = basic(f"me:{KEY}")
    text = answered(f"HTTP/1.1 400 X\r\n\r\n{echo}", "", asked=request(basic(f"me:{PLACEHOLDER}")))
    assert "Basic ****" in text and echo[-20:] not in text


def test_escaped_echoes_are_overwritten():
    assert Redactor([b"a/b+c"]).redact(b"a\\/b+c a%2Fb%2Bc") == b"****** *********"


def test_what_waits_does_not_tell_a_right_guess_from_a_wrong_one():
    right, wrong = (Redactor([KEY.encode()]).feed(f"a {KEY[:12]}{last}".encode()) for last in (KEY[12], "?"))
    assert right == wrong == b"a "
    event = f'data: "{KEY[:12]}"\n\n'.encode()
    assert Redactor([KEY.encode()]).feed(event) == event


def test_compression_is_not_offered_and_a_compressed_error_is_left_out():
    asked = request(BEARER, "Accept-Encoding: gzip", "Sec-WebSocket-Extensions: permessage-deflate")
    assert "gzip" not in sent(asked) and "deflate" not in sent(asked)
    body = gzip.compress(KEY.encode()).decode("latin-1")
    head = f"HTTP/1.1 401 X\r\nContent-Encoding: gzip\r\nContent-Length: {len(body)}\r\n\r\n"
    text = answered(head, body)
    assert text.startswith("HTTP/1.1 401 ") and "left out" in text and body not in text and "gzip" not in text
    assert answered(head, asked=request(line="HEAD /")).endswith("chunked\r\n\r\n")


def test_a_broken_response_is_not_quoted():
    with pytest.raises(Unreachable) as caught:
        answered(f"HTTP/1.1 200 OK\r\n{KEY}\r\n\r\n")
    assert KEY not in str(caught.value)


@pytest.mark.parametrize("reads", [[b"ok"], [b"okHTTP/1.1 200"], [b"", b"okHTTP/1.1 200"]])
def test_a_server_that_sends_too_much_gets_no_further_request(reads):
    transaction = start(request())
    transaction.to_server.clear()
    for read in (b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n" + reads[0], *reads[1:]):
        transaction.from_server(read)
    assert transaction.to_client.endswith(b"\r\nok") and transaction.server_reusable == (reads == [b"ok"])
