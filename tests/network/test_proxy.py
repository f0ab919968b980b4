"""The proxy over real sockets."""

import random
import socket
import subprocess
import sys
import threading

import pytest

from hermes_bwrap.network.proxy_replies import TLS_ACCESS_DENIED
from hermes_bwrap.network.rules import Decision
from tests.network.sockets import (
    descriptors,
    eventually,
    fill,
    in_background,
    no_descriptors_left,
    read_all,
    read_exactly,
    read_until,
)
from tests.network.world import client_hello

END = b"\r\n\r\n"
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
SSH = b"SSH-2.0-test\r\n"


def get(host, headers=""):
    return f"GET http://{host}/ HTTP/1.1\r\nHost: {host}\r\n{headers}\r\n".encode()


def test_a_refusal_gives_the_reason_and_the_fix_and_logs_no_secret(world):
    world.start(section="app.network")
    reply = read_all(world.client(b"GET http://a.test/secret?secret HTTP/1.1\r\nHost: a.test\r\nX: secret" + END))
    assert reply.startswith(b"HTTP/1.1 403 ")
    assert reply.partition(END)[2] == (
        b"hermes-bwrap refused a.test:80: no rule allows it. "
        b'To permit it, add "a.test:80" to allow under [app.network] in the sandbox\'s profile.\n'
    )
    read_all(world.client(b"GET http://me:secret@a.test/ HTTP/1.1\r\nHost: a.test" + END))
    assert world.decisions[0] == Decision("a.test", 80, False, "no rule allows it")
    assert len(world.decisions) == 2 and "secret" not in repr(world.decisions)


def test_a_client_that_is_still_uploading_gets_to_read_its_refusal(world):
    world.start()
    client = world.client(get("a.test", "Content-Length: 2000000\r\n") + bytes(2_000_000))
    assert read_all(client).startswith(b"HTTP/1.1 403 ")


@pytest.mark.parametrize(
    ("data", "status"), [(b"\x04\x01\x00", 400), (b"GET / HTTP/1.0" + END, 400), (b"A" * 70000, 431)], ids=range(3)
)
def test_what_is_no_proxy_request_is_answered(world, data, status):
    world.start(["*:*"])
    assert read_all(world.client(data)).startswith(b"HTTP/1.1 %d " % status)


@pytest.mark.parametrize("part", ["resolve", "own_addresses", "connect"])
def test_a_failure_outside_is_a_502(world, part):
    def fail(*_):
        raise OSError(1, "it broke")

    world.start(["a.test"], **{part: fail})
    reply = read_all(world.client(b"CONNECT a.test:443 HTTP/1.1" + END))
    assert reply.startswith(b"HTTP/1.1 502 ") and b"a.test:443: it broke" in reply
    assert world.dialled == [] and len(world.decisions) == 1


def test_what_cannot_be_reported_does_not_pass(world):
    def full_disk(_):
        raise OSError

    world.start(["a.test"], report=full_disk)
    assert read_all(world.client(b"CONNECT a.test:443 HTTP/1.1" + END)) == b""
    assert world.dialled == []


def test_a_server_may_speak_first_and_half_close_passes(world):
    world.start(["a.test:22"])
    client, server = world.tunnel("a.test:22")
    server.sendall(SSH)
    assert read_until(client, b"\n") == SSH
    client.sendall(SSH + b"more")
    client.shutdown(socket.SHUT_WR)
    assert read_all(server) == SSH + b"more"
    server.sendall(b"bye")
    server.close()
    assert read_all(client) == b"bye"


def test_a_server_that_speaks_first_does_not_lift_the_check(world):
    world.start(["a.test:8443"])
    client, server = world.tunnel("a.test:8443")
    server.sendall(b"hi\n")
    read_until(client, b"\n")
    client.sendall(client_hello("b.test"))
    assert (read_all(client), read_all(server)) == (TLS_ACCESS_DENIED, b"")


@pytest.mark.parametrize(("name", "passes"), [("a.test", True), ("b.test", False)])
def test_a_hello_sent_along_with_the_connect_is_checked(world, name, passes):
    world.start(["a.test"])
    hello = client_hello(name)
    world.client(b"CONNECT a.test:443 HTTP/1.1" + END + hello).shutdown(socket.SHUT_WR)
    assert read_all(world.accept()) == (hello if passes else b"")


@pytest.mark.parametrize("opening", [b"", b"CONNECT a.test:80 HTTP/1.1" + END], ids=["plain", "tunnel"])
@pytest.mark.parametrize("pipelined", [False, True])
def test_every_request_on_a_connection_is_checked(world, opening, pipelined):
    world.start(["a.test:80"])
    requests = [get("a.test"), get("a.test"), get("b.test")]
    client = world.client(opening + (b"".join(requests) if pipelined else b""))
    for request in requests[:2]:
        client.sendall(b"" if pipelined else request)
        server = world.accept()
        read_until(server, END)
        server.sendall(OK)
        read_until(client, b"\r\n\r\nok")
        assert read_all(server) == b""
    client.sendall(b"" if pipelined else requests[2])
    assert read_all(client).startswith(b"HTTP/1.1 403 ")
    assert len(world.dialled) == 2


def test_bodies_stream_both_ways(world):
    world.start(["a.test:80"])
    client = world.client(get("a.test", "Content-Length: 6\r\nExpect: 100-continue\r\n"))
    server = world.accept()
    read_until(server, END)
    server.sendall(b"HTTP/1.1 100 Continue" + END)
    assert read_until(client, END).startswith(b"HTTP/1.1 100 ")
    client.sendall(b"one")
    assert read_exactly(server, 3) == b"one"
    server.sendall(b"HTTP/1.1 200 OK" + END + b"first")
    read_until(client, b"first")
    client.sendall(b"two")
    assert read_exactly(server, 3) == b"two"
    server.close()
    assert read_until(client, END) == b"\r\n0" + END


def test_plain_http_pushes_back_both_ways(world):
    world.start(["a.test:80"])
    client = world.client(get("a.test", "Content-Length: 9999999999\r\n"))
    server = world.accept()
    read_until(server, END)
    server.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 9999999999" + END)
    read_until(client, END)
    up, down = fill(client), fill(server)
    assert read_exactly(server, up) == bytes(up)
    assert read_exactly(client, down) == bytes(down)


def test_a_response_that_is_cut_short_does_not_look_whole(world):
    world.start(["a.test:80"])
    client, server = world.client(get("a.test")), world.accept()
    read_until(server, END)
    server.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked" + END + b"2\r\nok\r\n")
    server.close()
    assert read_all(client).endswith(END + b"2\r\nok\r\n")


@pytest.mark.parametrize("early", [0, 5], ids=["the head alone", "some of the body with it"])
def test_a_download_ends_at_its_stated_length_and_the_next_request_is_checked(world, early):
    world.start(["a.test:80"])
    body = random.Random(1).randbytes(3 << 20)
    client, server = world.client(get("a.test")), world.accept()
    read_until(server, END)
    server.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d" % len(body) + END + body[:early])
    read_until(client, END)
    sender = threading.Thread(target=server.sendall, args=(body[early:-1],))
    sender.start()
    assert read_exactly(client, len(body) - 1) == body[:-1]
    sender.join()
    server.sendall(body[-1:] + OK)
    client.sendall(get("b.test"))
    assert read_all(client).startswith(body[-1:] + b"HTTP/1.1 403 ")


def test_a_download_that_is_cut_short_ends_the_connection(world):
    world.start(["a.test:80"])
    client, server = world.client(get("a.test")), world.accept()
    read_until(server, END)
    server.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 9" + END)
    read_until(client, END)
    server.sendall(b"half")
    server.close()
    assert read_all(client) == b"half"


def test_a_server_learns_that_its_client_gave_up(world):
    world.start(["a.test:80"])
    client, server = world.client(get("a.test")), world.accept()
    read_until(server, END)
    client.shutdown(socket.SHUT_WR)
    assert read_all(server) == b""


def test_websocket(world):
    world.start(["a.test:80"])
    client = world.client(get("a.test", "Connection: Upgrade\r\nUpgrade: websocket\r\n"))
    server = world.accept()
    assert b"Upgrade: websocket" in read_until(server, END)
    server.sendall(b"HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\nConnection: Upgrade" + END + b"\x81down")
    assert read_until(client, END).startswith(b"HTTP/1.1 101 ")
    client.sendall(b"\x81up")
    assert (read_exactly(client, 5), read_exactly(server, 3)) == (b"\x81down", b"\x81up")


def test_an_unfinished_handshake_is_dropped_and_an_idle_tunnel_is_not(world):
    world.start(["a.test:*"], handshake_seconds=0.5)
    idle = world.client(b"CONNECT a.test:22 HTTP/1.1" + END + SSH)
    idle_server = world.accept()
    half_a_hello = world.client(b"CONNECT a.test:443 HTTP/1.1" + END + client_hello("a.test")[:-1])
    silent, half_a_head = world.client(), world.client(b"CONNECT a.te")
    assert read_all(world.accept()) == read_all(silent) == read_all(half_a_head) == b""
    assert read_all(half_a_hello).endswith(END)
    idle.sendall(b"still here")
    assert read_until(idle_server, b"here") == SSH + b"still here"


def test_connections_are_bounded_tunnels_included(world):
    world.start(["a.test:22"], limit=2)
    client, server = world.tunnel("a.test:22")
    client.sendall(SSH)
    read_until(server, b"\n")
    world.client()
    assert read_all(world.client()).startswith(b"HTTP/1.1 503 ")
    client.close()
    server.close()

    def has_room():
        try:
            return world.status("a.test:22") == 200
        except ConnectionError:
            return False

    eventually(has_room)


def test_survives_running_out_of_descriptors(world):
    world.start()
    with no_descriptors_left(spare=1):
        client = world.client(b"CONNECT a.test:443 HTTP/1.1" + END)
        client.settimeout(0.1)
        with pytest.raises(TimeoutError):
            client.recv(1)
    assert world.status("a.test:443") == 403


def test_leaving_waits_for_nothing_and_leaves_nothing(world):
    asked, release = threading.Event(), threading.Event()

    def resolve(name):
        if name == "stuck.test":
            asked.set()
            release.wait()
        return world.resolve(name)

    before, threads = descriptors(), set(threading.enumerate())
    with world.proxy(["*:*"], resolve=resolve):
        relayed, unchecked = world.tunnel("a.test:22"), world.tunnel("a.test:443")
        relayed[0].sendall(SSH)
        read_until(relayed[1], b"\n")
        waiting = world.client(get("a.test")), world.accept()
        read_until(waiting[1], END)
        stuck = world.client(b"CONNECT stuck.test:443 HTTP/1.1" + END)
        asked.wait()
    for sock in (*relayed, *unchecked, *waiting, stuck):
        assert read_all(sock) == b""
        sock.close()
    release.set()
    eventually(lambda: set(threading.enumerate()) <= threads)
    assert len(world.dialled) == len(world.decisions) == 3
    assert descriptors() <= before


def test_a_stuck_lookup_does_not_keep_the_process_alive_and_connect_needs_no_h11(tmp_path):
    code = """
import socket, sys, threading
from hermes_bwrap.network.proxy import EgressProxy
from hermes_bwrap.network.rules import Policy
from hermes_bwrap.profile.hosts import HostRule
listener, client, asked = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX), threading.Event()
listener.bind("socket"), listener.listen(), client.connect("socket")
with EgressProxy(listener, Policy((HostRule("*"),)), print, resolve=lambda _: asked.set() or threading.Event().wait()):
    client.sendall(b"CONNECT a.test:443 HTTP/1.1\\r\\n\\r\\n")
    asked.wait()
assert "h11" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, timeout=60)


def test_many_clients_at_once(world):
    world.start(["a.test"])
    statuses = []
    for thread in [in_background(lambda: statuses.append(world.status("a.test:443"))) for _ in range(50)]:
        thread.join()
    assert statuses == [200] * 50
