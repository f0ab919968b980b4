"""Use the running event loop from a module that is imported before asyncio is.

asyncio takes 27 ms to import, so a sandbox is started first. Nothing here may be called until the loop runs.
"""

import contextlib
import threading
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import asyncio


def _asyncio() -> Any:
    import asyncio

    return asyncio


def run(main: Coroutine[Any, Any, None]) -> None:
    _asyncio().run(main)


def running() -> "asyncio.AbstractEventLoop":
    loop: asyncio.AbstractEventLoop = _asyncio().get_running_loop()
    return loop


def finish(future: "asyncio.Future[Any]", result: object) -> None:
    """Give the future its result, unless it has one or was cancelled."""
    if not future.done():
        future.set_result(result)


async def readable(descriptor: int) -> None:
    """Return once the descriptor can be read."""
    loop = running()
    ready = loop.create_future()
    loop.add_reader(descriptor, finish, ready, None)
    try:
        await ready
    finally:
        loop.remove_reader(descriptor)


async def on_daemon_thread(work: Callable[[], None]) -> None:
    """Do blocking work on a thread. Unlike with `asyncio.to_thread`, the end of the process does not wait for it."""
    loop = running()
    outcome: asyncio.Future[Exception | None] = loop.create_future()

    def run() -> None:
        failure = None
        try:
            work()
        except Exception as error:
            failure = error
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(finish, outcome, failure)

    threading.Thread(target=run, daemon=True).start()
    if failure := await outcome:
        raise failure
