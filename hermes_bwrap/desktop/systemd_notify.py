"""Tell systemd that a Type=notify unit has started."""

import contextlib
import os
import socket


def notify_ready() -> None:
    if address := os.environ.pop("NOTIFY_SOCKET", ""):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.sendto(b"READY=1", socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)
