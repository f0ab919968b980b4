"""Keep one host window and the app's window in it in step with each other."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractContextManager

from hermes_bwrap.display import panning, pictures, titles, weston
from hermes_bwrap.display.geometry import NO_SIZE, Rectangle, Size
from hermes_bwrap.display.host.interface import FULLSCREEN, MAXIMIZED, Desktop
from hermes_bwrap.display.wayland_gate.output import FractionalScale
from hermes_bwrap.display.wayland_gate.toplevels import State, Toplevel
from hermes_bwrap.display.weston_outputs import WestonOutputs
from hermes_bwrap.records import Record

DESCRIBE_SECONDS = 0.05  # the window manager redraws for each change of a title
ONE_PIXEL = Size(1, 1)
MOST_OF_MONITOR = 0.85  # for a minimum size: the rest is for the desktop's panels and the title bar
_STATES = {MAXIMIZED: State.MAXIMIZED, FULLSCREEN: State.FULLSCREEN}

Meter = Callable[[], AbstractContextManager[None]]  # counts work against the app's share of the launcher's time


class Identity(Record):
    """The profile's name, the background colour and the scale, which all of an app's host windows share."""

    name: str
    background: int
    scale: float = 1.0

    @property
    def window_class(self) -> str:
        return f"hermes-bwrap-{self.name}"


class AppWindow:
    """A frame on the host, the slot of the Weston output in it, and the app's top-level windows on that output."""

    def __init__(
        self,
        desktop: Desktop,
        outputs: WestonOutputs,
        slot: int,
        identity: Identity,
        meter: Meter,
        size: Size = NO_SIZE,
    ) -> None:
        self.slot = slot
        self.frame = desktop.new_frame(identity.window_class, identity.background)
        self.stack: list[Toplevel] = []  # more than one only when the slots have run out
        self.size, self.normal_size = size, NO_SIZE
        self.states: set[State] = set()
        self._panned = NO_SIZE
        self._hidden_at: Rectangle | None = None
        self._desktop = desktop
        self._outputs = outputs
        self._meter = meter
        self._name, self._scale = identity.name, identity.scale
        self._description: dict[str, object] = {}
        self._describing: asyncio.TimerHandle | None = None
        outputs.mount(slot, self.frame)

    @property
    def top(self) -> Toplevel:
        return next((toplevel for toplevel in reversed(self.stack) if toplevel.extent), self.stack[-1])

    def add(self, toplevel: Toplevel) -> None:
        self.stack.append(toplevel)
        toplevel.place(weston.app_id(self.slot))
        self.configure_one(toplevel)

    def remove(self, toplevel: Toplevel) -> None:
        self.stack.remove(toplevel)
        if not self.stack:
            if self._describing:
                self._describing.cancel()
            self._outputs.unmount(self.slot)
            self.frame.destroy()
        elif self.top.extent:
            # Weston places the window that is uncovered only when its output changes size.
            self._outputs.fit(self.slot, weston.SMALLEST, self.top.geometry)
            self.fit()
            self.describe_soon()

    def show(self, over: Rectangle, input_time: int | None) -> None:
        self.describe()
        self.size = self.normal_size = self._bounded(self.top.geometry.size)
        x, y = (max(over[n] + (over[n + 2] - self.size[n]) // 2, 0) for n in (0, 1))
        self.frame.show(Rectangle(x, y, *self.size), input_time)
        self.configure()

    def hide(self) -> None:
        if self.frame.shown:
            self._hidden_at = self.frame.hide()

    def show_again(self, input_time: int | None) -> bool:
        """Undo `hide`, and return False if the window has never been shown. A window manager forgets the states."""
        if self._hidden_at:
            self.frame.set_state(MAXIMIZED, State.MAXIMIZED in self.states)
            self.frame.show(Rectangle(*self._hidden_at[:2], *self.normal_size), input_time)
        return self._hidden_at is not None

    def fit(self) -> None:
        if self.top.extent:
            self._outputs.fit(self.slot, self.top.extent, self.in_view())

    def in_view(self) -> Rectangle:
        """Return the app's window, less what has been panned out of the frame."""
        x, y, width, height = self.top.geometry
        left, top = self._panned.within(NO_SIZE, self._overflow())
        return Rectangle(x + left, y + top, width - left, height - top)

    def _overflow(self) -> Size:
        """Return by how much the app's minimum size exceeds the frame, as in a tile. Chromium never goes below it."""
        least = self._app_least().within(NO_SIZE, self.top.geometry.size)
        return Size(*(max(least[n] - self.size[n], 0) for n in (0, 1)))

    def pan_to(self, x: int, y: int) -> None:
        """Bring what does not fit the frame into view, as the pointer nears the edge that hides it."""
        overflow = self._overflow()
        panned = Size(*map(panning.offset, self._panned, overflow, self.size, (x, y)))
        if panned != self._panned:
            self._panned = panned
            self.fit()

    def follow_app(self) -> None:
        """Resize the frame to the app's window, unless it is maximised or full screen."""
        if not self.states & {State.MAXIMIZED, State.FULLSCREEN}:
            self.describe()  # a window of fixed size moves its limits first
            self.frame.resize(self._bounded(self.top.geometry.size))

    def follow_host(self, size: Size | None = None) -> None:
        """Pass the frame's size and states on to the app."""
        states = {_STATES[state] for state in self.frame.states()}
        if not states and size:
            self.normal_size = size
        self._change(size or self.size, states | self.states & {State.ACTIVATED})

    def set_active(self, active: bool) -> None:
        self._change(self.size, self.states - {State.ACTIVATED} | ({State.ACTIVATED} if active else set()))

    def _change(self, size: Size, states: set[State]) -> None:
        if (size, states) != (self.size, self.states):
            self.size, self.states = size, states
            if self._panned != NO_SIZE:
                self.fit()
            self.configure()

    def configure(self) -> None:
        for toplevel in self.stack:
            self.configure_one(toplevel)

    def configure_one(self, toplevel: Toplevel) -> None:
        toplevel.configure(self.size, sorted(self.states))

    def describe_soon(self) -> None:
        self._describing = self._describing or asyncio.get_running_loop().call_later(DESCRIBE_SECONDS, self._describe)

    def _describe(self) -> None:
        self._describing = None
        with self._meter():
            self.describe()

    def describe(self) -> None:
        """Copy the app's title, size limits and icon to the frame, where they have changed."""
        top = self.top
        if self._is_new("title", top.untrusted_title):
            self.frame.set_title(titles.marked(top.untrusted_title, self._name))
        if self._is_new("limits", (top.least, top.most_size)):
            self.frame.set_limits(*self._limits())
        if self._is_new("icon", top.untrusted_icon):
            icon = pictures.read_picture(top.untrusted_icon) if top.untrusted_icon else None
            self.frame.set_icon(pictures.with_straight_alpha(icon) if icon else pictures.padlock(self._name))

    def app_scale(self) -> float:
        """Return the factor that turns the app's size limits and the place of its caret into pixels.

        Chromium leaves the scale out of both, though it keeps to the scaled limits. GTK 3, which draws its dialogs,
        has no fractional scale and sends pixels.
        """
        return self._scale if self.top.client.every(FractionalScale) else 1

    def _app_least(self) -> Size:
        return self.top.least.times(self.app_scale())

    def _frame_least(self) -> Size:
        return self._app_least().within(ONE_PIXEL, self._desktop.main_monitor().size.times(MOST_OF_MONITOR))

    def _limits(self) -> tuple[Size, Size]:
        """Return the frame's least and most size."""
        least, asked = self._frame_least(), self.top.most_size.times(self.app_scale())
        most = Size(*(side if side > 0 else weston.LARGEST.width for side in asked))
        return least, most.within(least, weston.LARGEST)

    def _is_new(self, aspect: str, value: object) -> bool:
        new = aspect not in self._description or self._description[aspect] != value
        self._description[aspect] = value
        return new

    def _bounded(self, untrusted_size: Size) -> Size:
        """Limit a size to the screen's. A larger window could push its title bar, with the mark, out of sight."""
        most, needed, allowed = self._desktop.whole_screen().size, self._app_least(), self._frame_least()
        return untrusted_size.within(
            ONE_PIXEL, Size(*(allowed[n] if needed[n] > allowed[n] else most[n] for n in (0, 1)))
        )
