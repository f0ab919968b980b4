"""Be the target of drags from other windows (XDND). A Wayland desktop translates those of its own windows."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from Xlib import X
from Xlib.protocol import event as events

from hermes_bwrap.display.host.connection import XConnection, XError
from hermes_bwrap.display.host.interface import DragStep, HostDrag
from hermes_bwrap.display.host.selections import XSelection

VERSION = 5
_HAS_TYPE_LIST = 1
_WANTS_EVERY_POSITION = 2


class XDrag:
    """Implements `interface.HostDrag`. It only ever asks to copy: after a move, the source would delete the files."""

    def __init__(self, server: XConnection, selection: XSelection, frame: int, source: int, targets: list[str]) -> None:
        self._server, self._selection = server, selection
        self.frame, self.source, self.targets = frame, source, targets
        self.x = self.y = 0
        self._time = X.CurrentTime

    def move(self, packed_place: int) -> None:
        with contextlib.suppress(XError):  # the frame has gone
            place = self._server.window(self.frame).translate_coords(self._server.root, *divmod(packed_place, 1 << 16))
            self.x, self.y = place.x, place.y

    def drop(self, time: int) -> None:
        self._time = time

    def answer(self, accepts: bool) -> None:
        self._tell("XdndStatus", accepts | _WANTS_EVERY_POSITION, 0, 0, self._server.atom("XdndActionCopy") * accepts)

    async def read(self, target: str, seconds: float) -> bytes:
        return await self._selection.read(target, seconds, self._time)

    def finish(self, is_taken: bool) -> None:
        self._tell("XdndFinished", is_taken, self._server.atom("XdndActionCopy") * is_taken, 0, 0)

    def _tell(self, message: str, *numbers: int) -> None:
        source, data = self._server.window(self.source), (32, [self.frame, *numbers])
        source.send_event(events.ClientMessage(window=source, client_type=self._server.atom(message), data=data))


class XDrags:
    """Follows the messages of one drag at a time. Of its targets, it reports those that are `wanted`."""

    def __init__(
        self, server: XConnection, wanted: Sequence[str], handler: Callable[[HostDrag, DragStep], None]
    ) -> None:
        self._server, self._wanted, self._handler = server, wanted, handler
        self._selection: XSelection | None = None
        self._drag: XDrag | None = None
        server.on(X.ClientMessage, self._on_message)

    def _on_message(self, event: Any) -> None:
        if event.data[0] != 32:
            return
        (source, flags, *rest), drag, atom = event.data[1], self._drag, self._server.atom
        if event.client_type == atom("XdndEnter"):
            self._end(DragStep.LEFT)
            offered = self._server.value(self._server.window(source), "XdndTypeList") if flags & _HAS_TYPE_LIST else ()
            targets = [target for target in self._wanted if atom(target) in (*rest, *offered)]
            self._selection = self._selection or XSelection(self._server, "XdndSelection", lambda: None)
            self._drag = XDrag(self._server, self._selection, event.window.id, source, targets)
        elif not drag or (drag.frame, drag.source) != (event.window.id, source):
            return
        elif event.client_type == atom("XdndPosition"):
            drag.move(rest[0] & 0x7FFF7FFF)
            self._handler(drag, DragStep.MOVED)
        elif event.client_type == atom("XdndLeave"):
            self._end(DragStep.LEFT)
        elif event.client_type == atom("XdndDrop"):
            drag.drop(rest[0])
            self._end(DragStep.DROPPED)

    def _end(self, step: DragStep) -> None:
        drag, self._drag = self._drag, None
        if drag:
            self._handler(drag, step)
