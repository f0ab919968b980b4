"""Forward the keyboard from the X server straight to the app."""

import asyncio
from collections.abc import Callable

from hermes_bwrap.display.host.interface import KeyboardEvent, KeyEvent, Keymap
from hermes_bwrap.display.wayland_gate.client import Shared
from hermes_bwrap.display.wayland_gate.seat import Keyboard, Modifiers
from hermes_bwrap.display.wayland_gate.surfaces import Surface
from hermes_bwrap.errors import LaunchError

X_KEYCODE_OFFSET = 8
KEYCODE_V = 55
# Key symbols
XF86_PASTE = 0x1008FF6D
INSERT_KEYS = (0xFF63, 0xFF9E)
ENTER_KEYS = (0xFF0D, 0xFF8D)
MODIFIER_KEYS = range(0xFFE1, 0xFFEF)
LEVEL_AND_GROUP_KEYS = range(0xFE01, 0xFE14)
# Bits of the modifiers
_SHIFT, _CAPS_LOCK, _CONTROL, _ALT, _NUM_LOCK, _SUPER = 0x01, 0x02, 0x04, 0x08, 0x10, 0x40
_CHORD = _SHIFT | _CONTROL | _ALT | _SUPER
_LOCKS = _CAPS_LOCK | _NUM_LOCK


class KeyForwarder:
    """Sends the keymap, the focus, the modifiers and each key to the app's wl_keyboard objects."""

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

    def on_keyboard_event(self, event: KeyboardEvent) -> None:
        if event.modifiers:
            self._modifiers = Modifiers(*event.modifiers)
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
            self._shared.set_key_repeat(repeat)
            self._describe()

    async def _load_map(self) -> None:
        try:
            self._shared.set_keymap(await self.keymap.load())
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
        """Send the app the focus and the modifiers, and return its keyboards. Without focus it gets no modifiers."""
        keyboards, surface = self._shared.every(Keyboard), self._focused_surface()
        for keyboard in keyboards:
            keyboard.focus(surface)
            keyboard.modifiers(modifiers or self._modifiers)
        return keyboards

    def forward(self, event: KeyEvent) -> None:
        pressed = event.is_press
        if pressed == (event.keycode in self._down):
            return  # the app repeats a key by itself, and must not see one go up that it never saw go down
        self._down ^= {event.keycode}
        self._time = event.time
        # An event that a program sent carries its own modifiers.
        claimed = Modifiers(event.modifiers & ~_LOCKS, 0, event.modifiers & _LOCKS, event.layout)
        for keyboard in self.update(claimed if event.is_synthetic else None):
            keyboard.key(event.time, event.keycode - X_KEYCODE_OFFSET, pressed)
        self.update()

    def is_down(self, keycode: int) -> bool:
        return keycode in self._down

    def release_all(self) -> None:
        """Release the keys that are down. Their real release goes elsewhere, and the app would repeat them for ever."""
        while self._down:
            keycode = self._down.pop()
            for keyboard in self._shared.every(Keyboard):
                keyboard.key(self._time, keycode - X_KEYCODE_OFFSET, False)

    def is_modifier_key(self, event: KeyEvent) -> bool:
        symbol = self._symbol(event)
        return symbol in MODIFIER_KEYS or symbol in LEVEL_AND_GROUP_KEYS

    def is_enter_key(self, event: KeyEvent) -> bool:
        return self._symbol(event) in ENTER_KEYS

    def is_paste_key(self, event: KeyEvent) -> bool:
        return is_paste(self._symbol(event), event.keycode, event.modifiers)

    def _symbol(self, event: KeyEvent) -> int:
        return self.keymap.symbol(event.keycode, event.layout)


def is_paste(symbol: int, keycode: int, state: int) -> bool:
    chord = state & _CHORD
    if chord & ~_SHIFT == _CONTROL:
        # As in Chromium, a key whose letter is not Latin stands for the one in its place on a US keyboard.
        return symbol in (ord("v"), ord("V")) or (keycode == KEYCODE_V and symbol > ord("~"))
    return symbol == XF86_PASTE or (chord == _SHIFT and symbol in INSERT_KEYS)
