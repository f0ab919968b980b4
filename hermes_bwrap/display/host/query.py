"""Query the desktop's X server with a time limit, since it may be hung."""

import asyncio
import contextlib
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from hermes_bwrap.display.host.address import FIX, desktop_address
from hermes_bwrap.display.host.connection import Extension, XConnection
from hermes_bwrap.display.host.settings import Settings, read_settings
from hermes_bwrap.errors import LaunchError

ANSWER_SECONDS = 5
EXTENSIONS = ("MIT-SHM", "XKEYBOARD", "RENDER", "XFIXES")

T = TypeVar("T")


def ask_display(question: Callable[[XConnection], T]) -> T:
    """Call `question` with a new connection and return its result. Raises LaunchError after ANSWER_SECONDS."""
    address = desktop_address()
    answer: Future[T] = Future()

    async def connect_and_ask() -> T:
        with contextlib.closing(XConnection(address, lambda: None)) as server:
            return question(server)

    def work() -> None:
        try:
            answer.set_result(asyncio.run(connect_and_ask()))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=work, daemon=True).start()  # python-xlib has no time limit, and an executor would be joined
    try:
        return answer.result(ANSWER_SECONDS)
    except TimeoutError:
        raise LaunchError(f"The X server at {address.name} does not answer.", FIX) from None


def require_extensions() -> str:
    """Raise unless the desktop's X server has each of EXTENSIONS. Return the display's name."""

    def question(server: XConnection) -> str:
        for name in EXTENSIONS:
            Extension(server, name)
        return str(server.address.name)

    return ask_display(question)


def read_desktop() -> tuple[Settings, int]:
    """Return the desktop's settings and the number of its screen."""
    return ask_display(lambda server: (read_settings(server.address), server.address.screen))
