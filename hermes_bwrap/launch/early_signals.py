"""Stop a launch that has no event loop yet."""

import contextlib
import signal
from collections.abc import Iterator

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


class Stopped(BaseException):
    """A stop signal arrived before the supervisor took the signals over."""


class EarlySignals:
    """Handles the stop signals until the supervisor takes over. So early, the app has nothing to save.

    What a handler raises can be lost, as in a finaliser, or cut a teardown short. So it is raised only where the launch
    may block, and the signal is remembered as well.
    """

    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._came = self._interrupts = False
        handlers = {**dict.fromkeys(STOP_SIGNALS, self._on_signal), signal.SIGTSTP: lambda *_: None}
        if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # nohup
            del handlers[signal.SIGHUP]
        for number, handler in handlers.items():
            stack.callback(signal.signal, number, signal.signal(number, handler))

    def _on_signal(self, *_: object) -> None:
        self._came = True
        if self._interrupts:
            self._interrupts = False
            raise Stopped

    def heed(self) -> None:
        """Raise Stopped if a stop signal has arrived."""
        if self._came:
            raise Stopped

    @contextlib.contextmanager
    def interrupting(self) -> Iterator[None]:
        """Let a stop signal raise Stopped anywhere in the block."""
        self._interrupts = True
        try:
            self.heed()
            yield
        finally:
            self._interrupts = False
            self.heed()
