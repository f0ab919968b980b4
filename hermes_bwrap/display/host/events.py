"""Translate X events into those of `interface`, or into None where one means nothing to the app."""

from collections.abc import Callable
from typing import Any

from Xlib import X

from hermes_bwrap.display.geometry import Size
from hermes_bwrap.display.host.interface import (
    ButtonEvent,
    Focus,
    FocusEvent,
    FrameChange,
    FrameEvent,
    InputEvent,
    KeyboardEvent,
    KeyEvent,
    LeaveEvent,
    MotionEvent,
)
from hermes_bwrap.display.host.keymap import Change

FRAME_EVENTS = (X.ConfigureNotify, X.PropertyNotify, X.MapNotify, X.ClientMessage)
_LAYOUT_SHIFT = 13


def key(event: Any) -> KeyEvent:
    modifiers, layout = event.state & 0xFF, event.state >> _LAYOUT_SHIFT & 3
    is_press = event.type == X.KeyPress
    return KeyEvent(event.window.id, event.detail, is_press, modifiers, layout, event.time, bool(event.send_event))


def keyboard(event: Any) -> KeyboardEvent:
    return KeyboardEvent(tuple(event.data[6:10]) if event.detail == Change.STATE else None)


def _button(event: Any) -> ButtonEvent:
    return ButtonEvent(*_motion(event), event.detail, event.type == X.ButtonPress, event.time, bool(event.send_event))


def _motion(event: Any) -> MotionEvent:
    return MotionEvent(event.window.id, event.event_x, event.event_y)


def _leave(event: Any) -> LeaveEvent | None:
    # A window manager's click-to-focus grab makes the pointer seem to leave before each click.
    return LeaveEvent(event.window.id) if event.detail != X.NotifyInferior and event.mode != X.NotifyGrab else None


def _focus(event: Any) -> FocusEvent | None:
    if event.detail == X.NotifyInferior or event.send_event:
        return None
    if event.mode == X.NotifyGrab:
        return FocusEvent(event.window.id, Focus.GRABBED) if event.type == X.FocusOut else None
    return FocusEvent(event.window.id, Focus.GAINED if event.type == X.FocusIn else Focus.LOST)


INPUT_EVENTS: dict[int, Callable[[Any], InputEvent | None]] = {
    **dict.fromkeys((X.KeyPress, X.KeyRelease), key),
    **dict.fromkeys((X.ButtonPress, X.ButtonRelease), _button),
    **dict.fromkeys((X.MotionNotify, X.EnterNotify), _motion),
    **dict.fromkeys((X.FocusIn, X.FocusOut), _focus),
    X.LeaveNotify: _leave,
}


def of_frame(atom: Callable[[str], int], event: Any) -> FrameEvent | None:
    """Translate one of FRAME_EVENTS. `atom` returns the server's number for a name."""
    match event.type:
        case X.ConfigureNotify:
            return FrameEvent(event.window.id, FrameChange.RESIZED, Size(event.width, event.height))
        case X.PropertyNotify if event.atom == atom("_NET_WM_STATE"):
            return FrameEvent(event.window.id, FrameChange.STATE)
        case X.MapNotify:
            return FrameEvent(event.window.id, FrameChange.MAPPED)
        case X.ClientMessage if (event.client_type, event.data[1][0]) == (
            atom("WM_PROTOCOLS"),
            atom("WM_DELETE_WINDOW"),
        ):
            return FrameEvent(event.window.id, FrameChange.CLOSE_CLICKED)
    return None
