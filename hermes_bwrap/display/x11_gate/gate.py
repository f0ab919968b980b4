"""The X gate's sockets: Weston's one connection, and the one that the gate makes to the X server on its behalf."""

import asyncio
import socket
from collections.abc import Callable

from hermes_bwrap.display.gate_buffers import Descriptor, ProtocolError
from hermes_bwrap.display.gate_socket import ANSWER_BYTES, REQUEST_BYTES, Channel
from hermes_bwrap.display.x11_gate.request_filter import Terms, XFilter


class XGate:
    """Passes Weston's connection through an XFilter, and calls `broken` on a protocol violation."""

    def __init__(
        self, listener: socket.socket, server: socket.socket, terms: Terms, broken: Callable[[str], None]
    ) -> None:
        self.filter = XFilter(terms)
        self.connected = asyncio.Event()  # set once Weston has made all of its windows, which the host's side counts on
        self.progressed: Callable[[], None] = lambda: None
        self._listener = listener
        self._windows_due = terms.most_windows
        self._broken = broken
        self._loop = asyncio.get_running_loop()
        self._weston: Channel | None = None
        # If either side leaves, the launcher learns of it another way: Weston exits, or its own X connection ends.
        self._server = Channel(server, ANSWER_BYTES, self.filter.to_server, self._from_server, self._stop)
        self._loop.add_reader(listener, self._accept)

    def on_progress(self, callback: Callable[[], None]) -> None:
        """Have `callback` called after each read from Weston."""
        self.progressed = callback

    def release(self) -> None:
        """Close both connections. The server's stays open until then, as it would reuse the ids of Weston's windows."""
        self._stop()
        self._server.close()
        if self._weston:
            self._weston.close()

    def _stop(self) -> None:
        self._loop.remove_reader(self._listener)
        if self._weston:
            self._weston.pause("stopped")  # left open: Weston spins at full CPU once its X connection ends

    def _accept(self) -> None:
        self._loop.remove_reader(self._listener)
        weston = Channel(
            self._listener.accept()[0], REQUEST_BYTES, self.filter.to_weston, self._from_weston, self._stop
        )
        self._server.on_drained(lambda: weston.resume("the server is behind"))
        self._weston = weston

    def _from_weston(self, untrusted_data: bytes, _descriptors: list[Descriptor]) -> None:
        assert self._weston is not None
        self._feed(self.filter.from_weston, untrusted_data)
        self._server.flush()
        if self.filter.to_server.chunks:
            self._weston.pause("the server is behind")
        if len(self.filter.windows) == self._windows_due:
            self.connected.set()
        self.progressed()

    def _from_server(self, data: bytes, _descriptors: list[Descriptor]) -> None:
        self._feed(self.filter.from_server, data)
        if self._weston:
            self._weston.flush()

    def _feed(self, take: Callable[[bytes], None], data: bytes) -> None:
        try:
            take(data)
        except ProtocolError as error:
            self._stop()
            self._broken(str(error))


def made_by(pid: int | None, segment: int) -> bool:
    """Return whether that process made that System V segment."""
    with open("/proc/sysvipc/shm") as table:
        rows = (line.split() for line in table)
        return any(row[1] == str(segment) and row[4] == str(pid) for row in rows)
