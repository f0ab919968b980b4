"""Focus a window through Sway's own socket. By default Sway answers X11's request only by marking the window urgent."""

import contextlib
import os
import socket
import struct
import threading

ANSWER_SECONDS = 2
_RUN_COMMAND = 0


def focus(window: int) -> None:
    """Have Sway, if this is its session, go to the X window with this id. Returns at once."""
    if path := os.environ.get("SWAYSOCK"):
        threading.Thread(target=_run, args=(path, f"[id={window}] focus".encode()), daemon=True).start()


def _run(path: str, command: bytes) -> None:
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as sway:
        sway.settimeout(ANSWER_SECONDS)
        sway.connect(path)
        sway.sendall(b"i3-ipc" + struct.pack("=II", len(command), _RUN_COMMAND) + command)
        sway.recv(4096)  # Sway drops the command of a client that has already gone
