"""Decide how a launch ends, and stop its processes in the order that lets the app save."""

import asyncio
import contextlib
import signal
import time
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, Protocol

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import diagnosis
from hermes_bwrap.launch.early_signals import STOP_SIGNALS
from hermes_bwrap.launch.process import SandboxProcess
from hermes_bwrap.launch.window_lifetime import CLOSE_SECONDS, WindowLifetime
from hermes_bwrap.sandbox.guest.relaunch import HELPER

# With CLOSE_SECONDS these add up to less than the promised five.
APP_TERM_SECONDS = 1.5
AGENT_TERM_SECONDS = 0.8


class Stoppable(Protocol):
    """An agent's sandbox or container, as the supervisor stops it."""

    def terminate(self) -> None: ...
    async def wait(self, seconds: float) -> bool: ...


class LaunchSupervisor:
    """Waits for a reason to end the launch, such as a signal, an exit or an error, and then stops app and agent."""

    def __init__(
        self, nudge_after: float | None, say: Callable[[str], None], app: SandboxProcess | None = None
    ) -> None:
        self.app = app
        self.agent: Stoppable | None = None
        self.lifetime = WindowLifetime(nudge_after, self._nudge, lambda: self.end(ask=False), self._will_relaunch)
        self._say = say
        self._ending = asyncio.Event()
        self._error: BaseException | None = None
        self._ask = True
        self._display_errors: tuple[type[Exception], ...] = ()
        self._tasks: list[asyncio.Task[None]] = []
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(self._on_exception)
        for number in STOP_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # nohup
                loop.add_signal_handler(number, self.end)
        # Suspended, the launcher could not notice a mask's loss, while the sandboxes would run on.
        loop.add_signal_handler(signal.SIGTSTP, say, "A launch cannot be suspended. Ctrl+C closes it.")

    @property
    def is_ending(self) -> bool:
        return self._ending.is_set() or self.lifetime.is_over_soon

    def end(self, error: BaseException | None = None, *, ask: bool = True) -> None:
        """End the launch; the first reason counts. `ask` is false if the app was asked to close, or cannot be."""
        if not self._ending.is_set():
            self._error, self._ask = error, ask
            self._ending.set()

    def add_agent(self, agent: Stoppable) -> None:
        """Have the agent stopped after the app."""
        self.agent = agent

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run the work until the launch ends. If it raises, that ends the launch."""
        self._tasks.append(task := asyncio.ensure_future(work))
        task.add_done_callback(lambda task: task.cancelled() or task.result())
        return task

    def process_ended(self, process: SandboxProcess) -> None:
        status = process.sandbox.status or 0
        if process is not self.app or status:
            self.end(
                diagnosis.died(process.name, status, process.log.path, process.log.tail()), ask=process is self.agent
            )
        elif not self.lifetime.has_shown_a_window and not self._ending.is_set():
            self._say(f"The app ended without showing a window. Its output is in {process.log.path}.")
        self.end()

    def count_as_display_lost(self, kind: type[Exception]) -> None:
        """Take an exception of this type, in any callback, to mean that the X server has gone."""
        self._display_errors += (kind,)

    def display_lost(self) -> None:
        self.end(LaunchError("The X server went away.", "Start again once the desktop is back."), ask=False)

    async def run(self) -> None:
        """Wait until the launch is to end, stop the app and then the agent, and raise any error that ended it."""
        await self._ending.wait()
        for task in self._tasks:
            task.cancel()
        if self.app:
            await self._stop_app(self.app)
        if self.agent:
            self.agent.terminate()
            await self.agent.wait(AGENT_TERM_SECONDS)
        if self._error:
            raise self._error

    async def _stop_app(self, app: SandboxProcess) -> None:
        deadline = time.monotonic() + APP_TERM_SECONDS
        app.sandbox.keep_running(False)
        if self._ask and self.lifetime.ask_all_to_close():
            await app.wait(CLOSE_SECONDS)
        if self._ask or self._error:
            deadline += CLOSE_SECONDS
        app.sandbox.terminate()
        if not await app.wait(deadline - time.monotonic()):
            self._say("The app did not close when asked, so it was ended by force.")
            app.sandbox.kill()

    def app_started_again(self, by_itself: bool) -> None:
        if self.lifetime.background and not by_itself:
            self.lifetime.background.hide()
        self.lifetime.app_relaunched()

    def _will_relaunch(self) -> bool:
        for line in Path(f"/proc/{self.app.sandbox.pid}/root/proc").glob("[0-9]*/cmdline") if self.app else ():
            with contextlib.suppress(OSError), line.open("rb") as untrusted_words:
                if HELPER in untrusted_words.read(4096):
                    return True
        return False

    def _nudge(self) -> None:
        if self.app:
            self.app.sandbox.nudge()

    def _on_exception(self, _loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        """End the launch on any error in a callback, since a gate that has failed protects nothing."""
        error = context.get("exception")
        if isinstance(error, self._display_errors):
            self.display_lost()
        elif error:
            self.end(error, ask=False)
