"""The keyboard, from the X server straight to the app."""

import asyncio
from collections.abc import Callable
from typing import Any

from Xlib import XK, X

from hermes_bwrap.display.host.keymap import Change, Keymap
from hermes_bwrap.display.wayland.client import Shared
from hermes_bwrap.display.wayland.seat import Keyboard, Modifiers
from hermes_bwrap.display.wayland.surfaces import Surface
from hermes_bwrap.errors import LaunchError

X_KEYCODE_OFFSET = 8
KEYCODE_V = 55
XF86_PASTE = 0x1008FF6D
LEVEL_AND_GROUP_KEYS = range(0xFE01, 0xFE14)
_CHORD = X.ShiftMask | X.ControlMask | X.Mod1Mask | X.Mod4Mask  # Caps Lock and Num Lock are no part of one
_LOCKS = X.LockMask | X.Mod2Mask
_LAYOUT_SHIFT = 13


class Keys:
    def __init__(
        self,
        keymap: Keymap,
        shared: Shared,
        focused_surface: Callable[[], Surface | None],
        warn: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.keymap = keymap
        self.map_loaded = asyncio.Event()  # clear while the map is being read
        self._loading: asyncio.Task[None] | None = None
        self._warn = warn
        self._shared = shared
        self._focused_surface = focused_surface
        self._modifiers = Modifiers(*keymap.modifiers())
        self._down: set[int] = set()
        self._time = 0
        self._reload()

    def on_change(self, event: Any) -> None:
        if event.detail == Change.STATE:
            self._modifiers = Modifiers(*event.data[6:10])
            self.update()
        else:
            self._reload()

    def _reload(self) -> None:
        if self.keymap.has_changed():
            if self._loading:
                self._loading.cancel()
            self.map_loaded.clear()
            self._loading = asyncio.create_task(self._load_map())
            self._loading.add_done_callback(lambda task: task.cancelled() or task.result())
        if (repeat := self.keymap.repeat()) != self._shared.key_repeat:
            self._shared.key_repeat = repeat
            self._describe()

    async def _load_map(self) -> None:
        try:
            self._shared.keymap = await self.keymap.load()
        except LaunchError as error:
            if self._shared.keymap is None:
                raise
            self._warn(f"{error.cause} The app keeps the previous one. {error.fix}")
        self._describe()
        self.map_loaded.set()

    def _describe(self) -> None:
        for keyboard in self._shared.every(Keyboard):
            keyboard.describe()
        self.update()

    def update(self, modifiers: Modifiers | None = None) -> list[Keyboard]:
        """Tell the app of focus and modifiers. While it has no focus it hears of no modifier."""
        keyboards, surface = self._shared.every(Keyboard), self._focused_surface()
        for keyboard in keyboards:
            keyboard.focus(surface)
            keyboard.modifiers(modifiers or self._modifiers)
        return keyboards

    def key(self, event: Any) -> None:
        pressed = event.type == X.KeyPress
        if pressed == (event.detail in self._down):
            return  # the app repeats a key by itself, and must not see one go up that it never saw go down
        self._down ^= {event.detail}
        self._time = event.time
        # An event that a program sent carries its own modifiers.
        claimed = Modifiers(event.state & 0xFF & ~_LOCKS, 0, event.state & _LOCKS, event.state >> _LAYOUT_SHIFT & 3)
        for keyboard in self.update(claimed if event.send_event else None):
            keyboard.key(event.time, event.detail - X_KEYCODE_OFFSET, pressed)
        self.update()

    def release_all(self) -> None:
        """The release will go to someone else, and the app would repeat the key for ever."""
        while self._down:
            keycode = self._down.pop()
            for keyboard in self._shared.every(Keyboard):
                keyboard.key(self._time, keycode - X_KEYCODE_OFFSET, False)

    def is_modifier(self, event: Any) -> bool:
        symbol = self._symbol(event)
        return bool(XK.XK_Shift_L <= symbol <= XK.XK_Hyper_R) or symbol in LEVEL_AND_GROUP_KEYS

    def is_paste(self, event: Any) -> bool:
        return is_paste(self._symbol(event), event.detail, event.state)

    def _symbol(self, event: Any) -> int:
        return self.keymap.symbol(event.detail, event.state >> _LAYOUT_SHIFT & 3)


def is_paste(symbol: int, keycode: int, state: int) -> bool:
    chord = state & _CHORD
    if chord & ~X.ShiftMask == X.ControlMask:
        # As in Chromium, a key whose letter is not Latin stands for the one in its place on a US keyboard.
        return symbol in (XK.XK_v, XK.XK_V) or (keycode == KEYCODE_V and symbol > XK.XK_asciitilde)
    return symbol == XF86_PASTE or (chord == X.ShiftMask and symbol in (XK.XK_Insert, XK.XK_KP_Insert))
