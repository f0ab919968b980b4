"""Runs inside the agent's Python: send what Hermes fetches for itself through a proxy that never asks the user.

Hermes looks for updates, and tries to install extras just to learn whether a tool is available. It uses the same hosts
as a user's request would, so only the call stack tells the two apart: such work happens while a module is imported, or
below a function with `check` or `prefetch` in its name. Both proxies have the same rules, so this guards nothing.
"""

import os
import re
import socket
import subprocess
import sys
from types import FrameType
from typing import Any

_UNREQUESTED = re.compile(r"_?(check|prefetch)_|_find_and_load$")


def is_unrequested() -> bool:
    """Return whether the call stack shows Hermes's own background work."""
    frame: FrameType | None = sys._getframe()
    while frame and not _UNREQUESTED.match(frame.f_code.co_name):
        frame = frame.f_back
    return frame is not None


def divert(usual: str, quiet: str) -> None:
    """Patch sockets and subprocesses so that background work uses the proxy `quiet`. Both are loopback URLs."""
    usual_address, quiet_address = (("127.0.0.1", int(url.rpartition(":")[2])) for url in (usual, quiet))
    start_child = subprocess.Popen.__init__

    def diverting(connect: Any) -> Any:
        return lambda self, to: connect(self, quiet_address if to == usual_address and is_unrequested() else to)

    def start_diverted(self: Any, *arguments: Any, **options: Any) -> None:
        if is_unrequested():
            given = os.environ if options.get("env") is None else options["env"]
            options["env"] = {name: quiet if value == usual else value for name, value in given.items()}
        start_child(self, *arguments, **options)

    for name in ("connect", "connect_ex"):
        setattr(socket.socket, name, diverting(getattr(socket.socket, name)))
    subprocess.Popen.__init__ = start_diverted  # type: ignore[method-assign]
