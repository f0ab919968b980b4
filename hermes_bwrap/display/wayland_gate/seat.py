"""The pointer, which Weston routes, and the keyboard, which is the gate's alone: Weston never sees a key."""

from typing import NamedTuple

from hermes_bwrap.display.wayland_gate.client import Client, Local, Notice, Resource
from hermes_bwrap.display.wayland_gate.surfaces import FIXED_ONE, Pixels, Surface

KEYMAP_XKB_V1 = 1
_CONTINUOUS = 2
_STEP = 10  # of a wheel, on an axis


class CursorSet(Notice):
    """The app has set or hidden its cursor."""

    pixels: Pixels | None  # None hides it
    hotspot: tuple[int, int]
    client: Client


class ButtonDelivered(Notice):
    """A button or a turn of the wheel has come through Weston."""


class Modifiers(NamedTuple):
    """The modifier masks and the layout, as wl_keyboard.modifiers has them."""

    held: int = 0
    latched: int = 0
    locked: int = 0
    layout: int = 0


class Pointer(Resource):
    """wl_pointer. It reports the app's cursor, and each button that Weston delivers."""

    most = 16
    _cursor: Surface | None = None
    _hotspot = (0, 0)
    _is_inside = False

    def request_set_cursor(self, _serial: int, surface: Surface | None, x: int, y: int) -> None:
        """Report the cursor, for the X server to draw. Weston's would lag the pointer by a frame."""
        if self._cursor and self._cursor.before_commit == self._show_cursor:
            self._cursor.before_commit = None
        if surface and surface.before_commit is None:
            surface.before_commit = self._show_cursor
        self._cursor, self._hotspot = surface, (x, y)
        if surface is None or surface.pixels:
            self._show_cursor()

    def _show_cursor(self) -> None:
        pixels = self._cursor.pixels if self._cursor else None
        self.client.notices.append(CursorSet(pixels, self._hotspot, self.client))

    def event_enter(self, *_: int) -> None:
        self._is_inside = True
        if self.alive:
            self.client.pass_on()

    def event_leave(self, *_: int) -> None:
        self._is_inside = False
        if self.alive:
            self.client.pass_on()

    def scroll(self, time: int, across: float, down: float) -> None:
        """Scroll by fractions of a wheel's step, which Weston's X11 backend cannot take."""
        if self._is_inside:
            if self.version >= 5:
                self.tell_app("axis_source", _CONTINUOUS)
            for axis, steps in enumerate((down, across)):
                if steps:
                    self.tell_app("axis", time, axis, round(steps * _STEP * FIXED_ONE))
            if self.version >= 5:
                self.tell_app("frame")

    def event_button(self, *_: int) -> None:
        if self.alive:
            self.client.pass_on()
        self.client.notices.append(ButtonDelivered())

    event_axis = event_button


class Keyboard(Local):
    """wl_keyboard. Its events come from the host's side, not from Weston."""

    most = 16
    _focus: Surface | None = None
    _modifiers: Modifiers | None = None

    def created(self) -> None:
        self.describe()

    def describe(self) -> None:
        """Send the app the keymap and the repeat rate."""
        shared = self.client.shared
        if shared.keymap:
            self.tell_app("keymap", KEYMAP_XKB_V1, *shared.keymap)
        if self.version >= 4:
            self.tell_app("repeat_info", *shared.key_repeat)
        self._modifiers = None  # a new keymap starts with none

    def focus(self, surface: Surface | None) -> None:
        """Move the focus to `surface`. One that belongs to another connection counts as none."""
        if surface and (surface.client is not self.client or not surface.alive):
            surface = None
        if surface is self._focus:
            return
        if self._focus and self._focus.alive:
            self.tell_app("leave", self.client.shared.next_serial(), self._focus)
        self._focus, self._modifiers = surface, None
        if surface:
            self.client.gets_focus()
            self.tell_app("enter", self.client.shared.next_serial(), surface, b"")

    def modifiers(self, modifiers: Modifiers) -> None:
        if self._focus and modifiers != self._modifiers:
            self._modifiers = modifiers
            self.tell_app("modifiers", self.client.shared.next_serial(), *modifiers)

    def key(self, time: int, code: int, pressed: bool) -> None:
        if self._focus:
            self.tell_app("key", self.client.shared.next_serial(), time, code, pressed)
