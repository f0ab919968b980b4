"""Serve a sandbox's listening socket on threads, with a limit on connections and a prompt shutdown."""

import resource
import select
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from hermes_bwrap.sandbox.guest.relay import Relay

_MAX_CONNECTIONS = 1024
_RETRY_MILLISECONDS = 50


class Client(socket.socket):
    """A socket that any thread may shut down. Without the lock, that could hit the next owner of its descriptor."""

    def __init__(self, accepted: socket.socket) -> None:
        super().__init__(fileno=accepted.detach())
        self._closing = threading.Lock()

    def cut(self) -> None:
        with self._closing, suppress(OSError):
            self.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        with self._closing:
            super().close()


# Talks to a client for as long as it needs to, and returns the socket to join it to, if there is one.
Handler = Callable[[Client], socket.socket | None]


def default_limit() -> int:
    """Return the limit on connections. Each takes two descriptors, and the window's must not be used up."""
    return min(_MAX_CONNECTIONS, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4)


class ThreadedServer:
    """Gives each connection a thread until its handler returns, and then leaves it to the relay.

    The listener stays the caller's to close. A client past the limit is sent `busy` and dropped.
    """

    def __init__(self, listener: socket.socket, handle: Handler, limit: int | None = None, busy: bytes = b"") -> None:
        self._listeners = {listener.fileno(): listener}
        self._handle = handle
        self._limit = default_limit() if limit is None else limit
        self._busy = busy
        self._relay = Relay(self._limit)
        self._lock = threading.Lock()
        self._clients: set[Client] = set()
        self._thread = threading.Thread(target=self._accept, name="accept", daemon=True)

    def __enter__(self) -> Self:
        self._stop, self._stopped = socket.socketpair()
        self._waiting = select.epoll()
        self._waiting.register(self._stopped, select.EPOLLIN)
        for listener in list(self._listeners.values()):
            self.add(listener)
        self._thread.start()
        return self

    def add(self, listener: socket.socket) -> None:
        """Serve one more listener, under the same limit."""
        listener.setblocking(False)
        self._listeners[listener.fileno()] = listener
        self._waiting.register(listener, select.EPOLLIN)

    def __exit__(self, *_: object) -> None:
        self._stop.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._stop.close()
        self._stopped.close()
        self._waiting.close()
        # Handlers are woken but not waited for: nothing can interrupt one that is inside getaddrinfo.
        with self._lock:
            for client in self._clients:
                client.cut()
        self._relay.close()

    def _accept(self) -> None:
        only_stop = select.poll()
        only_stop.register(self._stopped, select.POLLIN)
        while (ready := self._waiting.poll(-1, 1)[0][0]) != self._stopped.fileno():  # they take turns
            try:
                client = Client(self._listeners[ready].accept()[0])
            except OSError:
                only_stop.poll(_RETRY_MILLISECONDS)  # out of descriptors the listener stays readable: do not spin
                continue
            client.setblocking(False)
            if not self._admit(client):
                with client, suppress(OSError):
                    client.send(self._busy, socket.MSG_NOSIGNAL)

    def _admit(self, client: Client) -> bool:
        with self._lock:
            if len(self._clients) + self._relay.pairs >= self._limit:
                return False
            try:
                threading.Thread(target=self._serve, args=(client,), name="connection", daemon=True).start()
            except RuntimeError:
                return False
            self._clients.add(client)
            return True

    def _serve(self, client: Client) -> None:
        upstream = None
        try:
            with suppress(OSError):  # either side may vanish at any moment
                upstream = self._handle(client)
        finally:
            with self._lock:
                self._clients.remove(client)
                if upstream is None:
                    client.close()
                else:
                    self._relay.add(client, upstream)
