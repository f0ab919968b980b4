"""Read and write one socket of a gate on the event loop."""

import asyncio
import socket
from collections.abc import Callable

from hermes_bwrap.display.gate_buffers import DESCRIPTORS_PER_SEND, Descriptor, Outbox

ANSWER_BYTES = 8192
# A request of 4 or 8 bytes can cost milliseconds, or an answer of 32 bytes. So few are read at a time that they
# cannot keep the loop from others, and that the answers are read faster than they can be asked for.
REQUEST_BYTES = 512
MAX_UNSENT_BYTES = 1 << 20
MAX_UNSENT_DESCRIPTORS = 256


class Channel:
    """Reads into `receive` and writes what `outbox` holds. A peer that stops reading is ended, not buffered for."""

    def __init__(
        self,
        connection: socket.socket,
        read_bytes: int,
        outbox: Outbox,
        receive: Callable[[bytes, list[Descriptor]], None],
        ended: Callable[[], None],
    ) -> None:
        self._socket = connection
        self._read_bytes = read_bytes
        self._outbox = outbox
        self._receive = receive
        self._ended = ended
        self._loop = asyncio.get_running_loop()
        self._pauses: set[str] = set()
        self._corked = self._scheduled = self._blocked = self.closed = False
        self.drained: Callable[[], None] = lambda: None
        connection.setblocking(False)
        outbox.on_data(self._schedule)
        self._loop.add_reader(connection, self._read)

    def on_drained(self, callback: Callable[[], None]) -> None:
        """Have `callback` called whenever all that the outbox held has been sent."""
        self.drained = callback

    def pause(self, reason: str) -> None:
        """Stop reading until `resume` has been called for every reason given."""
        if not self._pauses and not self.closed:
            self._loop.remove_reader(self._socket)
        self._pauses.add(reason)

    def resume(self, reason: str) -> None:
        if self._pauses == {reason} and not self.closed:
            self._loop.add_reader(self._socket, self._read)
        self._pauses.discard(reason)

    def cork(self, corked: bool) -> None:
        """Hold back what the outbox has, or resume sending it."""
        self._corked = corked
        self.flush()

    def flush(self) -> None:
        self._scheduled = False
        if self.closed:
            self._outbox.clear()
        elif not (self._corked or self._write()) or self._overflows():
            self._end()
        else:
            self._await_room(bool(self._outbox.chunks) and not self._corked)
        if not self._outbox.chunks:
            self.drained()

    def close(self) -> None:
        if not self.closed:
            self._await_room(False)
            self._loop.remove_reader(self._socket)
            self._socket.close()
            self._outbox.clear()
            self.closed = True

    def _overflows(self) -> bool:
        return self._outbox.size > MAX_UNSENT_BYTES or self._outbox.descriptor_count > MAX_UNSENT_DESCRIPTORS

    def _schedule(self) -> None:
        if not self._scheduled:
            self._scheduled = True
            self._loop.call_soon(self.flush)

    def _await_room(self, blocked: bool) -> None:
        if blocked and not self._blocked:
            self._loop.add_writer(self._socket, self.flush)
        elif self._blocked and not blocked:
            self._loop.remove_writer(self._socket)
        self._blocked = blocked

    def _write(self) -> bool:
        try:
            while self._outbox.chunks:
                data, descriptors = self._outbox.chunks[0]
                if descriptors:
                    self._outbox.sent(socket.send_fds(self._socket, [data], [each.number for each in descriptors]))
                else:
                    self._outbox.sent(self._socket.send(data))
        except BlockingIOError:
            pass
        except ConnectionError:
            self._outbox.clear()  # it has hung up, but what it sent last, such as an error, is still unread
        except OSError:
            return False
        return True

    def _read(self) -> None:
        try:
            data, numbers, flags, _ = socket.recv_fds(self._socket, self._read_bytes, DESCRIPTORS_PER_SEND)
        except BlockingIOError:
            return
        except OSError:
            self._end()
            return
        descriptors = [Descriptor(number) for number in numbers]
        if not data or flags & socket.MSG_CTRUNC:
            self._end()
        else:
            self._receive(data, descriptors)

    def _end(self) -> None:
        self.close()
        self._ended()
