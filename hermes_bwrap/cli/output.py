"""Print the commands' messages and errors."""

import contextlib
import errno
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator

from hermes_bwrap.desktop.notifications import notify
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.text import printable

FAILED = 1
MOST_WAITING = 1000
_PRINT_SECONDS = 0.2


def say(message: str) -> None:
    """Print a message to standard error, with nothing in it that a terminal would interpret."""
    with contextlib.suppress(OSError):  # a closed terminal must not cut a teardown short
        # The carriage return is for a terminal that `shell` has put in raw mode.
        print(printable(message), end="\r\n" if os.isatty(2) else "\n", file=sys.stderr, flush=True)


@contextlib.contextmanager
def nonblocking_say() -> Iterator[Callable[[str], None]]:
    """Yield a `say` for the event loop, which a paused terminal or an unread pipe would otherwise block.

    A message is awaited for a moment. If it is not printed by then, it and the newest of those after it wait in order.
    """
    waiting: deque[str] = deque(maxlen=MOST_WAITING)
    lock, idle = threading.Lock(), threading.Event()

    def take() -> str | None:
        with lock:
            if waiting:
                return waiting.popleft()
            idle.set()
            return None

    def print_all() -> None:
        while (message := take()) is not None:
            say(message)

    def add(message: str) -> None:
        with lock:
            waiting.append(message)
            if not idle.is_set():
                return
            threading.Thread(target=print_all, name="say", daemon=True).start()
            idle.clear()
        idle.wait(_PRINT_SECONDS)

    idle.set()
    try:
        yield add
    finally:
        idle.wait()


@contextlib.contextmanager
def errors_reported(report: Callable[[LaunchError], None], status: int = FAILED) -> Iterator[None]:
    """Pass a LaunchError or OSError from the block to `report`, and exit with `status`."""
    try:
        yield
    except BrokenPipeError:
        raise  # click ends quietly when a reader such as head has had enough
    except (LaunchError, OSError) as error:
        report(error if isinstance(error, LaunchError) else _from_system(error))
        sys.exit(status)


def _from_system(error: OSError) -> LaunchError:
    where = f" {error.filename}" if error.filename else ""
    if error.errno == errno.ENOSPC and not error.filename:  # a write, or a call that has nothing to do with a disk
        return LaunchError(
            "The disk is full, or a limit of the kernel's is used up.",
            "Free some space. If df shows room, see the sysctls kernel.pty.max and fs.epoll.max_user_watches.",
        )
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return LaunchError(f"The disk is full, so{where or ' a file'} cannot be written.", "Free some space.")
    return LaunchError(f"The system refused{where}: {error.strerror or error}.", "Put that right and start again.")


def print_error(error: LaunchError) -> None:
    say(f"Error: {error.cause}\n{error.fix}")
    if error.log:
        say("The end of its log:\n" + "\n".join(f"  | {line}" for line in error.log.splitlines()))


def show_error(error: LaunchError) -> None:
    """Print the error. With no terminal, as when started from a menu, also show it as a notification."""
    print_error(error)
    if not os.isatty(2):
        notify("hermes-bwrap", printable(str(error)))
