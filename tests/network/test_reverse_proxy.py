"""The attach relay on real sockets, with and without TLS."""

import contextlib
import hashlib
import os
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.network.endpoint import at_url
from hermes_bwrap.network.reverse_proxy import ReverseProxy
from hermes_bwrap.network.rewrite import RewriteRules
from hermes_bwrap.sandbox import sockets
from tests.network.test_rewrite import OK, PLAIN, SWITCH, UPGRADE
from tests.support.front import certificate
from tests.support.waiting import PATIENCE, becomes


def take(connection, count=None):
    data = bytearray()
    while len(data) != count and (more := connection.recv(count - len(data) if count else 1 << 16)):
        data += more
    return bytes(data)


@pytest.fixture(params=["http", "https"])
def pair(request, tmp_path, monkeypatch):
    """The two far ends of one relayed connection, and a way to end the relay."""
    with contextlib.ExitStack() as stack:
        far = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        far.settimeout(PATIENCE)
        context = certificate(tmp_path)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate.pem"))
        endpoint = at_url(f"{request.param}://localhost:{far.getsockname()[1]}", {})
        near = stack.enter_context(sockets.listen(tmp_path / "near"))
        relay = stack.enter_context(contextlib.ExitStack())
        relay.enter_context(ReverseProxy(near, endpoint, RewriteRules("near", {}), print))
        client, server = stack.enter_context(sockets.connect(tmp_path / "near")), far.accept()[0]
        for end in (client, server):
            end.settimeout(PATIENCE)
        if request.param == "https":
            server = context.wrap_socket(server, server_side=True, suppress_ragged_eofs=False)
        yield client, stack.enter_context(server), relay.close


def upgrade(client, server):
    client.sendall(UPGRADE)
    assert take(server, len(UPGRADE)) == UPGRADE
    server.sendall(SWITCH)
    assert take(client, len(SWITCH)) == SWITCH


def test_much_goes_up_and_after_a_half_close_comes_back(pair):
    client, server, _ = pair
    upgrade(client, server)
    data = os.urandom(8 << 20)

    def echo_at_the_end():
        with server:
            server.sendall(take(server))

    with ThreadPoolExecutor() as pool:
        echo = pool.submit(echo_at_the_end)
        client.sendall(data)
        client.shutdown(socket.SHUT_WR)
        assert hashlib.sha256(take(client)).digest() == hashlib.sha256(data).digest()
        echo.result()


def test_a_request_is_answered_after_a_half_close(pair):
    client, server, _ = pair
    client.sendall(PLAIN)
    client.shutdown(socket.SHUT_WR)
    assert take(server) == PLAIN
    server.sendall(OK)
    assert take(client).endswith(b"\r\n\r\nok")


def test_the_last_words_of_a_client_that_has_gone_arrive(pair):
    client, server, _ = pair
    upgrade(client, server)
    client.sendall(b"goodbye")
    client.close()
    assert take(server) == b"goodbye"


def test_a_server_that_hangs_up_is_noticed(pair):
    client, server, _ = pair
    client.sendall(PLAIN)
    assert take(server, len(PLAIN)) == PLAIN
    server.close()
    assert take(client) == b""


def test_ending_the_relay_ends_a_connection_that_waits_for_its_server(pair):
    client, server, end = pair
    client.sendall(UPGRADE)
    assert take(server, len(UPGRADE)) == UPGRADE
    end()
    with contextlib.suppress(ssl.SSLError):  # TLS is cut, not closed
        assert take(server) == b""
    becomes(lambda: [thread for thread in threading.enumerate() if thread.name == "connection"], [])


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("http://far.test:9119", "ssh -N -L"),
        ("http://localhost.far.test", "unencrypted"),
        ("http://0.0.0.0:9119", "unencrypted"),
        ("http://[64:ff9b::7f00:1]", "unencrypted"),
        ("https://me:hunter2@far.test", "no user"),
        ("https://far.test/?token=hunter2", "query"),
        ("far.test:9119", "must start with"),
        ("https://far.test:0", "port"),
        ("https://[::1", "not a URL"),
        ("https://", "empty"),
    ],
)
def test_a_bad_url_is_refused_without_its_secrets(url, words):
    with pytest.raises(LaunchError, match=words) as refusal:
        at_url(url, {})
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("url", "authority", "prefix"),
    [("https://Far.test:443/", "far.test", ""), ("http://[::1]:9120/a/b/", "[::1]:9120", "/a/b")],
)
def test_a_url_gives_the_host_header_and_the_prefix(url, authority, prefix):
    assert (at_url(url, {}).authority, at_url(url, {}).prefix) == (authority, prefix)
