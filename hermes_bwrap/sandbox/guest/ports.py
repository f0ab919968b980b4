"""Join ports on the sandbox's loopback to the launcher's Unix sockets."""

from __future__ import annotations

import functools
import socket
import threading
import time
from collections.abc import Callable, Mapping

from .relay import Relay, Rewrite

RETRY_SECONDS = 0.02
_METHODS = (b"GET /", b"HEAD /", b"POST /", b"PUT /", b"PATCH /", b"DELETE /")

_relay = Relay()


def forward_out(listener: int, path: str, substitutions: Mapping[int, tuple[bytes, bytes]] | None = None) -> None:
    """Forward each connection on `listener` to the Unix socket at `path`, with any substitution for its port."""

    def connect() -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(path)
        return connection

    with socket.fromfd(listener, socket.AF_INET, socket.SOCK_STREAM) as own:
        pair = (substitutions or {}).get(own.getsockname()[1])
    rewrite = functools.partial(substitute, *pair) if pair else None
    threading.Thread(target=_accept_for_ever, args=(listener, connect, rewrite), daemon=True).start()


def substitute(placeholder: bytes, secret: bytes, data: bytes) -> bytes:
    """Put the secret in the placeholder's place, if `data` starts with the head of a request. A body is left alone.

    A client writes a head at once and then waits for the answer, so each head begins a read.
    """
    if not data.startswith(_METHODS):
        return data
    head, gap, body = data.partition(b"\r\n\r\n")
    target, newline, headers = head.partition(b"\r\n")
    in_url = b"".join(b"%%%02X" % byte if not chr(byte).isalnum() else b"%c" % byte for byte in secret)
    return target.replace(placeholder, in_url) + newline + headers.replace(placeholder, secret) + gap + body


def forward_in(listener: int, port: int, patient: bool) -> None:
    """Forward each connection on `listener` to a port on the sandbox's loopback."""
    threading.Thread(target=_accept_for_ever, args=(listener, lambda: reach(port, patient)), daemon=True).start()


def reach(port: int, patient: bool) -> socket.socket:
    """Connect to a loopback port. If `patient`, retry until it opens: Hermes Desktop may take a failure as final."""
    while True:
        try:
            return socket.create_connection(("127.0.0.1", port))
        except ConnectionRefusedError:
            if not patient:
                return socket.create_connection(("::1", port))  # some servers bind "localhost" only there
            time.sleep(RETRY_SECONDS)


def _accept_for_ever(descriptor: int, connect: Callable[[], socket.socket], rewrite: Rewrite | None = None) -> None:
    listener = socket.socket(fileno=descriptor)
    listener.setblocking(True)
    while True:
        try:
            _join(listener.accept()[0], connect, rewrite)
        except OSError:
            time.sleep(RETRY_SECONDS)  # out of descriptors, or the other end is gone


def _join(caller: socket.socket, connect: Callable[[], socket.socket], rewrite: Rewrite | None) -> None:
    try:
        callee = connect()
    except OSError:
        caller.close()
        raise
    for end in (caller, callee):
        if end.family == socket.AF_INET:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    _relay.add(caller, callee, rewrite)
