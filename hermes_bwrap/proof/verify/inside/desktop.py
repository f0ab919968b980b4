"""Use sound and notifications as Chromium does, through what the guest has for them."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
import time
from importlib import import_module

SECONDS = 3
_READ_BYTES = 4096


def play(player: str, samples: str) -> None:
    subprocess.run([player], input=samples.encode() * 1000, timeout=SECONDS, check=False)


def record(pipe_path: str, echo_path: str, wanted: str) -> bool:
    """Return whether these samples come. ALSA takes a short read for a full one, and echoes it."""
    deadline = time.monotonic() + SECONDS
    with open(pipe_path, "rb", buffering=0) as pipe, open(echo_path, "wb", buffering=0) as echo:
        while time.monotonic() < deadline and (samples := pipe.read(_READ_BYTES)):
            if wanted.encode() in samples:
                return True
            echo.write(samples.ljust(_READ_BYTES, b"\0"))
    return False


def notify(title: str) -> None:
    sys.path.append("/sandbox")
    wire = import_module("guest.dbus_wire")
    fields = {wire.DESTINATION: "org.freedesktop.Notifications", wire.MEMBER: "Notify"}
    with socket.socket(socket.AF_UNIX) as bus:
        bus.settimeout(SECONDS)
        bus.connect(os.environ["DBUS_SESSION_BUS_ADDRESS"].removeprefix("unix:path="))
        bus.sendall(b"\0BEGIN\r\n" + wire.write(wire.CALL, 1, fields, list("susss"), ["", 0, "", title, ""]))
        bus.shutdown(socket.SHUT_WR)
        bus.recv(1)
