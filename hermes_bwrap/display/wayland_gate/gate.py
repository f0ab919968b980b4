"""The Wayland gate's sockets: accept the app, connect to Weston, and keep a flood from taking the launcher's time."""

import asyncio
import contextlib
import socket
import struct
import time
from collections import deque
from collections.abc import Callable, Iterator

from hermes_bwrap.display.gate_buffers import Descriptor, ProtocolError
from hermes_bwrap.display.gate_socket import ANSWER_BYTES, REQUEST_BYTES, Channel
from hermes_bwrap.display.wayland_gate.client import DISPLAY_ID, Notice, Shared
from hermes_bwrap.display.wayland_gate.registry import Refused, new_client

MAX_CLIENTS = 16
BUSY_SHARE = 0.25  # of one core, for all of the app's connections together
BURST_SECONDS = 0.5
ORPHAN_SECONDS = 5
IMPLEMENTATION_ERROR = 3


class WaylandGate:
    """Gives each of the app's connections one to Weston, and limits the processor time that they use together."""

    def __init__(self, shared: Shared, notify: Callable[[Notice], None], log: Callable[[str], None]) -> None:
        self.shared = shared
        self.notify = notify
        self.log = log
        self.connections: list[_Connection] = []
        self._loop = asyncio.get_running_loop()
        self._listener: socket.socket | None = None
        self._credit, self._credit_time = BURST_SECONDS, time.monotonic()
        self._peers: deque[int] = deque(maxlen=MAX_CLIENTS)  # the processes that connected last
        self._corked = self._throttled = False

    def open(self, listener: socket.socket, connect: Callable[[], socket.socket]) -> None:
        """Start to accept. Until now the app has waited in the listener's queue."""
        self._listener, self._connect = listener, connect
        listener.setblocking(False)
        self._loop.add_reader(listener, self._accept)

    def close(self) -> None:
        if self._listener:
            self._loop.remove_reader(self._listener)
            self._listener = None
        for connection in list(self.connections):
            connection.end()

    def has_living_peer(self) -> bool:
        """Return whether one of them runs. A process that ends loses its command line before its files are closed."""
        for pid in self._peers:
            with contextlib.suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as line:
                if line.read(1):
                    return True
        return False

    def cork(self, corked: bool) -> None:
        """Hold the app's requests back from Weston, or let them through again."""
        self._corked = corked
        for connection in list(self.connections):
            connection.weston.cork(corked)

    def charge(self, seconds: float) -> None:
        """Count work done for the app. Past its share, its sockets are left unread for a while."""
        now = time.monotonic()
        self._credit = min(self._credit + (now - self._credit_time) * BUSY_SHARE, BURST_SECONDS) - seconds
        self._credit_time = now
        if self._credit < 0 and not self._throttled:
            self._throttle(True)
            self._loop.call_later(-self._credit / BUSY_SHARE, self._throttle, False)

    @contextlib.contextmanager
    def charging(self) -> Iterator[None]:
        started = time.thread_time()
        yield
        self.charge(time.thread_time() - started)

    def _throttle(self, throttled: bool) -> None:
        self._throttled = throttled
        for connection in self.connections:
            (connection.app.pause if throttled else connection.app.resume)("rest")
        if self._listener and throttled:
            self._loop.remove_reader(self._listener)
        elif self._listener:
            self._loop.add_reader(self._listener, self._accept)

    def _accept(self) -> None:
        assert self._listener is not None
        with contextlib.suppress(OSError), contextlib.ExitStack() as undo:
            app = undo.enter_context(self._listener.accept()[0])
            if len(self.connections) < MAX_CLIENTS:
                self.connections.append(_Connection(self, app, self._connect()))
                self.connections[-1].weston.cork(self._corked)
                self._peers.append(struct.unpack("i", app.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 4))[0])
                undo.pop_all()
        self.charge(0.001)


class _Connection:
    def __init__(self, gate: WaylandGate, app: socket.socket, weston: socket.socket) -> None:
        self._gate = gate
        self._client = client = new_client(gate.shared)
        self._refused = False
        self.app = Channel(app, REQUEST_BYTES, client.to_app, self._from_app, self.end)
        self.weston = Channel(weston, ANSWER_BYTES, client.to_weston, self._from_weston, self._weston_left)
        self.weston.on_drained(lambda: self.app.resume("Weston is behind"))

    def end(self) -> None:
        if self in self._gate.connections:
            self._gate.connections.remove(self)
            self.app.flush()
            self.app.close()
            self.weston.close()
            self._client.close()
            self._deliver_notices()

    def _from_app(self, untrusted_data: bytes, descriptors: list[Descriptor]) -> None:
        self._feed(self._client.from_app, untrusted_data, descriptors)
        if self._client.to_weston.chunks:
            self.app.pause("Weston is behind")

    def _from_weston(self, untrusted_data: bytes, descriptors: list[Descriptor]) -> None:
        self._feed(self._client.from_weston, untrusted_data, descriptors)

    def _feed(self, take: Callable[[bytes, list[Descriptor]], None], data: bytes, files: list[Descriptor]) -> None:
        with self._gate.charging():
            try:
                take(data, files)
            except ProtocolError as error:
                self._gate.log(f"A Wayland connection of the app was ended: {error}.")
                self._client.display.tell_app("error", DISPLAY_ID, IMPLEMENTATION_ERROR, str(error))
                self.end()
            self._deliver_notices()
            self.app.flush()
            self.weston.flush()

    def _deliver_notices(self) -> None:
        notices, self._client.notices = self._client.notices, []
        for notice in notices:
            if isinstance(notice, Refused):
                self._refused = True
                self._gate.log(f"Weston ended a connection of the app: {notice.untrusted_reason!r:.300}")
            else:
                self._gate.notify(notice)

    def _weston_left(self) -> None:
        """Schedule the end, never doing it at once: `cork` can call this in the middle of a change to its windows."""
        # Unless it refused, Weston has died. Chromium would exit at once on losing this socket; held open, it can save.
        asyncio.get_running_loop().call_later(0 if self._refused else ORPHAN_SECONDS, self.end)
