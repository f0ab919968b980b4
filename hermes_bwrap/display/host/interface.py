"""What the rest of the display code knows of the desktop: frames, input, selections and cursors.

`desktop.XDesktop` implements it. Nothing here speaks X, though some constants have X's or EWMH's values.
"""

import enum
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol, Self

from hermes_bwrap.display.gate_buffers import Descriptor
from hermes_bwrap.display.geometry import Picture, Rectangle, Size

# Frames

WindowState = tuple[str, ...]
MAXIMIZED = ("_NET_WM_STATE_MAXIMIZED_VERT", "_NET_WM_STATE_MAXIMIZED_HORZ")
FULLSCREEN = ("_NET_WM_STATE_FULLSCREEN",)
ATTENTION = ("_NET_WM_STATE_DEMANDS_ATTENTION",)
FROM_APPLICATION, FROM_USER = 1, 2


class Drag(enum.IntEnum):
    """The edge or corner by which a window is resized, or a move. The values are those of _NET_WM_MOVERESIZE."""

    TOP_LEFT = 0
    TOP = 1
    TOP_RIGHT = 2
    RIGHT = 3
    BOTTOM_RIGHT = 4
    BOTTOM = 5
    BOTTOM_LEFT = 6
    LEFT = 7
    MOVE = 8


class Window(Protocol):
    """A window that can hold Weston's outputs. Events name it by its id."""

    @property
    def id(self) -> int: ...


class Frame(Window, Protocol):
    """A window that the user sees."""

    shown: bool

    def set_title(self, title: str) -> None: ...
    def set_icon(self, icon: Picture) -> None: ...
    def set_limits(self, least: Size, most: Size) -> None: ...
    def set_parent(self, parent: Self | None) -> None: ...
    def set_startup_id(self, startup_id: str) -> None: ...
    def set_state(self, state: WindowState, wanted: bool) -> None: ...
    def states(self) -> set[WindowState]: ...
    def show(self, place: Rectangle, input_time: int | None) -> None: ...
    def hide(self) -> Rectangle: ...
    def place(self) -> Rectangle: ...
    def resize(self, size: Size) -> None: ...
    def minimize(self) -> None: ...
    def activate(self, input_time: int, source: int = FROM_APPLICATION) -> None: ...
    def start_drag(self, drag: Drag, button: int) -> None: ...
    def picture(self) -> Picture: ...
    def destroy(self) -> None: ...


class QuestionWindow(Protocol):
    """The window of a question to the user, which no frame may cover."""

    def bring_forward(self) -> None: ...
    def stay_above(self, frame: Window) -> None: ...


class FrameChange(enum.Enum):
    """What happened to a frame."""

    RESIZED = enum.auto()
    STATE = enum.auto()
    MAPPED = enum.auto()
    CLOSE_CLICKED = enum.auto()


class FrameEvent(NamedTuple):
    """A change to the frame with this id. `size` is set for a resize."""

    frame: int
    change: FrameChange
    size: Size | None = None


# Input

MIDDLE_BUTTON, RIGHT_BUTTON = 2, 3
WHEEL = range(4, 8)


class KeyEvent(NamedTuple):
    """A key went down or up in a frame."""

    frame: int
    keycode: int
    is_press: bool
    modifiers: int
    layout: int
    time: int
    is_synthetic: bool  # sent by a program


class KeyboardEvent(NamedTuple):
    """The keyboard's modifiers, map or repeat rate changed."""

    modifiers: tuple[int, ...] | None  # as `Keymap.modifiers` has them; None if the map or the repeat rate changed


class ButtonEvent(NamedTuple):
    """A pointer button went down or up in a frame. The wheel counts as the buttons in WHEEL."""

    frame: int
    x: int
    y: int
    button: int
    is_press: bool
    time: int
    is_synthetic: bool


class MotionEvent(NamedTuple):
    """The pointer entered a frame or moved in it."""

    frame: int
    x: int
    y: int


class ScrollEvent(NamedTuple):
    """A touchpad or a fine wheel scrolled in a frame. The distances are in steps of a common wheel."""

    frame: int
    across: float
    down: float
    time: int


class LeaveEvent(NamedTuple):
    """The pointer left a frame."""

    frame: int


class Focus(enum.Enum):
    """How a frame's keyboard focus changed."""

    GAINED = enum.auto()
    LOST = enum.auto()
    GRABBED = enum.auto()  # by a shortcut of the desktop, after which the focus is back


class FocusEvent(NamedTuple):
    """A frame gained or lost the keyboard."""

    frame: int
    focus: Focus


InputEvent = KeyEvent | KeyboardEvent | ButtonEvent | MotionEvent | ScrollEvent | LeaveEvent | FocusEvent


class Keymap(Protocol):
    """The host keyboard's layout, modifiers and repeat rate."""

    def modifiers(self) -> tuple[int, ...]: ...
    def repeat(self) -> tuple[int, int]: ...
    def symbol(self, keycode: int, layout: int) -> int: ...
    def has_changed(self) -> bool: ...
    async def load(self) -> tuple[Descriptor, int]: ...


# Selections

MAX_BYTES = 64 << 20


class TooLargeError(Exception):
    """A selection holds more than MAX_BYTES."""


class Selection(Protocol):
    """One of the host's selections, such as the clipboard. A target is the name of a format."""

    def own(self, content: Mapping[str, bytes]) -> None: ...
    async def targets(self, among: list[str], seconds: float) -> list[str]: ...
    async def read(self, target: str, seconds: float) -> bytes: ...


class DragStep(enum.Enum):
    """What a drag from another window has done over a frame."""

    MOVED = enum.auto()
    LEFT = enum.auto()
    DROPPED = enum.auto()


class HostDrag(Protocol):
    """A drag from another window. Each move needs an `answer`, and a drop a `finish`."""

    frame: int
    x: int
    y: int
    targets: list[str]

    def answer(self, accepts: bool) -> None: ...
    async def read(self, target: str, seconds: float) -> bytes: ...
    def finish(self, is_taken: bool) -> None: ...


# Cursors

INVISIBLE = Picture(Size(1, 1), bytes(4))


class Cursors(Protocol):
    """Sets the cursor that is shown over a window."""

    def show(self, window: Window, picture: Picture, hotspot: tuple[int, int]) -> None: ...


class Desktop(Protocol):
    """The host's screen, and the source of its frames, input, selections and cursors."""

    is_lost: bool

    def unless_lost(self) -> AbstractContextManager[None]: ...
    def whole_screen(self) -> Rectangle: ...
    def main_monitor(self) -> Rectangle: ...

    def new_frame(self, window_class: str, background: int) -> Frame: ...
    def question_window(self, window_id: int) -> QuestionWindow: ...
    def on_frame_event(self, handler: Callable[[FrameEvent], None]) -> None: ...
    def reparent_output(self, output: int, parent: Window, x: int, y: int) -> None: ...
    def place_output(self, output: int, place: Rectangle) -> None: ...

    @property
    def keymap(self) -> Keymap: ...
    def on_input(self, handler: Callable[[InputEvent], None]) -> None: ...

    def selection(self, name: str, changed: Callable[[], None]) -> Selection: ...
    def on_drag(self, wanted: Sequence[str], handler: Callable[[HostDrag, DragStep], None]) -> None: ...
    async def is_button_clicked(self, frame: Window, picture: Picture, seconds: float) -> bool: ...

    def cursors(self) -> Cursors: ...
