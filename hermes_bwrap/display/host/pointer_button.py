"""Show a button of ours beside the pointer. It is an X window above Weston's output, so the app cannot draw on it."""

import asyncio
import time
from typing import Any

from Xlib import X

from hermes_bwrap import event_loop
from hermes_bwrap.display.geometry import Picture, clamp
from hermes_bwrap.display.host.connection import XConnection, XError
from hermes_bwrap.display.host.interface import Window

GAP = 8
INERT_SECONDS = 0.4  # the second half of a double click is not meant for it


class XPointerButton:
    """Shows the button and waits for a click on it. Any other click or key, or the loss of the focus, counts as no."""

    def __init__(self, server: XConnection) -> None:
        self._server = server
        self._answer: asyncio.Future[bool] | None = None
        self._window_id, self._usable_at = 0, 0.0
        server.on(X.ButtonPress, self._on_press)
        server.on(X.KeyPress, lambda _: self._finish(False))
        server.on(X.FocusOut, lambda event: self._finish(False) if event.mode == X.NotifyNormal else None)

    async def is_clicked(self, frame: Window, picture: Picture, seconds: float) -> bool:
        try:
            window = self._show(self._server.window(frame.id), picture)
        except XError:  # the frame has gone
            return False
        self._window_id, self._usable_at = window.id, time.monotonic() + INERT_SECONDS
        self._answer = answer = asyncio.get_running_loop().create_future()
        try:
            await asyncio.wait([answer], timeout=seconds)
            return answer.done() and answer.result()
        finally:
            self._answer = None
            with self._server.unless_lost():
                window.destroy()

    def _show(self, parent: Any, picture: Picture) -> Any:
        pointer, room, (width, height) = parent.query_pointer(), parent.get_geometry(), picture.size
        x = clamp(pointer.win_x + GAP, 0, room.width - width)
        y = pointer.win_y + GAP if pointer.win_y + GAP + height <= room.height else pointer.win_y - GAP - height
        pixmap = parent.create_pixmap(width, height, room.depth)
        pixmap.put_image(context := pixmap.create_gc(), 0, 0, width, height, X.ZPixmap, room.depth, 0, picture.pixels)
        events = X.ButtonPressMask | X.ButtonReleaseMask
        place = (x, clamp(y, 0, room.height - height), width, height)
        window = parent.create_window(*place, 0, X.CopyFromParent, background_pixmap=pixmap, event_mask=events)
        context.free()
        pixmap.free()
        window.map()
        return window

    def _on_press(self, event: Any) -> None:
        if event.window.id != self._window_id:
            self._finish(False)
        elif event.detail == X.Button1 and not event.send_event and time.monotonic() >= self._usable_at:
            self._finish(True)

    def _finish(self, is_clicked: bool) -> None:
        if self._answer:
            event_loop.finish(self._answer, is_clicked)
