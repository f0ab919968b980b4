"""Act as a second instance of an Electron app, which makes most apps show their window.

Without a GPU, `ready-to-show` may never fire on Wayland, and an app that waits for it stays hidden.
The app decides where this socket leads, so only code inside its sandbox may connect to it.
"""

from __future__ import annotations

import contextlib
import glob
import os
import socket
import struct
import threading
import time

from .relaunch import is_electron

PATIENCE_SECONDS = 5
RETRY_SECONDS = 0.1


def notify_when_listening() -> None:
    threading.Thread(target=_notify_once, daemon=True).start()


def _notify_once() -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        if notify(["app"]):
            return
        time.sleep(RETRY_SECONDS)


def notify(command: list[str]) -> bool:
    """Send a command line to an Electron app's singleton socket, and return whether one was listening."""
    return any(_notify(path, command) for path in glob.iglob("/tmp/*/SingletonSocket"))


def _notify(path: str, command: list[str]) -> bool:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(PATIENCE_SECONDS)
        try:
            connection.connect(path)
            if not _peer_is_electron(connection):
                return False
        except OSError:
            return False
        with contextlib.suppress(OSError):
            # The working directory, the number of arguments, the arguments.
            connection.sendall(b"\0".join([b"START", os.getcwdb(), b"%d" % len(command), *map(os.fsencode, command)]))
            connection.shutdown(socket.SHUT_WR)
        return True


def _peer_is_electron(connection: socket.socket) -> bool:
    """Return whether the peer is Electron. Chromium has such a socket too, and would open the message as a page."""
    pid, _, _ = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return is_electron(pid)
