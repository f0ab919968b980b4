"""The connection to the guest in a container. Only the guest can connect, so it is told when a caller waits."""

import asyncio
import contextlib
import json
import socket
import threading
from pathlib import Path
from typing import Self

from hermes_bwrap.sandbox import sockets
from hermes_bwrap.sandbox.plan import SOCKETS

INNER_FOLDER = f"{SOCKETS}/launcher"
ORDERS = "orders"
FETCH_SECONDS = 10


class GuestConnection:
    """The launcher's sockets for one guest. `folder` holds them, and is mounted read-only at INNER_FOLDER."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(0o700)
        self._folder = folder
        self._stack = contextlib.ExitStack()
        self._for_orders = self._stack.enter_context(sockets.listen(folder / ORDERS))
        self._orders: socket.socket | None = None
        self._sending, self._fetching = threading.Lock(), threading.Lock()
        self._listeners: dict[int, socket.socket] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the sockets. The guest ends when it sees this, or finds nobody listening."""
        with self._sending:
            self._stack.close()

    async def await_guest(self) -> None:
        """Accept the guest and remove the socket. Nothing untrusted runs yet, so the one caller is the guest."""
        self._for_orders.setblocking(False)
        self._orders = self._stack.enter_context((await asyncio.get_running_loop().sock_accept(self._for_orders))[0])
        self._for_orders.close()
        (self._folder / ORDERS).unlink()

    def send(self, order: str, **details: object) -> None:
        """Send an order, from any thread and without waiting. A guest that is gone is reported through its exit."""
        with self._sending:
            if self._orders:
                try:
                    self._orders.sendall(json.dumps([order, details]).encode() + b"\n")
                except OSError:
                    self._orders.close()  # half an order may have gone out, and one that does not listen has to end

    def open_port(self, port: int) -> None:
        """Listen for the guest's connections from this port, as `connect` needs."""
        if port not in self._listeners:
            self._listeners[port] = self._stack.enter_context(sockets.listen(self._folder / str(port)))
            self._listeners[port].settimeout(FETCH_SECONDS)

    def connect(self, port: int, patient: bool) -> socket.socket:
        """Return a connection to a port inside. It blocks until the guest connects, so call it on a thread."""
        with self._fetching:  # one order at a time cannot fill the socket
            self.send("fetch", path=f"{INNER_FOLDER}/{port}", port=port, patient=patient)
            return self._listeners[port].accept()[0]
