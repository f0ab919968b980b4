"""Copy bytes between pairs of connected sockets, on one thread.

Sandboxes run this file with the system's Python, so it keeps to Python 3.9 and to cheap standard modules.
"""

from __future__ import annotations

import fcntl
import os
import select
import signal
import socket
import sys
import threading
from collections.abc import Callable

Rewrite = Callable[[bytes], bytes]

# The most that one direction moves before the others get their turn, and the most that it holds while stalled.
_CHUNK = 128 * 1024
_MESSAGE = 16 * 1024  # for less than this, a copy costs less than a pipe does
_MOST_EVENTS = 32  # room for them is allocated at every wait
_F_SETPIPE_SZ = 1031
_SIOCOUTQ = 0x5411
_HAS_SPLICE = hasattr(os, "splice")  # new in Python 3.10


class _End:
    """One socket of a pair, and the state of the bytes that flow to it."""

    other: _End

    def __init__(self, sock: socket.socket, rewrite: Rewrite | None = None) -> None:
        self.sock = sock
        self.rewrite = rewrite  # of each read from it
        self.fd = sock.fileno()
        self.backlog = b""  # read from the other end, not yet taken by this one
        self.exhausted = False  # it has sent all that it ever will
        self.deaf = False  # it takes no more, so what comes for it is dropped
        self.watched = select.EPOLLIN
        self.is_bulky = False  # its last read was large

    def interest(self) -> int:
        reading = 0 if self.exhausted or self.other.backlog else select.EPOLLIN
        writing = select.EPOLLOUT if self.backlog else 0
        # A hang-up cannot be masked. One-shot reports it once instead of spinning on it.
        return reading | writing or select.EPOLLONESHOT

    def send(self, data: bytes) -> None:
        if self.deaf:
            return
        try:
            self.backlog = data[self.sock.send(data) :]
        except BlockingIOError:
            self.backlog = data
        except OSError:
            self.stop_sending()

    def stop_sending(self) -> None:
        self.deaf = True
        self.backlog = b""

    def stop_reading(self) -> None:
        self.exhausted = True
        try:
            self.other.sock.shutdown(socket.SHUT_WR)
        except OSError:
            self.other.stop_sending()

    def is_spent(self) -> bool:
        """Return whether this end alone shows that the pair has nothing left to do."""
        return self.exhausted and (self.other.exhausted or (self.deaf and self.other.has_received_all()))

    def has_received_all(self) -> bool:
        """Return whether nothing that was sent to this end still waits to be acknowledged.

        Closing a TCP socket whose peer still sends resets it, which throws away what is not yet acknowledged.
        """
        if self.deaf or self.sock.family == socket.AF_UNIX:
            return True
        unacknowledged = int.from_bytes(fcntl.ioctl(self.fd, _SIOCOUTQ, bytes(4)), sys.byteorder)
        return unacknowledged <= 1  # our FIN counts as one


class _Loop:
    """The descriptors and the work of the relay's thread.

    All pairs share one pipe, which is empty between moves: pipes count against a per-user page limit.
    """

    def __init__(self) -> None:
        self._ends: dict[int, _End] = {}
        self._own: list[int] = []
        self._epoll = select.epoll()
        try:
            self._own += os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
            self._own += os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
            self._pipe_out, self._pipe_in, self._wakeup_out, self._wakeup_in = self._own
            self._epoll.register(self._wakeup_out, select.EPOLLIN)
        except OSError:
            self.close()
            raise
        try:  # noqa: SIM105 - contextlib is not a cheap import
            fcntl.fcntl(self._pipe_in, _F_SETPIPE_SZ, _CHUNK)
        except OSError:
            pass  # over the page limit: a small pipe is only slower

    def close(self) -> None:
        for end in self._ends.values():
            end.sock.close()
        for fd in self._own:
            os.close(fd)
        self._epoll.close()

    def ring(self) -> None:
        """Make `turn` return. The one method that other threads may call."""
        try:
            os.write(self._wakeup_in, b"!")
        except BlockingIOError:
            return

    def adopt(self, a: socket.socket, b: socket.socket, rewrite: Rewrite | None) -> bool:
        first, second = _End(a, rewrite), _End(b)
        first.other, second.other = second, first
        try:
            for end in (first, second):
                end.sock.setblocking(False)
                if end.sock.family != socket.AF_UNIX:
                    # The sender has already chosen how to batch; Nagle's algorithm here would only add delay.
                    end.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._epoll.register(end.fd, end.watched)
                self._ends[end.fd] = end
        except (OSError, ValueError):
            self._drop(first)
            return False
        return True

    def turn(self) -> int:
        """Wait, give each ready socket one move, and return how many pairs ended."""
        ended = 0
        for fd, events in self._epoll.poll(-1, _MOST_EVENTS):
            end = self._ends.get(fd)
            if fd == self._wakeup_out:
                os.read(fd, 4096)
            elif end is not None and not self._serve(end, events):
                self._drop(end)
                ended += 1
        return ended

    def _serve(self, end: _End, events: int) -> bool:
        if events == select.EPOLLIN and not end.other.backlog and not end.other.deaf:
            self._move(end)
            if not (end.exhausted or end.other.backlog or end.other.deaf):
                return True  # the usual case, in which nothing has changed
            events = 0
        if events & (select.EPOLLHUP | select.EPOLLERR):
            end.stop_sending()
        if events & select.EPOLLOUT and end.backlog:
            end.send(end.backlog)
        if events & ~select.EPOLLOUT and not end.exhausted and not end.other.backlog:
            self._move(end)
        try:
            if end.is_spent() or end.other.is_spent():
                return False
            for each in (end, end.other):
                interest = each.interest()
                if interest != each.watched:
                    self._epoll.modify(each.fd, interest)
                    each.watched = interest
        except OSError:
            return False
        return True

    def _move(self, source: _End) -> None:
        try:
            if _HAS_SPLICE and source.is_bulky and not source.other.deaf and self._splice(source):
                return
            # Also when splice found nothing: it stalls for good at TCP urgent data, which recv steps over.
            data = source.sock.recv(_CHUNK if source.is_bulky else _MESSAGE)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        source.is_bulky = len(data) >= _MESSAGE and not source.rewrite
        if data:
            source.other.send(source.rewrite(data) if source.rewrite else data)
        else:
            source.stop_reading()

    def _splice(self, source: _End) -> bool:
        try:
            taken = os.splice(source.fd, self._pipe_in, _CHUNK, flags=os.SPLICE_F_NONBLOCK)
        except OSError:
            return False
        if not taken:
            return False
        source.is_bulky = taken >= _MESSAGE
        try:
            given = os.splice(self._pipe_out, source.other.fd, taken, flags=os.SPLICE_F_NONBLOCK)
        except OSError:
            given = 0  # whether it is full or gone, `send` finds out
        if given < taken:
            source.other.send(os.read(self._pipe_out, taken - given))
        return True

    def _drop(self, end: _End) -> None:
        for each in (end, end.other):
            # Closing alone would leave it in the epoll set while a forked child still holds a copy.
            if self._ends.pop(each.fd, None) is not None:
                self._epoll.unregister(each.fd)
            each.backlog = b""
            each.sock.close()


class Relay:
    """Joins up to `limit` pairs of stream sockets, with half-close, back-pressure and no idle time-out."""

    def __init__(self, limit: int = 2048) -> None:
        self._limit = limit
        self._lock = threading.Lock()
        self._arrivals: list[tuple[socket.socket, socket.socket, Rewrite | None]] = []
        self._pairs = 0
        self._closed = False
        self._loop: _Loop | None = None
        self._thread: threading.Thread | None = None

    def __enter__(self) -> Relay:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pairs(self) -> int:
        """How many pairs are open."""
        return self._pairs

    def add(self, a: socket.socket, b: socket.socket, rewrite: Rewrite | None = None) -> None:
        """Take over two connected sockets, from any thread. If they cannot be served, both are closed.

        `rewrite` changes each read from `a`.
        """
        with self._lock:
            loop = None if self._closed or self._pairs >= self._limit else self._loop or self._start()
            if loop is None:
                a.close()
                b.close()
                return
            self._pairs += 1
            self._arrivals.append((a, b, rewrite))
            loop.ring()

    def close(self) -> None:
        """Close every socket now, without waiting for bytes in flight."""
        with self._lock:
            was_closed, self._closed = self._closed, True  # before the wake-up, or the thread could sleep again
            if self._loop is not None and not was_closed:
                self._loop.ring()
        if self._thread is not None:
            self._thread.join()

    def _start(self) -> _Loop | None:
        """Start the relay's thread. Out of descriptors or threads, return None: the next `add` tries again."""
        try:
            loop = _Loop()
        except OSError:
            return None
        thread = threading.Thread(target=self._run, args=(loop,), name="relay", daemon=True)
        try:
            thread.start()
        except RuntimeError:
            loop.close()
            return None
        self._loop, self._thread = loop, thread
        return loop

    def _run(self, loop: _Loop) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGPIPE})  # splice has no MSG_NOSIGNAL
        try:
            while not self._closed:
                ended = loop.turn()
                if ended or self._arrivals:
                    with self._lock:
                        self._pairs -= ended + sum(not loop.adopt(*pair) for pair in self._arrivals)
                        self._arrivals.clear()
        finally:
            with self._lock:
                self._closed = True
                self._pairs = 0
                for a, b, _ in self._arrivals:
                    a.close()
                    b.close()
                loop.close()
