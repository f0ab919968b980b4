"""The proxy's connections to a host that has a held key."""

import base64
import os
import socket
import ssl
import subprocess
import sys
import threading

import pytest

from hermes_bwrap.network.tls_socket import client_context
from tests.network.held_keys import FOREIGN, HELD, KEY, LAUNCH, PLACEHOLDER, PUBLIC, HeldKeyProxy, ask, request
from tests.network.sockets import PATIENCE, eventually, read_all, read_exactly, read_until
from tests.support.https_server import server_context

BEARER = f"Authorization: Bearer {PLACEHOLDER}"


@pytest.fixture
def proxy(tmp_path, monkeypatch):
    crashes = []
    monkeypatch.setattr(threading, "excepthook", crashes.append)
    (tmp_path / "public.pem").write_text(PUBLIC.pem)
    (tmp_path / "launch.pem").write_text(LAUNCH.pem)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "public.pem"))
    client_context.cache_clear()
    with HeldKeyProxy() as proxy:
        yield proxy
    client_context.cache_clear()
    assert not crashes and KEY not in repr(proxy.decisions) and FOREIGN not in repr(proxy.decisions)


@pytest.fixture
def run(proxy, tmp_path):
    trusted = str(tmp_path / "launch.pem")
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "CURL_CA_BUNDLE": trusted}
    environment |= {"https_proxy": f"http://127.0.0.1:{proxy.address[1]}", "GIT_SSL_CAINFO": trusted}

    def run(*command, data=b"", **more):
        options = {"cwd": tmp_path, "capture_output": True, "timeout": PATIENCE}
        return subprocess.run(command, env=environment | more, input=data, **options)

    return run


def test_both_connections_stay_open_and_each_request_is_checked(proxy):
    client = proxy.tls()
    assert client.selected_alpn_protocol() == "http/1.1"
    assert [ask(client, request(*headers)) for headers in ([BEARER], [], [BEARER])] == [(200, b"ok")] * 3
    status, text = ask(client, request(f"Authorization: Bearer {FOREIGN}"))
    assert status == 403 and b"not the held key" in text and not proxy.decisions[-1].allowed
    seen = [each.headers.get("authorization") for each in proxy.server.requests]
    assert seen == [f"Bearer {KEY}", None, f"Bearer {KEY}"] and len(proxy.dialled) == 1


def test_a_removal_is_reported_once(proxy):
    client = proxy.tls()
    assert [ask(client, request(f"Cookie: s={FOREIGN}"))[0] for _ in range(2)] == [200, 200]
    (decision,) = proxy.decisions
    assert decision.allowed and "removed" in decision.reason and FOREIGN not in repr(proxy.server.requests)


@pytest.mark.parametrize("announced", [True, False])
def test_a_server_that_has_closed_is_dialled_again_with_the_keys_of_that_moment(proxy, announced):
    closed = threading.Event()

    def respond(handler, _):
        handler.reply(headers=[("Connection", "close")] * announced)
        handler.connection.shutdown(socket.SHUT_RDWR)
        closed.set()

    proxy.server.respond, client = respond, proxy.tls()
    assert ask(client, request(BEARER)) == (200, b"ok") and closed.wait(PATIENCE)
    proxy.inspection = proxy.inspection | {"keys": [HELD | {"value": "another-value"}]}
    assert ask(client, request(BEARER)) == (200, b"ok")
    assert proxy.server.requests[1].headers["authorization"] == "Bearer another-value"


def test_a_request_that_a_closing_server_may_have_got_is_not_repeated(proxy):
    client = proxy.tls()
    ask(client, request())
    proxy.server.respond = lambda handler, _: handler.connection.shutdown(socket.SHUT_RDWR)
    client.sendall(request(line="POST /"))
    assert read_all(client) == b"" and len(proxy.server.requests) == 2


@pytest.mark.parametrize(
    "certificate",
    [LAUNCH.issue("a.test"), PUBLIC.issue("b.test"), PUBLIC.issue("a.test", days=-1)],
    ids=["unknown authority", "another name", "expired"],
)
def test_a_server_with_a_bad_certificate_gets_nothing(proxy, certificate):
    proxy.server.context = server_context(certificate)
    status, text = ask(proxy.tls(), request(BEARER))
    assert status == 502 and b"certificate is not valid" in text and not proxy.server.requests
    assert "certificate is not valid" in proxy.decisions[-1].reason


def test_a_client_that_pins_is_reported_with_the_fix(proxy, run):
    with pytest.raises(ssl.SSLCertVerificationError):
        proxy.tls(trusted=PUBLIC)
    assert run("curl", "--pinnedpubkey", "sha256//" + "A" * 43 + "=", "https://a.test/").returncode == 90
    eventually(lambda: len(proxy.decisions) == 2)
    assert all("pins" in each.reason and "key remove A_KEY" in each.reason for each in proxy.decisions)


def test_the_server_name_is_still_checked(proxy):
    with pytest.raises(ssl.SSLError, match="ACCESS_DENIED"):
        proxy.tls(name="b.test")


def test_every_port_is_inspected(proxy):
    client = proxy.tls(8443)
    assert ask(client, request(f"x-api-key: {FOREIGN}"))[0] == 403


@pytest.mark.parametrize("tunnelled", [True, False])
def test_plain_http_carries_no_credential(proxy, tunnelled):
    proxy.server.context = None
    statuses = [
        ask(proxy.tunnel(80) if tunnelled else proxy.connect(), request(*headers, line="GET http://a.test/"))[0]
        for headers in ([BEARER], [f"x-api-key: {FOREIGN}"], [])
    ]
    assert statuses == [403, 403, 200] and len(proxy.server.requests) == 1


@pytest.mark.parametrize(("port", "data"), [(443, b"SSH-2.0-x\r\n"), (8080, b"\0\1\2"), (22, b"hello\r\n")])
def test_other_protocols_are_refused(proxy, port, data):
    assert b"takes only TLS, HTTP, and ssh on port 22" in ask(proxy.tunnel(port), data)[1]


def test_ssh_passes_on_its_own_port(proxy):
    proxy.server.context = None
    client = proxy.tunnel(22)
    client.sendall(b"SSH-2.0-x\r\n")
    assert b"Bad request syntax ('SSH-2.0-x')" in read_all(client)  # the stand-in's answer


def test_an_open_connection_ends_with_the_proxy(proxy):
    with HeldKeyProxy() as other:
        client = ssl.create_default_context(cadata=LAUNCH.pem).wrap_socket(
            other.tunnel().dup(), server_hostname="a.test"
        )
        assert ask(client, request(BEARER))[0] == 200
    with client:
        assert read_all(client) == b""


def test_each_token_arrives_before_the_next_is_sent(proxy):
    tokens, arrived = [b"data: yes", b"data: sk-", b"data: end"], threading.Semaphore(0)

    def respond(handler, _):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        for token in tokens:
            handler.wfile.write(b"9\r\n%b\r\n" % token)
            arrived.acquire(timeout=2 * PATIENCE)

    proxy.server.respond, client = respond, proxy.tls()
    client.sendall(request(BEARER))
    for token in tokens:
        assert read_until(client, token + b"\r\n")
        arrived.release()


def test_websocket(proxy):
    def respond(handler, _):
        handler.wfile.write(b"HTTP/1.1 101 Go\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n" + KEY.encode())
        while (line := handler.rfile.readline()) not in (b"", b"bye\n"):
            handler.wfile.write(line)
        handler.close_connection = True

    proxy.server.respond, client = respond, proxy.tls()
    client.sendall(request(BEARER, "Connection: Upgrade", "Upgrade: websocket") + b"early\n")
    assert read_until(client, b"early\n").endswith(b"\r\n\r\n" + b"*" * len(KEY) + b"early\n")
    client.sendall(message := PLACEHOLDER.encode() * 1000 + b"\n")
    assert read_exactly(client, len(message)) == message
    client.sendall(b"bye\n")
    assert read_all(client) == b"" and proxy.server.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_a_request_that_comes_byte_by_byte_below_tls(proxy):
    raw, incoming, outgoing = proxy.tunnel(), ssl.MemoryBIO(), ssl.MemoryBIO()
    raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    tls = ssl.create_default_context(cadata=LAUNCH.pem).wrap_bio(incoming, outgoing, server_hostname="a.test")

    def until_done(step):
        while True:
            try:
                return step()
            except ssl.SSLWantReadError:
                for byte in outgoing.read():
                    raw.sendall(bytes([byte]))
                assert incoming.write(raw.recv(1 << 16))

    until_done(tls.do_handshake)
    tls.write(request("Content-Length: 2", line="POST /"))
    tls.write(b"hi")
    assert until_done(tls.read).startswith(b"HTTP/1.1 200 ") and proxy.server.requests[0].body == b"hi"


def test_100_continue(proxy):
    client = proxy.tls()
    client.sendall(request(BEARER, "Expect: 100-continue", "Content-Length: 2", line="PUT /"))
    assert read_until(client, b"\r\n\r\n").startswith(b"HTTP/1.1 100 ")
    assert ask(client, b"hi") == (200, b"ok") and proxy.server.requests[0].body == b"hi"


def test_a_refusal_reaches_a_client_that_is_still_sending(proxy):
    body = b'{"text": "' + b"a" * 300_000 + b'", "api_key": "%b"}' % FOREIGN.encode()
    status, text = ask(proxy.tls(), request(line="POST /", body=body))
    assert status == 403 and b"its body has a field" in text and FOREIGN not in repr(proxy.server.requests)


@pytest.mark.parametrize("version", ["1.2", "1.3"])
def test_curl_sends_and_gets_a_large_body(proxy, run, version):
    body = os.urandom(8 << 20).lstrip(b"{[")
    proxy.server.respond = lambda handler, seen: handler.reply(seen.body)
    options = ["--tls-max", version, "-H", BEARER, "-H", "Content-Type: application/octet-stream"]
    assert run("curl", *options, "-T", "-", "https://a.test/", data=body).stdout == body
    assert proxy.server.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_git_pushes_and_clones(proxy, run, tmp_path):
    def respond(handler, seen):
        if seen.headers.get("authorization") != "Basic " + base64.b64encode(f"me:{KEY}".encode()).decode():
            return handler.reply(status=401, headers=[("WWW-Authenticate", 'Basic realm="git"')])
        path, _, query = seen.target.partition("?")
        variables = {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": seen.method, "REMOTE_USER": "me"}
        variables |= {"GIT_PROJECT_ROOT": str(tmp_path), "GIT_HTTP_EXPORT_ALL": "1"}
        variables["CONTENT_TYPE"] = seen.headers.get("content-type", "")
        head, _, body = run("git", "http-backend", data=seen.body, **variables).stdout.partition(b"\r\n\r\n")
        return handler.reply(body, headers=[line.split(": ") for line in head.decode().splitlines()])

    proxy.server.respond = respond
    (tmp_path / "work").mkdir()
    (tmp_path / "work/file").write_bytes(content := os.urandom(2 << 20))
    url = f"https://me:{PLACEHOLDER}@a.test/far.git"
    script = f"""git init -qb main --bare far.git && cd work && git init -qb main && git add file &&
        git -c user.name=a -c user.email=a@a.test commit -qm a && git push {url} main && git clone {url} ../copy"""
    result = run("sh", "-c", script)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "copy/file").read_bytes() == content
    assert any("transfer-encoding" in each.headers for each in proxy.server.requests)
    assert b"403" in run("git", "ls-remote", url.replace(PLACEHOLDER, FOREIGN)).stderr


def test_a_tunnel_without_a_held_key_needs_neither_ssl_nor_h11():
    code = "import sys, hermes_bwrap.network.proxy_connection; print({'ssl', 'h11'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"set()\n"
