"""Decide from the app's windows when the launch is over."""

import asyncio
import math
import time
from collections.abc import Callable
from typing import Protocol

CLOSE_SECONDS = 2  # from the request to close until SIGTERM
WINDOWLESS_SECONDS = 10  # between a splash screen and the main window, say
RELAUNCH_SECONDS = 30


class Closable(Protocol):
    """A window that can be asked to close."""

    def ask_to_close(self) -> None: ...


class Background(Protocol):
    """What keeps a launch running when its last window is closed or gone."""

    def hide(self) -> None: ...
    def note_input(self, kind: str) -> None: ...
    def window_shown(self) -> None: ...


class WindowLifetime:
    """Calls `over` once the app is closed or stays without a window, unless it is to be hidden then."""

    def __init__(
        self,
        nudge_after: float | None,
        nudge: Callable[[], None],
        over: Callable[[], None],
        will_relaunch: Callable[[], bool] = lambda: False,
    ) -> None:
        self.background: Background | None = None
        self._will_relaunch = will_relaunch
        self.windows: list[Closable] = []
        self.first_shown = asyncio.Event()
        self._nudge_after = self._nudge_setting = nudge_after
        self._is_relaunching = False
        self._nudge = nudge
        self._over = over
        self._loop = asyncio.get_running_loop()
        self._deadline: asyncio.TimerHandle | None = None
        self._due_nudge: asyncio.TimerHandle | None = None
        self._made_at = -math.inf
        self._closing = self._may_ask_first = False
        self._questions: set[Closable] = set()  # windows that came up in answer to a close

    @property
    def is_over_soon(self) -> bool:
        return self._deadline is not None and (self._closing or not self.background)

    @property
    def has_shown_a_window(self) -> bool:
        return self.first_shown.is_set()

    def hide_with(self, background: Background | None) -> None:
        self.background = background

    def shown_again(self) -> None:
        """Nudge an app that has hidden its own window: it shows it for a second instance."""
        if not self.windows and self.first_shown.is_set():
            self._nudge()
            self._end_in(RELAUNCH_SECONDS)

    def ask_all_to_close(self) -> bool:
        """Ask each window to close, the newest first. Return whether there was any."""
        for window in reversed(self.windows):
            window.ask_to_close()
        return bool(self.windows)

    async def first_window(self) -> None:
        await self.first_shown.wait()

    def window_made(self) -> None:
        self._made_at = time.monotonic()
        if self._nudge_after is not None:
            self._due_nudge = self._loop.call_later(self._nudge_after, self._nudge_if_hidden)
            self._nudge_after = None

    def nudge_without_delay(self) -> None:
        """Nudge now that the agent is ready. Before that the app would only draw a spinner, and slow the agent."""
        self._nudge_after, self._nudge_setting = self._nudge_after and 0, self._nudge_setting and 0
        if self._due_nudge:
            self._due_nudge.cancel()
            self._nudge_if_hidden()

    def _nudge_if_hidden(self) -> None:
        self._due_nudge = None
        if not self.first_shown.is_set() or self._is_relaunching:
            self._nudge()

    def app_relaunched(self) -> None:
        """Give the new process time to show a window. That does not undo a close, and is not given twice in a row."""
        self._nudge_after = self._nudge_setting
        if self._closing:
            self._end_in(0)
        elif not self._is_relaunching:
            self._is_relaunching = True
            self._end_in(RELAUNCH_SECONDS)

    def window_shown(self, window: Closable) -> None:
        self.windows.append(window)
        self.first_shown.set()
        self._made_at = -math.inf
        self._is_relaunching = False
        if self.background:
            self.background.window_shown()
        if self._closing and not self._may_ask_first:
            return
        if self._closing:
            self._questions.add(window)  # "Save changes?" must not be cut off while the user reads it
        self._closing = False
        self._end_in(None)

    def window_gone(self, window: Closable, after_input: bool) -> None:
        self.windows.remove(window)
        self._questions.discard(window)
        if not self.windows and not self._closing and not self._is_relaunching:
            another_is_coming = time.monotonic() - self._made_at < WINDOWLESS_SECONDS
            self._end_in(CLOSE_SECONDS if after_input and not another_is_coming else WINDOWLESS_SECONDS)

    def close_clicked(self, window: Closable) -> None:
        others = set(self.windows) - {window}
        if self.background and not others:
            self.background.hide()
            return
        if self.background:
            self.background.note_input("click")  # the app may quit with this window
        window.ask_to_close()
        insists = window not in self._questions and others <= self._questions
        if not self._closing and (insists or not others):
            self._closing, self._may_ask_first = True, not self._questions
            self._end_in(CLOSE_SECONDS)

    def _end_in(self, seconds: float | None) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = None if seconds is None else self._loop.call_later(seconds, self._on_deadline)

    def _on_deadline(self) -> None:
        if not (self._closing or self._is_relaunching) and self._will_relaunch():  # and is slow to quit
            self.app_relaunched()
        elif self.background and not self._closing:
            self._deadline, self._is_relaunching = None, False
            self.background.hide()
        else:
            self._over()
