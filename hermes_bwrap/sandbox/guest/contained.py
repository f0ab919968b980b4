"""Process 1 of the agent's container.

An engine passes no descriptors, and under gVisor the host cannot connect inwards. So every connection starts here:
one for the launcher's orders, and one for each caller that the launcher wants led in.
"""

from __future__ import annotations

import json
import os
import shutil
import socket
import sys
import threading
from typing import Any

from . import payload, ports, services
from .main import NOT_FOUND, Guest
from .relay import Relay

NO_SOCKETS = "The launcher's socket cannot be reached"
NO_HERMES = "No Python script or known launcher named hermes is on the image's PATH"


class ContainedGuest(Guest):
    def __init__(self, control: socket.socket) -> None:
        super().__init__(control)
        self._unfinished = b""
        self._relay = Relay()

    def greet(self) -> None:
        """Its connection has told the launcher that it is there."""

    def obey(self) -> None:
        try:
            more = self.control.recv(1 << 16)
        except OSError:
            more = b""
        if not more:
            os._exit(1)  # the launcher is gone, and the container ends with its process 1
        *lines, self._unfinished = (self._unfinished + more).split(b"\n")
        for order, details in map(json.loads, lines):
            getattr(self, order)(**details)

    def start_hermes(self, before: list[str], after: list[str], variables: dict[str, str], **rest: Any) -> None:
        """Only here can it be seen where the image keeps Hermes."""
        interpreter, script = _find_hermes()
        self.environment.update(variables)
        command = [interpreter, *before, script, *after]
        self.start(command, leftovers=[], companions=[], executables=[], terminal=False, **rest)

    def fetch(self, path: str, port: int, patient: bool) -> None:
        """A caller waits at `path`, and wants this port."""
        threading.Thread(target=self._lead_in, args=(path, port, patient), daemon=True).start()

    def _lead_in(self, path: str, port: int, patient: bool) -> None:
        try:
            caller = services.connect(path)
        except OSError:
            return
        try:
            self._relay.add(caller, ports.reach(port, patient))
        except OSError:
            caller.close()


def _find_hermes() -> tuple[str, str]:
    """Return a Python and what it is to run. The token cannot be pinned through the official image's shell scripts."""
    for folder in os.get_exec_path():
        if script := shutil.which("hermes", path=folder):
            with open(script, "rb") as file:
                first_line = os.fsdecode(file.readline(4096))
            pythons = [word for word in first_line[2:].split() if os.path.basename(word).startswith("python")]
            if first_line.startswith("#!") and pythons:
                return pythons[0], script
            if found := payload.read(os.path.dirname(os.path.dirname(os.path.realpath(script)))):
                return found[1], ":".join(found[2:])
    print(NO_HERMES, file=sys.stderr, flush=True)
    os._exit(NOT_FOUND)


def main() -> None:
    try:
        guest = ContainedGuest(services.connect(sys.argv[1]))
    except OSError as error:
        sys.exit(f"{NO_SOCKETS}: {error.strerror}")
    guest.attend()
