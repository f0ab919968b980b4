"""Follow a process on the event loop: its output, at a bounded rate, and then its end."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from hermes_bwrap import event_loop

if TYPE_CHECKING:
    import asyncio

READ_BYTES = 1 << 16
BYTES_PER_SECOND = 4 << 20  # one that writes more waits for its pipe


class ProcessWatch:
    """Calls `take` with each read of a process's output, and `ended` when it exits.

    `output` is a pipe and `exit_descriptor` a pidfd. Both stay the caller's, to be closed after `stop`.
    """

    def __init__(
        self, output: int, exit_descriptor: int, take: Callable[[bytes], None], ended: Callable[[], None]
    ) -> None:
        self._output, self._exit = output, exit_descriptor
        self._take, self._ended = take, ended
        self._loop = event_loop.running()
        self._is_gone = False
        self._waiters: list[Callable[[], object]] = []
        self._resume_timer: asyncio.Handle | None = None
        os.set_blocking(output, False)
        self._loop.add_reader(output, self._on_output)
        self._loop.add_reader(exit_descriptor, self._on_exit)

    async def wait(self, seconds: float) -> bool:
        """Return whether it has ended within that time."""
        if not self._is_gone:
            woken = self._loop.create_future()
            self._waiters.append(wake := lambda: event_loop.finish(woken, None))
            self._loop.call_later(seconds, wake)
            await woken
        return self._is_gone

    def stop(self) -> None:
        if self._resume_timer:
            self._resume_timer.cancel()
        self._loop.remove_reader(self._output)
        self._loop.remove_reader(self._exit)

    def _on_output(self) -> None:
        count = self._read()
        self._loop.remove_reader(self._output)
        if count != 0:
            delay = (count or 0) / BYTES_PER_SECOND + 0.001
            self._resume_timer = self._loop.call_later(delay, self._loop.add_reader, self._output, self._on_output)

    def _read(self) -> int | None:
        try:
            untrusted_output = os.read(self._output, READ_BYTES)
        except BlockingIOError:
            return None
        self._take(untrusted_output)
        return len(untrusted_output)

    def _on_exit(self) -> None:
        self.stop()
        for _ in range(16):  # all that a pipe can hold
            if not self._read():
                break
        self._is_gone = True
        for wake in self._waiters:
            wake()
        self._ended()
