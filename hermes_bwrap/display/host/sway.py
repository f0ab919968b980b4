"""Place windows through Sway's own socket. By default Sway answers X11's request for the focus only with a mark."""

import contextlib
import os
import socket
import struct
import threading
import time

ANSWER_SECONDS = 2
_RUN_COMMAND = 0
_TRIES, _PAUSE_SECONDS = 40, 0.05  # Sway knows a new window only once it has been drawn


def focus(window: int) -> None:
    """Have Sway go to the X window with this id."""
    _start(f"[id={window}] focus")


def float_above(window: int, other: int) -> None:
    """Have Sway put an X window above all others, as soon as it knows `other` too."""
    _start(f"[id={other}] nop", f"[id={window}] floating enable, focus")


def _start(*commands: str) -> None:
    """Run the commands in the background, if this is Sway's session."""
    if path := os.environ.get("SWAYSOCK"):
        threading.Thread(target=_run, args=(path, commands), daemon=True).start()


def _run(path: str, commands: tuple[str, ...]) -> None:
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as sway:
        sway.settimeout(ANSWER_SECONDS)
        sway.connect(path)
        for command in commands:
            for _ in range(_TRIES):
                sway.sendall(b"i3-ipc" + struct.pack("=II", len(command), _RUN_COMMAND) + command.encode())
                if b"No matching node" not in sway.recv(4096):
                    break
                time.sleep(_PAUSE_SECONDS)
