"""Process 1 of the agent's container.

An engine passes no descriptors, and under gVisor the host cannot connect inwards. So every connection starts here:
one for the launcher's orders, and one for each caller that the launcher wants forwarded to a port inside.
"""

from __future__ import annotations

import importlib
import json
import os
import socket
import sys
import threading
from typing import Any

from . import ports, services
from .main import NOT_FOUND, SandboxGuest
from .relay import Relay

NO_SOCKETS = "The launcher's socket cannot be reached"
NO_AGENT = "The agent's program is not on the image's PATH"


class ContainerGuest(SandboxGuest):
    """The guest in a container. It reads orders as lines of JSON, and opens every connection itself."""

    def __init__(self, control: socket.socket) -> None:
        super().__init__(control)
        self._unfinished = b""
        self._relay = Relay()

    def report_ready(self) -> None:
        """Do nothing: connecting has already told the launcher that the guest runs."""

    def handle_order(self) -> None:
        try:
            more = self.control.recv(1 << 16)
        except OSError:
            more = b""
        if not more:
            os._exit(1)  # the launcher is gone, and the container ends with its process 1
        *lines, self._unfinished = (self._unfinished + more).split(b"\n")
        for order, details in map(json.loads, lines):
            getattr(self, order)(**details)

    def start_agent(
        self, finder: str, before: list[str], after: list[str], variables: dict[str, str], **rest: Any
    ) -> None:
        """Start the agent. `finder` is a module whose `find` returns the image's Python and the agent's script."""
        if not (found := importlib.import_module(finder).find()):
            print(NO_AGENT, file=sys.stderr, flush=True)
            os._exit(NOT_FOUND)
        interpreter, script = found
        self.environment.update(variables)
        command = [interpreter, *before, script, *after]
        self.start(command, leftovers=[], companions=[], executables=[], terminal=False, **rest)

    def fetch(self, path: str, port: int, patient: bool) -> None:
        """Connect to the socket at `path`, where a caller waits, and forward that connection to `port`."""
        threading.Thread(target=self._forward_in, args=(path, port, patient), daemon=True).start()

    def _forward_in(self, path: str, port: int, patient: bool) -> None:
        try:
            caller = services.connect(path)
        except OSError:
            return
        try:
            self._relay.add(caller, ports.reach(port, patient))
        except OSError:
            caller.close()


def main() -> None:
    try:
        guest = ContainerGuest(services.connect(sys.argv[1]))
    except OSError as error:
        sys.exit(f"{NO_SOCKETS}: {error.strerror}")
    guest.run()
