"""Hold work for the event loop until there is one. A sandbox is started before asyncio is imported."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Self

from hermes_bwrap import event_loop

if TYPE_CHECKING:
    import asyncio


class Deferred:
    """Runs work on the event loop, from any thread. On the loop's own thread it is done at once."""

    def __init__(self) -> None:
        self._due: list[Callable[[], object]] = []
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()

    def __call__(self, work: Callable[[], object]) -> None:
        with self._lock:
            if self._loop is None:
                self._due.append(work)
                return
        if threading.current_thread() is self._thread:
            work()
        else:
            self._loop.call_soon_threadsafe(work)

    @property
    def has_work(self) -> bool:
        return bool(self._due)

    def open(self) -> Self:
        """Do the queued work, and send later work to the running loop. Call it on that loop."""
        with self._lock:
            self._loop, self._thread = event_loop.running(), threading.current_thread()
        self.catch_up()
        return self

    def catch_up(self) -> None:
        """Do the queued work on this thread."""
        while self._due:
            self._due.pop(0)()
