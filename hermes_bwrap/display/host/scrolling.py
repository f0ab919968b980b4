"""Read the pointer's motion through XInput 2.1, which also has scrolling in fractions of a wheel's step."""

import contextlib
import struct
from typing import Any, NamedTuple

from Xlib import X

from hermes_bwrap.display.host.connection import Extension, XConnection, XError
from hermes_bwrap.display.host.interface import WHEEL, ButtonEvent, MotionEvent, ScrollEvent

GENERIC_EVENT = 35
_SELECT_EVENTS, _QUERY_VERSION, _QUERY_DEVICE = 46, 47, 48
_ALL_MASTER_DEVICES = 1
_MOTION = 6
_SCROLL_CLASS, _VERTICAL = 3, 1
_HEAD = struct.Struct("=2xI8xI12xiiHHH26x")  # from the event's eleventh byte
_POSITION_AXES = 0b11
_GRAB_MILLISECONDS = 100


class _Axis(NamedTuple):
    is_vertical: bool
    step: float


def _fixed(data: bytes, offset: int) -> float:
    whole, fraction = struct.unpack_from("=iI", data, offset)
    return float(whole + fraction / 2**32)


class XScrolling:
    """Translates XInput's motion events, with their scrolling.

    The server also reports all scrolling as the wheel's buttons. Whole steps are left to those.
    """

    def __init__(self, server: XConnection) -> None:
        self._input = Extension(server, "XInputExtension")
        self._input.ask(_QUERY_VERSION, struct.pack("=HH", 2, 1))
        server.display.ge_add_event_data(self._input.opcode, _MOTION, None)  # python-xlib would drop the axes
        self._axes: dict[int, dict[int, _Axis]] = {}  # by device and number
        self._totals: dict[tuple[int, int], float] = {}
        self._scrolled_at: int | None = None

    def select(self, window: int) -> None:
        self._input.order(_SELECT_EVENTS, struct.pack("=IHxxHHI", window, 1, _ALL_MASTER_DEVICES, 1, 1 << _MOTION))

    def on_enter(self, event: Any) -> None:
        """Forget the totals, which include what was scrolled in other windows while the pointer was away.

        The grab for each of the wheel's buttons makes the pointer seem to enter too, in the middle of a scroll.
        """
        if event.mode == X.NotifyNormal or event.time - (self._scrolled_at or 0) > _GRAB_MILLISECONDS:
            self._axes.clear()
            self._totals.clear()

    def is_repeat(self, event: ButtonEvent) -> bool:
        return event.button in WHEEL and event.time == self._scrolled_at

    def translate(self, event: Any) -> MotionEvent | ScrollEvent | None:
        if (event.extension, event.evtype) != (self._input.opcode, _MOTION):
            return None
        data = bytes(event.data)
        time, frame, x, y, button_words, mask_words, device = _HEAD.unpack_from(data)
        start = _HEAD.size + 4 * (button_words + mask_words)
        mask, steps = int.from_bytes(data[start - 4 * mask_words : start], "little"), [0.0, 0.0]
        numbers = [number for number in range(mask.bit_length()) if mask >> number & 1]
        for index, number in enumerate(numbers if mask & ~_POSITION_AXES else ()):
            if axis := self._axes_of(device).get(number):
                total = _fixed(data, start + 8 * index)
                steps[axis.is_vertical] = (total - self._totals.get((device, number), total)) / axis.step
                self._totals[device, number] = total
        if all(abs(each - round(each)) < 1e-6 for each in steps):
            return MotionEvent(frame, x >> 16, y >> 16)
        self._scrolled_at = time
        return ScrollEvent(frame, steps[0], steps[1], time)

    def _axes_of(self, device: int) -> dict[int, _Axis]:
        if device not in self._axes:
            self._axes[device] = {}
            with contextlib.suppress(XError):  # it has been unplugged
                self._axes[device] = _scroll_axes(self._input.ask(_QUERY_DEVICE, struct.pack("=Hxx", device)))
        return self._axes[device]


def _scroll_axes(reply: bytes) -> dict[int, _Axis]:
    classes, name_bytes = struct.unpack_from("=38xHH", reply)
    axes, position = {}, 44 + name_bytes + -name_bytes % 4
    for _ in range(classes):
        kind, words, number = struct.unpack_from("=HHxxH", reply, position)
        if kind == _SCROLL_CLASS and (step := _fixed(reply, position + 16)):
            axes[number] = _Axis(struct.unpack_from("=H", reply, position + 8)[0] == _VERTICAL, step)
        position += 4 * words
    return axes
