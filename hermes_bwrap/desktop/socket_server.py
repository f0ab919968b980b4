"""Serve a sandbox's connections to one socket, a few at a time, on the event loop."""

import asyncio
import contextlib
import socket
from collections.abc import Awaitable, Callable, Iterator

MOST_AT_ONCE = 8
REQUEST_SECONDS = 5
_PAUSE_SECONDS = 0.01


@contextlib.contextmanager
def serving(listener: socket.socket, serve: Callable[[socket.socket], Awaitable[None]]) -> Iterator[None]:
    """Call `serve` for each connection, and close `listener` on exit. Any past the limit wait in its backlog."""
    loop = asyncio.get_running_loop()
    slots = asyncio.Semaphore(MOST_AT_ONCE)
    tasks: set[asyncio.Task[None]] = set()

    def start(work: Awaitable[None]) -> None:
        tasks.add(task := asyncio.ensure_future(work))
        task.add_done_callback(tasks.remove)
        task.add_done_callback(lambda task: task.cancelled() or task.result())

    async def serve_one(connection: socket.socket) -> None:
        with connection, contextlib.suppress(OSError):
            await serve(connection)
        slots.release()

    async def accept() -> None:
        while await slots.acquire():
            try:
                start(serve_one((await loop.sock_accept(listener))[0]))
            except OSError:
                slots.release()
            await asyncio.sleep(_PAUSE_SECONDS)  # so that a flood cannot starve the display's gates

    with listener:
        listener.setblocking(False)
        start(accept())
        try:
            yield
        finally:
            loop.remove_reader(listener)
            for task in tasks:
                task.cancel()


async def request(connection: socket.socket, limit: int) -> bytes:
    """Return all that the other side sends, cut after `limit` bytes. Raises OSError if it takes too long."""
    untrusted_bytes = bytearray()
    async with asyncio.timeout(REQUEST_SECONDS):
        while len(untrusted_bytes) < limit:
            if not (part := await asyncio.get_running_loop().sock_recv(connection, limit - len(untrusted_bytes))):
                break
            untrusted_bytes += part
            await asyncio.sleep(0)  # sock_recv does not yield while there is more to read
    return bytes(untrusted_bytes)
