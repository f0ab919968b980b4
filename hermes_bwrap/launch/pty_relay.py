"""Relay a sandbox's own pseudo-terminal to the user's terminal. What a sandbox does to its terminal ends with it."""

import contextlib
import os
import select
import signal
import termios
import threading
import tty
from collections.abc import Iterator

END_OF_FILE = b"\x04"
DRAIN_SECONDS = 1
REPEAT_END_SECONDS = 0.2


@contextlib.contextmanager
def own_terminal() -> Iterator[int]:
    """Open a pseudo-terminal, relay it during the block, and yield the descriptor to hand to the sandbox."""
    outer, inner = os.openpty()
    done = threading.Event()
    showing = threading.Thread(target=_show, args=(outer,), daemon=True)
    with contextlib.ExitStack() as stack:
        if os.isatty(0):
            settings = termios.tcgetattr(0)
            termios.tcsetattr(inner, termios.TCSANOW, settings)
            # The flush drops the terminal's answers to the sandbox's queries, which the user's shell would run.
            stack.callback(termios.tcsetattr, 0, termios.TCSAFLUSH, settings)
            tty.setraw(0, termios.TCSADRAIN)
            termios.tcsetwinsize(outer, termios.tcgetwinsize(0))
            signal.signal(signal.SIGWINCH, lambda *_: termios.tcsetwinsize(outer, termios.tcgetwinsize(0)))
        showing.start()
        threading.Thread(target=_type, args=(outer, done), daemon=True).start()
        try:
            yield inner
        finally:
            done.set()
            os.close(inner)
            showing.join(DRAIN_SECONDS)  # a background job may keep the terminal open


def _show(outer: int) -> None:
    with contextlib.suppress(OSError):
        while data := os.read(outer, 1 << 16):
            try:
                _write_all(1, data)
            except OSError:
                os.kill(os.getpid(), signal.SIGHUP)  # nobody is watching any more
                while os.read(outer, 1 << 16):
                    pass


def _type(outer: int, done: threading.Event) -> None:
    with contextlib.suppress(OSError):
        while select.select([0], [], []) and not done.is_set() and (data := os.read(0, 4096)):
            _write_all(outer, data)
        while not done.wait(REPEAT_END_SECONDS):  # on a terminal, an end of file reaches only one reader
            _write_all(outer, END_OF_FILE)


def _write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]
