"""Route the user's input to the app, in the order in which it happened."""

import asyncio
import functools
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol

from hermes_bwrap.display.app_window import AppWindow
from hermes_bwrap.display.host.interface import (
    WHEEL,
    ButtonEvent,
    Desktop,
    Drag,
    Focus,
    FocusEvent,
    InputEvent,
    KeyboardEvent,
    KeyEvent,
    LeaveEvent,
    MotionEvent,
    ScrollEvent,
)
from hermes_bwrap.display.key_forwarder import KeyForwarder
from hermes_bwrap.display.recent_input import RecentInput
from hermes_bwrap.display.text_entry import InputMethod, TextEntry
from hermes_bwrap.display.wayland_gate.client import Shared
from hermes_bwrap.display.wayland_gate.popups import Popup
from hermes_bwrap.display.wayland_gate.seat import Pointer
from hermes_bwrap.display.wayland_gate.surfaces import Surface
from hermes_bwrap.display.weston_outputs import WestonOutputs
from hermes_bwrap.display.window_list import WindowList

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
    """Handles paste gestures. Each method returns what must be awaited before the app sees the event, or None."""

    def paste_key(self) -> Awaitable[None] | None: ...
    def button(self, button: int) -> Awaitable[None] | None: ...


class InputRouter:
    """Queues the desktop's input events, and sends keys straight to the app and pointer events through Weston."""

    def __init__(
        self,
        desktop: Desktop,
        shared: Shared,
        windows: WindowList,
        outputs: WestonOutputs,
        recent_input: RecentInput,
        gestures: Gestures,
        warn: Callable[[str], None] = lambda message: None,
        input_listeners: Sequence[Callable[[str], None]] = (),
        input_method: Callable[[TextEntry], InputMethod | None] = lambda entry: None,
    ) -> None:
        self._input_listeners = input_listeners
        self.under_pointer: AppWindow | None = None
        self._shared = shared
        self._windows = windows
        self._outputs = outputs
        self._recent_input = recent_input
        self._gestures = gestures
        self._focused: AppWindow | None = None
        self._buttons: set[int] = set()
        self._queue: deque[Callable[[], None]] = deque()
        self._waiting: asyncio.Future[Any] | None = None
        self._buttons_under_way = 0
        self._buttons_arrived = asyncio.Event()
        self.keys = KeyForwarder(desktop.keymap, shared, self._focused_surface, warn)
        self.text = TextEntry(self.keys, shared, self._focused_window, input_method, warn)
        desktop.on_input(self._enqueue)
        desktop.on_frame_event(lambda _: self.text.update())

    def _enqueue(self, event: InputEvent) -> None:
        self._queue.append(functools.partial(self._route, event))
        self._drain()

    def _route(self, event: InputEvent) -> None:
        match event:
            case MotionEvent():
                self._on_motion(event)
            case ButtonEvent():
                self._on_button(event)
            case ScrollEvent():
                for pointer in self._shared.every(Pointer):
                    pointer.scroll(event.time, event.across, event.down)
            case KeyEvent():
                self._on_key(event)
            case KeyboardEvent():
                self._after_buttons(functools.partial(self.keys.on_keyboard_event, event))
            case FocusEvent():
                self._on_focus(event)
            case LeaveEvent() if not self._buttons:
                self._outputs.park_pointer()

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
        """Call `then` once earlier buttons have arrived. They go through Weston, so a key could overtake a click."""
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

    def _on_key(self, event: KeyEvent) -> None:
        """Handle a key once the map is loaded, or the app would take it for one of the old layout."""
        loaded = self.keys.map_loaded
        self._after(
            None if loaded.is_set() else loaded.wait(), lambda: self._after_buttons(lambda: self._take_key(event))
        )

    def _take_key(self, event: KeyEvent) -> None:
        if not (window := self._windows.by_frame(event.frame)):
            return
        self._focus(window)  # without a window manager, keys come with no FocusIn
        gesture = None
        if event.is_press and not event.is_synthetic and not self.keys.is_modifier_key(event):
            self._recent_input.note(event.time)
            self._recent_input.note_press()
            gesture = self._gestures.paste_key() if self.keys.is_paste_key(event) else None
            for listener in self._input_listeners:
                listener("Enter" if self.keys.is_enter_key(event) else "key")
        self._after(gesture, lambda: self._after(self.text.type(event), lambda: None))

    def _on_focus(self, event: FocusEvent) -> None:
        if not (window := self._windows.by_frame(event.frame)):
            return
        if event.focus is Focus.GAINED:
            self._focus(window)
        elif event.focus is Focus.GRABBED:
            self.keys.release_all()
        elif window is self._focused:
            self._focus(None)

    def _focus(self, window: AppWindow | None) -> None:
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
            self._windows.note_focus(window)
            window.set_active(True)
        self.keys.update()
        self.text.update()

    def _focused_window(self) -> AppWindow | None:
        return self._focused if self._focused and self._focused.stack else None

    def _focused_surface(self) -> Surface | None:
        return window.top.base.surface if (window := self._focused_window()) else None

    def _on_motion(self, event: MotionEvent | ButtonEvent) -> None:
        if window := self._windows.by_frame(event.frame):
            self.under_pointer = window
            window.pan_to(event.x, event.y)
            self._outputs.move_pointer(window.slot, event.x, event.y)

    def _on_button(self, event: ButtonEvent) -> None:
        window = self._windows.by_frame(event.frame) if event.is_press and event.button not in WHEEL else None
        self._after(self._outputs.in_place(window.slot) if window else None, lambda: self._take_button(event))

    def _take_button(self, event: ButtonEvent) -> None:
        if not (window := self._windows.by_frame(event.frame)):
            return
        self._on_motion(event)
        pressed, gesture = event.is_press, None
        if not event.is_synthetic and event.button not in WHEEL:
            self._recent_input.note(event.time)
            if pressed:
                self._recent_input.note_press()
                self.text.click()
                for listener in self._input_listeners:
                    listener("click")
                gesture = self._gestures.button(event.button)
        self._after(gesture, lambda: self._press(window, event.button, pressed))

    def _press(self, window: AppWindow, button: int, pressed: bool) -> None:
        if button in WHEEL and not pressed:
            return
        if button not in WHEEL:
            if pressed == (button in self._buttons):
                return
            self._buttons ^= {button}
        self._buttons_under_way += 1
        self._outputs.press(window.slot, button, pressed)

    def start_drag(self, window: AppWindow, untrusted_edges: int) -> None:
        """Start the move or resize that the app asks for, if a button is down on its window."""
        if self._buttons and window is self.under_pointer and untrusted_edges in _DRAGS:
            window.frame.start_drag(_DRAGS[untrusted_edges], min(self._buttons))
            self.release_buttons()

    def release_buttons(self) -> None:
        """Release the buttons that are down. Their real release will not come, and Weston would hold them for good."""
        for button in sorted(self._buttons):
            if self.under_pointer:
                self._press(self.under_pointer, button, False)

    def release_all(self) -> None:
        self.release_buttons()
        self._focus(None)
        if self.under_pointer:
            self._outputs.park_pointer()

    def windows_changed(self) -> None:
        if self.under_pointer and not self.under_pointer.stack:
            self.release_buttons()
            self.under_pointer = None
        self.keys.update()
        self.text.update()
