"""Route the user's input to the app, in the order in which it happened."""

import asyncio
import functools
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from Xlib import X

from hermes_bwrap.display.activity import Activity
from hermes_bwrap.display.host.frame import Drag
from hermes_bwrap.display.host.keymap import Keymap
from hermes_bwrap.display.host.server import Server
from hermes_bwrap.display.keys import Keys
from hermes_bwrap.display.outputs import Outputs
from hermes_bwrap.display.wayland.client import Shared
from hermes_bwrap.display.wayland.popups import Popup
from hermes_bwrap.display.wayland.surfaces import Surface
from hermes_bwrap.display.window import Window
from hermes_bwrap.display.windows import Windows

WHEEL = range(4, 8)
BUTTON_SECONDS = 0.1
# xdg_toplevel.resize_edge, where none means a move.
_DRAGS = {
    0: Drag.MOVE,
    1: Drag.TOP,
    2: Drag.BOTTOM,
    4: Drag.LEFT,
    8: Drag.RIGHT,
    5: Drag.TOP_LEFT,
    6: Drag.BOTTOM_LEFT,
    9: Drag.TOP_RIGHT,
    10: Drag.BOTTOM_RIGHT,
}


class Gestures(Protocol):
    """Each gives what must be done before the app may see the event, if anything."""

    def paste_key(self) -> Awaitable[None] | None: ...
    def button(self, button: int) -> Awaitable[None] | None: ...


class Inputs:
    def __init__(
        self,
        server: Server,
        shared: Shared,
        windows: Windows,
        outputs: Outputs,
        activity: Activity,
        gestures: Gestures,
        warn: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.under_pointer: Window | None = None
        self._shared = shared
        self._windows = windows
        self._outputs = outputs
        self._activity = activity
        self._gestures = gestures
        self._focused: Window | None = None
        self._buttons: set[int] = set()
        self._queue: deque[Callable[[], None]] = deque()
        self._waiting: asyncio.Future[Any] | None = None
        self._buttons_under_way = 0
        self._buttons_arrived = asyncio.Event()
        self.keys = Keys(Keymap(server), shared, self._focused_surface, warn)
        server.on(self.keys.keymap.event_type, functools.partial(self._enqueue, self._on_keyboard_change))
        for handler, kinds in {
            self._on_key: (X.KeyPress, X.KeyRelease),
            self._on_button: (X.ButtonPress, X.ButtonRelease),
            self._on_motion: (X.MotionNotify, X.EnterNotify),
            self._on_leave: (X.LeaveNotify,),
            self._on_focus: (X.FocusIn, X.FocusOut),
        }.items():
            for kind in kinds:
                server.on(kind, functools.partial(self._enqueue, handler))

    def _enqueue(self, handler: Callable[[Any], None], event: Any) -> None:
        self._queue.append(functools.partial(handler, event))
        self._drain()

    def _drain(self) -> None:
        while self._queue and not self._waiting:
            self._queue.popleft()()

    def _after(self, first: Awaitable[object] | None, then: Callable[[], None]) -> None:
        """Hold this and all later input until `first` is done."""
        if first is None:
            then()
            return
        self._queue.appendleft(then)
        self._waiting = asyncio.ensure_future(first)
        self._waiting.add_done_callback(self._go_on)

    def _go_on(self, done: asyncio.Future[Any]) -> None:
        if not done.cancelled():
            self._waiting = None
            self._drain()
            done.result()

    def _after_buttons(self, then: Callable[[], None]) -> None:
        """Buttons go through Weston and keys do not, so a key could overtake the click before it."""
        self._after(self._await_buttons() if self._buttons_under_way else None, then)

    async def _await_buttons(self) -> None:
        self._buttons_arrived.clear()
        timer = asyncio.get_running_loop().call_later(BUTTON_SECONDS, self._buttons_arrived.set)
        if self._buttons_under_way:
            await self._buttons_arrived.wait()
        timer.cancel()
        self._buttons_under_way = 0

    def button_delivered(self) -> None:
        self._buttons_under_way = max(self._buttons_under_way - 1, 0)
        if not self._buttons_under_way:
            self._buttons_arrived.set()

    def _on_keyboard_change(self, event: Any) -> None:
        self._after_buttons(lambda: self.keys.on_change(event))

    def _on_key(self, event: Any) -> None:
        """A key waits for a map that is being read, or the app would take it for one of the old layout."""
        loaded = self.keys.map_loaded
        self._after(
            None if loaded.is_set() else loaded.wait(), lambda: self._after_buttons(lambda: self._take_key(event))
        )

    def _take_key(self, event: Any) -> None:
        if not (window := self._windows.at(event.window)):
            return
        self._focus(window)  # without a window manager, keys come with no FocusIn
        gesture = None
        if event.type == X.KeyPress and not event.send_event and not self.keys.is_modifier(event):
            self._activity.note(event.time)
            gesture = self._gestures.paste_key() if self.keys.is_paste(event) else None
        self._after(gesture, lambda: self.keys.key(event))

    def _on_focus(self, event: Any) -> None:
        window = self._windows.at(event.window)
        if not window or event.detail == X.NotifyInferior or event.send_event:
            return
        if event.type == X.FocusIn:
            if event.mode != X.NotifyGrab:
                self._focus(window)
        elif event.mode == X.NotifyGrab:  # a shortcut of the desktop, after which the focus is back
            self.keys.release_all()
        elif window is self._focused:
            self._focus(None)

    def _focus(self, window: Window | None) -> None:
        if window is self._focused:
            return
        self.keys.release_all()
        if self._focused:
            self._focused.set_active(False)
            for popup in reversed(self._shared.every(Popup)):
                if popup.grabbing:
                    popup.dismiss()
        self._focused = window
        if window:
            self._windows.in_use = window
            window.set_active(True)
        self.keys.update()

    def _focused_surface(self) -> Surface | None:
        return self._focused.top.base.surface if self._focused and self._focused.stack else None

    def _on_motion(self, event: Any) -> None:
        if window := self._windows.at(event.window):
            self.under_pointer = window
            self._outputs.move_pointer(window.slot, event.event_x, event.event_y)

    def _on_leave(self, event: Any) -> None:
        # A window manager's click-to-focus grab makes the pointer seem to leave before each click.
        if event.detail != X.NotifyInferior and event.mode != X.NotifyGrab and not self._buttons:
            self._outputs.park_pointer()

    def _on_button(self, event: Any) -> None:
        window = self._windows.at(event.window) if event.type == X.ButtonPress and event.detail not in WHEEL else None
        self._after(self._outputs.in_place(window.slot) if window else None, lambda: self._take_button(event))

    def _take_button(self, event: Any) -> None:
        if not (window := self._windows.at(event.window)):
            return
        self._on_motion(event)
        pressed, gesture = event.type == X.ButtonPress, None
        if not event.send_event and event.detail not in WHEEL:
            self._activity.note(event.time)
            gesture = self._gestures.button(event.detail) if pressed else None
        self._after(gesture, lambda: self._press(window, event.detail, pressed))

    def _press(self, window: Window, button: int, pressed: bool) -> None:
        if button in WHEEL and not pressed:
            return
        if button not in WHEEL:
            if pressed == (button in self._buttons):
                return
            self._buttons ^= {button}
        self._buttons_under_way += 1
        self._outputs.press(window.slot, button, pressed)

    def start_drag(self, window: Window, untrusted_edges: int) -> None:
        """The app asks to be moved or resized by the button that is down on it."""
        if self._buttons and window is self.under_pointer and untrusted_edges in _DRAGS:
            window.frame.start_drag(_DRAGS[untrusted_edges], min(self._buttons))
            self.release_buttons()

    def release_buttons(self) -> None:
        """Their release will not come here. Weston would count them as down for good."""
        for button in sorted(self._buttons):
            if self.under_pointer:
                self._press(self.under_pointer, button, False)

    def windows_changed(self) -> None:
        if self.under_pointer and not self.under_pointer.stack:
            self.release_buttons()
            self.under_pointer = None
        self.keys.update()
