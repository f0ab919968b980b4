"""The desktop behind an X server: the one implementation of `interface.Desktop`."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from Xlib import X

from hermes_bwrap.display.geometry import Picture, Rectangle
from hermes_bwrap.display.host import events
from hermes_bwrap.display.host.connection import Extension, XConnection
from hermes_bwrap.display.host.cursors import XCursors
from hermes_bwrap.display.host.drags import XDrags
from hermes_bwrap.display.host.frame import XFrame
from hermes_bwrap.display.host.interface import ButtonEvent, DragStep, FrameEvent, HostDrag, InputEvent, Window
from hermes_bwrap.display.host.keymap import XKeymap
from hermes_bwrap.display.host.pointer_button import XPointerButton
from hermes_bwrap.display.host.question_window import XQuestionWindow
from hermes_bwrap.display.host.scrolling import GENERIC_EVENT, XScrolling
from hermes_bwrap.display.host.selections import XSelection
from hermes_bwrap.display.x11_gate.request_filter import Terms

_XLIB_READS = ("RESOURCE_MANAGER", "_NET_SUPPORTED", "_XKB_RULES_NAMES")
_Event = TypeVar("_Event")


class XDesktop(XConnection):
    """An X connection that makes frames, selections and cursors, and translates the server's events."""

    def new_frame(self, window_class: str, background: int) -> XFrame:
        self._scrolling.select((frame := XFrame(self, window_class, background)).id)
        return frame

    def question_window(self, window_id: int) -> XQuestionWindow:
        return XQuestionWindow(self, window_id)

    def on_frame_event(self, handler: Callable[[FrameEvent], None]) -> None:
        for kind in events.FRAME_EVENTS:
            self._translate(kind, functools.partial(events.of_frame, self.atom), handler)

    def reparent_output(self, output: int, parent: Window, x: int, y: int) -> None:
        self.window(output).reparent(parent.id, x, y)

    def place_output(self, output: int, place: Rectangle) -> None:
        self.window(output).configure(**place._asdict())

    @functools.cached_property
    def keymap(self) -> XKeymap:
        return XKeymap(self)

    def on_input(self, handler: Callable[[InputEvent], None]) -> None:
        def handle(event: InputEvent) -> None:
            if not (isinstance(event, ButtonEvent) and self._scrolling.is_repeat(event)):
                handler(event)

        of_extensions = {self.keymap.event_type: events.keyboard, GENERIC_EVENT: self._scrolling.translate}
        for kind, translate in {**of_extensions, **events.INPUT_EVENTS}.items():
            self._translate(kind, translate, handle)
        self.on(X.EnterNotify, self._scrolling.on_enter)

    @functools.cached_property
    def _scrolling(self) -> XScrolling:
        return XScrolling(self)

    def on_drag(self, wanted: Sequence[str], handler: Callable[[HostDrag, DragStep], None]) -> None:
        XDrags(self, wanted, handler)

    @functools.cached_property
    def _button(self) -> XPointerButton:
        return XPointerButton(self)

    async def is_button_clicked(self, frame: Window, picture: Picture, seconds: float) -> bool:
        return await self._button.is_clicked(frame, picture, seconds)

    def selection(self, name: str, changed: Callable[[], None]) -> XSelection:
        return XSelection(self, name, changed)

    def cursors(self) -> XCursors:
        return XCursors(self)

    def gate_terms(self, parent: Window, most_windows: int, owns_segment: Callable[[int], bool]) -> Terms:
        """Return what the X gate must know of this server to let Weston make its outputs in `parent`."""
        return Terms(
            cookie=self.address.cookie,
            root=self.root.id,
            parent=parent.id,
            shm_opcode=Extension(self, "MIT-SHM").opcode,
            xkb_opcode=Extension(self, "XKEYBOARD").opcode,
            readable_properties=frozenset(map(self.atom, _XLIB_READS)),
            most_windows=most_windows,
            owns_segment=owns_segment,
        )

    def _translate(
        self, kind: int, translate: Callable[[Any], _Event | None], handler: Callable[[_Event], None]
    ) -> None:
        def handle(event: Any) -> None:
            if (translated := translate(event)) is not None:
                handler(translated)

        self.on(kind, handle)
