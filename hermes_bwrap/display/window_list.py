"""Manage all of the app's windows: which slot each gets, and which of its requests are granted."""

import contextlib
from collections.abc import Iterator
from typing import Protocol

from hermes_bwrap.display import weston
from hermes_bwrap.display.app_window import AppWindow, Identity, Meter
from hermes_bwrap.display.geometry import NO_SIZE, Size
from hermes_bwrap.display.host.interface import (
    ATTENTION,
    FROM_USER,
    FULLSCREEN,
    MAXIMIZED,
    Desktop,
    FrameChange,
    FrameEvent,
    QuestionWindow,
)
from hermes_bwrap.display.recent_input import RecentInput
from hermes_bwrap.display.wayland_gate import toplevels
from hermes_bwrap.display.wayland_gate.toplevels import Toplevel, Wish
from hermes_bwrap.display.weston_outputs import WestonOutputs


class Closable(Protocol):
    """A window that can be asked to close."""

    def ask_to_close(self) -> None: ...


class WindowListener(Protocol):
    """Is told when windows are made, shown and closed, and decides when the launch ends."""

    def window_made(self) -> None: ...
    def window_shown(self, window: Closable) -> None: ...
    def window_gone(self, window: Closable, after_input: bool) -> None: ...
    def close_clicked(self, window: Toplevel) -> None: ...


class WindowList:
    """Maps the app's top-level windows to host windows, and handles the notices and frame events about them."""

    def __init__(
        self,
        desktop: Desktop,
        outputs: WestonOutputs,
        recent_input: RecentInput,
        identity: Identity,
        listener: WindowListener,
        meter: Meter,
        main_size: Size | None = None,
        startup_id: str = "",
    ) -> None:
        self.main_size = main_size  # given to the first resizable window, and from then on taken from it
        self.in_use: AppWindow | None = None
        self.is_hidden = False
        self.startup_id = startup_id  # tells the desktop which click the first window answers
        self._desktop = desktop
        self._outputs = outputs
        self._recent_input = recent_input
        self._identity = identity
        self._listener = listener
        self._meter = meter
        self._by_frame: dict[int, AppWindow] = {}
        self._by_toplevel: dict[Toplevel, AppWindow] = {}
        self._shown: set[Toplevel] = set()
        self._early_wishes: dict[Toplevel, dict[Wish, None]] = {}
        self._main: AppWindow | None = None
        self._any_shown = False
        self._questions: list[QuestionWindow] = []
        desktop.on_frame_event(self._on_frame_event)

    def by_frame(self, frame_id: int) -> AppWindow | None:
        """Return the window of a frame. Events for a hidden one are late, or a program has sent them."""
        return None if self.is_hidden else self._by_frame.get(frame_id)

    def of(self, toplevel: Toplevel | None) -> AppWindow | None:
        return self._by_toplevel.get(toplevel) if toplevel else None

    def newest(self) -> AppWindow | None:
        return next((window for window in reversed(self._by_frame.values()) if window.frame.shown), None)

    def note_focus(self, window: AppWindow) -> None:
        self.in_use = window
        for question in self._questions:
            question.stay_above(window.frame)

    @contextlib.contextmanager
    def below(self, window_id: int, follows_input: bool = False) -> Iterator[None]:
        """Keep the app's windows below a question's for the time of the block."""
        self._questions.append(question := self._desktop.question_window(window_id))
        try:
            # Only if the app is in use: a window goes wherever its parent is, also to another workspace.
            if self.in_use and (follows_input or toplevels.State.ACTIVATED in self.in_use.states):
                question.stay_above(self.in_use.frame)
            question.bring_forward()
            yield
        finally:
            self._questions.remove(question)

    def set_hidden(self, is_hidden: bool, click_time: int = 0) -> None:
        """Hide every window, also those to come, or show them all."""
        self.is_hidden = is_hidden
        if not is_hidden and not self._shown:  # the next window answers the user's click, as the first one did
            self._any_shown, self.startup_id = False, ""
        for window in self._by_frame.values():
            if is_hidden:
                window.hide()
            elif not self._shown.isdisjoint(window.stack):
                if not window.show_again(click_time or None):
                    self._show(window)
                window.frame.activate(click_time, FROM_USER)

    def bring_forward(self, click_time: int) -> None:
        """Activate the window in use, or else the newest, because the user has clicked the menu entry again."""
        if window := self.in_use or self.newest():
            window.frame.activate(click_time, FROM_USER)

    def handle(self, notice: toplevels.WindowNotice) -> None:
        toplevel, window = notice.window, self.of(notice.window)
        match notice:
            case toplevels.WindowClosed():
                self._close(toplevel)
            case _ if not toplevel.alive:
                pass
            case toplevels.WindowOpened():
                self._open(toplevel)
            case toplevels.WindowWish() if window:
                self._grant(window, toplevel, notice.wish)
            case toplevels.WindowWish():
                wishes = self._early_wishes.setdefault(toplevel, {})
                wishes[notice.wish] = wishes.pop(notice.wish, None)  # the latest goes last
            case toplevels.WindowDrawn() if window:
                self._drawn(window, toplevel, notice.by_itself)
            case toplevels.WindowDescribed() if window:
                window.describe_soon()

    def _open(self, toplevel: Toplevel) -> None:
        free = sorted(set(range(weston.SLOTS)) - {window.slot for window in self._by_frame.values()})
        if free:
            is_main = self._main is None and (toplevel.least != toplevel.most_size or toplevel.least == NO_SIZE)
            size = (
                (self.main_size or NO_SIZE).within(NO_SIZE, self._desktop.whole_screen().size) if is_main else NO_SIZE
            )
            window = AppWindow(self._desktop, self._outputs, free[0], self._identity, self._meter, size)
            self._by_frame[window.frame.id] = window
            if is_main:
                self._main = window
        else:
            window = self.in_use or next(reversed(self._by_frame.values()))
        self._by_toplevel[toplevel] = window
        window.add(toplevel)
        for wish in self._early_wishes.pop(toplevel, ()):
            self._grant(window, toplevel, wish)

    def _drawn(self, window: AppWindow, toplevel: Toplevel, by_itself: bool) -> None:
        window.fit()
        if not toplevel.extent:
            return
        if toplevel in self._shown:
            if by_itself and toplevel is window.top:
                window.follow_app()
            return
        if window.frame.shown:
            window.describe_soon()
        elif not self.is_hidden:
            self._show(window)
        self._shown.add(toplevel)
        self._listener.window_shown(toplevel)

    def _show(self, window: AppWindow) -> None:
        parent = self.of(window.top.parent)
        # GTK shows an Electron app's file dialog on a connection of its own, and names no parent.
        if not parent and self.in_use and self.in_use.top.client is not window.top.client:
            parent = self.in_use
        if parent and parent.frame.shown:
            window.frame.set_parent(parent.frame)
        over = parent.frame.place() if parent and parent.frame.shown else self._desktop.main_monitor()
        if not self._may_intrude():  # it may have been granted long ago, to a window that was then held back
            window.frame.set_state(FULLSCREEN, False)
        if self.startup_id and not self._any_shown:
            window.frame.set_startup_id(self.startup_id)
        input_time = self._recent_input.recent_time() if self._any_shown else None
        window.show(over, 0 if self._questions else input_time)
        self._any_shown = True

    def _close(self, toplevel: Toplevel) -> None:
        self._early_wishes.pop(toplevel, None)
        if window := self._by_toplevel.pop(toplevel, None):
            window.remove(toplevel)
            if not window.stack:
                del self._by_frame[window.frame.id]
                self.in_use = None if self.in_use is window else self.in_use
        if toplevel in self._shown:
            self._shown.remove(toplevel)
            self._listener.window_gone(toplevel, self._recent_input.is_recent())

    def _may_intrude(self) -> bool:
        """Return whether a window may take the focus or the whole screen: at the start, or after recent input."""
        is_held_back = self._questions or self.is_hidden
        return not is_held_back and (self._recent_input.is_recent() or not self._any_shown)

    def _grant(self, window: AppWindow, toplevel: Toplevel, wish: Wish) -> None:
        may_intrude = self._may_intrude()
        match wish:
            case Wish.MAXIMIZE | Wish.UNMAXIMIZE:
                window.frame.set_state(MAXIMIZED, wish is Wish.MAXIMIZE)
            case Wish.FULLSCREEN if not may_intrude:
                window.configure_one(toplevel)  # tells the app that nothing has changed
            case Wish.FULLSCREEN | Wish.UNFULLSCREEN:
                window.frame.set_state(FULLSCREEN, wish is Wish.FULLSCREEN)
            case Wish.MINIMIZE if window.frame.shown and not self._questions:  # which would go with it
                window.frame.minimize()
            case Wish.ACTIVATE if window.frame.shown and may_intrude:
                window.frame.activate(self._recent_input.recent_time())
            case Wish.ACTIVATE if window.frame.shown and toplevels.State.ACTIVATED not in window.states:
                window.frame.set_state(ATTENTION, True)

    def _on_frame_event(self, event: FrameEvent) -> None:
        if not (window := self.by_frame(event.frame)):
            return
        match event.change:
            case FrameChange.RESIZED if window.frame.shown:
                window.follow_host(event.size)
                if window is self._main:
                    self.main_size = window.normal_size
            case FrameChange.STATE if window.frame.shown:
                window.follow_host()
            case FrameChange.MAPPED:
                window.configure()  # Chromium counts itself minimised until it is configured again
            case FrameChange.CLOSE_CLICKED:
                self._recent_input.note_press()  # the app may answer with a dialog
                self._listener.close_clicked(window.top)
