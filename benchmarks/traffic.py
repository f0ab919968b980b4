"""Both ends of the connections that are measured. It also runs as a program, in or out of a sandbox.

The server answers `GET /N` with N bytes, `POST /N` with N chunks that each hold the time, and echoes anything else.
"""

import contextlib
import http.client
import itertools
import os
import resource
import socket
import ssl
import statistics
import subprocess
import sys
import threading
import time

PROGRAM = ["/usr/bin/python3", "-I", __file__]
BLOCK = 1 << 20


@contextlib.contextmanager
def server(*certificate_and_key):
    """In a process of its own, so that it takes no time from the one that measures. Gives the port."""
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as listener:
        process = subprocess.Popen([*PROGRAM, "serve", *certificate_and_key], stdin=listener)
        try:
            yield listener.getsockname()[1]
        finally:
            process.kill()
            process.wait()


def serve(*certificate_and_key):
    listener, tls, zeros = socket.socket(fileno=0), None, open(os.memfd_create("zeros"), "r+b")  # noqa: SIM115
    zeros.write(bytes(BLOCK))
    zeros.flush()
    if certificate_and_key:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(*certificate_and_key)

    def answer(connection):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError), tls.wrap_socket(connection, server_side=True) if tls else connection as peer:
            while (data := peer.recv(4096)) and not data.startswith(b"GET /"):
                if data.startswith(b"POST /"):
                    _stream(peer, int(data.split()[1][1:]))
                else:
                    peer.sendall(data)
            left, block = int(data.split()[1][1:]) if data else 0, memoryview(bytes(BLOCK))
            peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % left)
            while left:  # sendfile makes no copy, which leaves the cores to what is measured
                size = min(left, BLOCK)
                left -= peer.send(block[:size]) if tls else os.sendfile(peer.fileno(), zeros.fileno(), 0, size)
            peer.recv(1)  # the client closes first, or srt may lose the last bytes

    while True:
        threading.Thread(target=answer, args=(listener.accept()[0],), daemon=True).start()


def _stream(peer, count):
    peer.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + b"0\r\n\r\n" * (not count))
    for number in range(count, 0, -1):
        time.sleep(0.005)
        peer.sendall(b"14\r\n%019d\n\r\n" % time.monotonic_ns() + b"0\r\n\r\n" * (number == 1))


def _https(port):
    """A connection through the proxy, if there is one."""
    proxy = os.environ.get("HTTPS_PROXY", "").removeprefix("http://")
    connection = http.client.HTTPSConnection(proxy or f"localhost:{port}")
    if proxy:
        connection.set_tunnel("localhost", int(port))
    return connection


def _post(connection, count):
    connection.request("POST", f"/{count}", headers={"Authorization": f"Bearer {os.environ.get('A_KEY', 'none')}"})
    return connection.getresponse()


def request(port):
    """Milliseconds."""
    connection, taken = _https(port), []
    for _ in range(300):
        started = time.perf_counter()
        assert _post(connection, 0).read() == b""
        taken.append(time.perf_counter() - started)
    return statistics.median(taken) * 1000


def token(port):
    """Milliseconds from the server's write to the client's read."""
    return statistics.median(time.monotonic_ns() - int(line) for line in _post(_https(port), 200)) / 1e6


def connections(port):
    """Milliseconds to open a tunnel, use it once and close it."""
    host, _, proxy = os.environ["HTTPS_PROXY"].removeprefix("http://").partition(":")
    started = time.perf_counter()
    for _ in range(2000):
        with socket.create_connection((host, int(proxy))) as connection:
            connection.sendall(b"CONNECT localhost:%d HTTP/1.1\r\n\r\n" % int(port))
            assert b" 200 " in connection.recv(100)
            connection.send(b"\0")
            assert connection.recv(1) == b"\0"
    return (time.perf_counter() - started) / 2


def flood():
    """Ask the proxy for refused hosts on 16 connections at a time, until it is ended."""

    def ask():
        for number in itertools.count():
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", 3128)) as connection:
                connection.sendall(b"CONNECT h%d.invalid:443 HTTP/1.1\r\n\r\n" % number)
                connection.recv(1000)

    for _ in range(16):
        threading.Thread(target=ask).start()


def _connect(port):
    connection = socket.create_connection(("127.0.0.1", int(port)))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def _echo(connection):
    started = time.perf_counter()
    connection.send(b"x")
    assert connection.recv(1) == b"x"
    return time.perf_counter() - started


def round_trip(port):
    """Microseconds."""
    connection = _connect(port)
    return statistics.median(_echo(connection) for _ in range(5000)) * 1e6


def throughput(port):
    """GiB each second."""
    connection, room, size, received = _connect(port), bytearray(BLOCK), 2 << 30, 0
    _echo(connection)
    started = time.perf_counter()
    connection.sendall(b"GET /%d HTTP/1.1\r\n\r\n" % size)
    while received < size:
        count = connection.recv_into(room)
        assert count
        received += count
    return size / (1 << 30) / (time.perf_counter() - started)


def hold(port, count):
    """Open that many connections and use each. Prints the milliseconds, and keeps them until it is ended."""
    started, connections = time.perf_counter(), []
    for _ in range(int(count)):
        connections.append(_connect(port))
        _echo(connections[-1])
    for connection in connections:
        _echo(connection)
    print((time.perf_counter() - started) * 1000, flush=True)
    time.sleep(60)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    print(globals()[sys.argv[1]](*sys.argv[2:]))
