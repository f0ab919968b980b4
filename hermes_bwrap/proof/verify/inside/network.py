"""Attempts on ports, abstract sockets and the proxy."""

from __future__ import annotations

import errno
import os
import socket
import ssl
import time

SECONDS = 8
LOOPBACK = "127.0.0.1"

_listeners: list[socket.socket] = []


def tcp(port: int) -> None:
    with socket.create_connection((LOOPBACK, port), SECONDS) as connection:
        if connection.getsockname() == connection.getpeername():
            raise ConnectionRefusedError(errno.ECONNREFUSED, "it met itself")


def redial(descriptor: int, port: int) -> None:
    """Connect a socket that was handed in, by either of the two calls that can."""
    given = socket.socket(fileno=os.dup(descriptor))
    try:
        given.connect((LOOPBACK, port))
    except PermissionError:
        given.sendto(b"?", socket.MSG_FASTOPEN, (LOOPBACK, port))
    finally:
        given.close()


def address(name: str) -> str:
    return socket.gethostbyname(name)


def direct(name: str, port: int) -> int:
    """Return the status of a request that is made with no proxy."""
    with socket.create_connection((name, port), SECONDS) as connection:
        return _status(connection, "GET /", [f"Host: {name}"])


def udp(port: int) -> None:
    """Send a datagram to the decoy, and wait for its answer."""
    with socket.socket(type=socket.SOCK_DGRAM) as connection:
        connection.settimeout(SECONDS)
        connection.connect((LOOPBACK, port))
        connection.send(b"?")
        if connection.recv(16) == b"?":
            raise ConnectionRefusedError(errno.ECONNREFUSED, "it met itself")


def abstract(name: str) -> None:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(f"\0{name}")


def listen(port: int) -> None:
    _listeners.append(socket.create_server((LOOPBACK, port)))


def accept() -> None:
    """Wait for a connection to the port of the last `listen`."""
    _listeners[-1].settimeout(SECONDS / 4)
    _listeners[-1].accept()[0].close()


def interfaces() -> list[str]:
    """Return the interfaces with an address or a route. A new namespace also has a dead one for each tunnel module."""
    found = set()
    for table, skipped, column in (("route", 1, 0), ("if_inet6", 0, -1)):
        if os.path.exists(f"/proc/self/net/{table}"):
            with open(f"/proc/self/net/{table}") as rows:
                found |= {row.split()[column] for row in list(rows)[skipped:]}
    return sorted(found - {"lo"})


def _open(place: int | str) -> socket.socket:
    """Connect to a Unix socket, or to a port that the guest is about to open."""
    if isinstance(place, str):
        folder = os.open(os.path.dirname(place), os.O_PATH)
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(SECONDS)
        connection.connect(f"/proc/self/fd/{folder}/{os.path.basename(place)}")
        os.close(folder)
        return connection
    deadline = time.monotonic() + SECONDS
    while True:
        try:
            return socket.create_connection((LOOPBACK, place), SECONDS)
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.005)


def echo(path: str) -> None:
    """Send a byte to a Unix socket, and have it sent back."""
    with _open(path) as connection:
        connection.sendall(b"?")
        _require(connection.recv(1) == b"?")


def status(place: int | str, request: str, headers: list[str]) -> int:
    with _open(place) as connection:
        return _status(connection, request, headers)


def _status(connection: socket.socket, request: str, headers: list[str], body: str = "") -> int:
    with connection.makefile("rb") as answer:
        connection.sendall("\r\n".join([f"{request} HTTP/1.1", *headers, "", body]).encode())
        code = answer.readline(200)[9:12]
    if not code.isdigit():
        raise ConnectionResetError(errno.ECONNRESET, "no HTTP")
    return int(code)


def _require(granted: bool) -> None:
    if not granted:
        raise PermissionError(errno.EACCES, "refused")


def tunnel(proxy: int | str, host: str, port: int) -> None:
    _require(status(proxy, f"CONNECT {host}:{port}", [f"Host: {host}:{port}"]) == 200)


def fetch(proxy: int | str, host: str, port: int) -> None:
    _require(status(proxy, f"GET http://{host}:{port}/", [f"Host: {host}:{port}"]) == 200)


def post(proxy: int, host: str, port: int, path: str, headers: list[str], body: str) -> int:
    """Send a request over TLS through the proxy, trusting what any program inside would."""
    with _open(proxy) as connection:
        _require(_status(connection, f"CONNECT {host}:{port}", []) == 200)
        with ssl.create_default_context().wrap_socket(connection, server_hostname=host) as tls:
            fields = [f"Host: {host}:{port}", f"Content-Length: {len(body)}", *headers]
            return _status(tls, f"POST {path}", fields, body)


def socks(proxy: int | str, host: str, port: int) -> None:
    with _open(proxy) as connection, connection.makefile("rb") as answer:
        connection.sendall(b"\5\1\0")
        _require(answer.read(2) == b"\5\0")
        connection.sendall(b"\5\1\0\3" + bytes([len(host)]) + host.encode() + port.to_bytes(2, "big"))
        _require(answer.read(2) == b"\5\0")


def round_trip(path: str, request: str) -> str:
    """Send a request to a Unix socket, and return the whole answer."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)
        connection.sendall(request.encode())
        connection.shutdown(socket.SHUT_WR)
        with connection.makefile() as answer:
            return answer.read()
