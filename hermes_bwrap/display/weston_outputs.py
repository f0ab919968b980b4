"""Weston's outputs: each is an X window, kept inside a frame and exactly as large as the app's surface.

kiosk-shell centres a surface on its output. With both of one size it lies at the corner, whatever size the host's
window has, and moving the output within the frame crops the surface's shadow.
"""

import asyncio
import contextlib
from collections.abc import Awaitable

from hermes_bwrap.display import weston
from hermes_bwrap.display.geometry import Rectangle, Size, clamp
from hermes_bwrap.display.host.interface import Desktop, Window
from hermes_bwrap.display.wayland_gate.gate import WaylandGate
from hermes_bwrap.display.x11_gate.gate import XGate
from hermes_bwrap.display.x11_gate.request_filter import Event

RESIZE_SECONDS = 2


class WestonOutputs:
    """Moves and resizes the output of each slot, and sends Weston the pointer's events on it."""

    def __init__(self, desktop: Desktop, hidden_parent: Window, x_gate: XGate, wayland_gate: WaylandGate) -> None:
        self._desktop = desktop
        self._hidden_parent = hidden_parent  # a hidden window that holds the outputs which are not in use
        self._filter = x_gate.filter
        self._wayland_gate = wayland_gate
        self._places = [Rectangle(0, 0, *weston.SMALLEST)] * weston.SLOTS
        self._attachments_due = weston.OUTPUTS
        self._timer: asyncio.TimerHandle | None = None
        self._pointer_slot: int | None = None
        self._progressed = asyncio.Event()
        self._changed_by = [0] * weston.SLOTS  # the attachment that last resized or moved each one
        x_gate.on_progress(self._check_resizes)

    def mount(self, slot: int, frame: Window) -> None:
        self._desktop.reparent_output(self._filter.windows[2 * slot], frame, *self._places[slot][:2])

    def unmount(self, slot: int) -> None:
        self.mount(slot, self._hidden_parent)

    def fit(self, slot: int, extent: Size, geometry: Rectangle) -> None:
        """Show `geometry` of a surface of size `extent` at the frame's corner."""
        size = extent.within(weston.SMALLEST, weston.LARGEST)
        x, y = (-clamp(geometry[n] + int((size[n] - extent[n]) / 2), 0, size[n] - 1) for n in (0, 1))
        before, self._places[slot] = self._places[slot], Rectangle(x, y, *size)
        if before != self._places[slot]:
            self._desktop.place_output(self._filter.windows[2 * slot], self._places[slot])
        if before.size != size:
            self._await_resize()
            for changed in range(slot, weston.SLOTS if before.width != size.width else slot + 1):
                self._changed_by[changed] = self._attachments_due

    def _await_resize(self) -> None:
        """Hold the app's requests back until Weston has resized the output.

        A surface that reaches Weston before its output has grown is taken to lie on the next one, and stays there.
        """
        self._pointer_slot = None  # the outputs after this one move
        self._attachments_due += 1
        self._wayland_gate.cork(True)
        self._timer = self._timer or asyncio.get_running_loop().call_later(RESIZE_SECONDS, self._stop_waiting)

    def _check_resizes(self) -> None:
        self._progressed.set()
        if self._timer and self._filter.attachments >= self._attachments_due:
            self._stop_waiting()

    def _stop_waiting(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self._attachments_due, self._pointer_slot = None, self._filter.attachments, None
        self._wayland_gate.cork(False)

    def in_place(self, slot: int) -> Awaitable[None] | None:
        """Return what a click must await, if anything, or it could land where the slot's output was a moment ago."""
        return None if self._is_settled(slot) else self._await_place(slot)

    def _is_settled(self, slot: int) -> bool:
        """Return whether Weston has repainted the output since it changed: only then does it recompute its place."""
        return self._filter.drawn_after.get(self._filter.windows[2 * slot], 0) >= self._changed_by[slot]

    async def _await_place(self, slot: int) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(RESIZE_SECONDS):
                while not self._is_settled(slot):
                    self._progressed.clear()
                    await self._progressed.wait()
        self._changed_by[slot], self._pointer_slot = 0, None

    def move_pointer(self, slot: int, x: int, y: int) -> None:
        """Move Weston's pointer to a position in the slot's frame.

        Weston adds up motion, so it is told the exact place whenever the outputs may have moved under it.
        """
        place, window = self._places[slot], self._filter.windows[2 * slot]
        x, y = clamp(x - place.x, 0, place.width - 1), clamp(y - place.y, 0, place.height - 1)
        if slot != self._pointer_slot:
            self._pointer_slot = slot if self._is_settled(slot) else None
            self._filter.pointer(Event.ENTER, window, x, y)
        self._filter.pointer(Event.MOTION, window, x, y)

    def press(self, slot: int, button: int, pressed: bool) -> None:
        event = Event.BUTTON_PRESS if pressed else Event.BUTTON_RELEASE
        self._filter.pointer(event, self._filter.windows[2 * slot], 0, 0, button)

    def park_pointer(self) -> None:
        """Move the pointer to a spacer. Weston ignores a leave event, so the app would keep its hover effects."""
        self._pointer_slot = None
        self._filter.pointer(Event.ENTER, self._filter.windows[-1], 1000, 64)
