"""Pass the keys that are typed in a text field through the desktop's input method and the user's Compose file."""

import asyncio
import contextlib
import functools
from collections.abc import Awaitable, Callable
from typing import Protocol

from hermes_bwrap.display import xkb
from hermes_bwrap.display.app_window import AppWindow
from hermes_bwrap.display.geometry import Rectangle, clamp
from hermes_bwrap.display.host.interface import KeyEvent
from hermes_bwrap.display.key_forwarder import X_KEYCODE_OFFSET, KeyForwarder
from hermes_bwrap.display.wayland_gate.client import Shared
from hermes_bwrap.display.wayland_gate.shell import Shell
from hermes_bwrap.display.wayland_gate.text_input import TextInput

FOLLOW_SECONDS = 0.01  # the input method hears of the caret no more often, whatever the app does
FIRST_SECONDS = 0.3  # a field with the focus at the start must not hold up the first frame
RESET_SECONDS = 0.1  # Chromium drops all text for this long after a click has ended a composition
MOST_RESET_SECONDS = 1.0  # for an app that does not answer
_KEYCODES = range(X_KEYCODE_OFFSET, 256)
_LAYOUT_SHIFT = 13


class InputMethod(Protocol):
    """The desktop's input method. It answers by calling a `TextEntry`."""

    def focus(self, caret: tuple[int, int, int, int] | None) -> None: ...
    def reset(self) -> None: ...
    def takes(self, symbol: int, code: int, state: int, is_press: bool) -> Awaitable[bool] | None: ...
    def is_absent(self) -> bool: ...
    def close(self) -> None: ...


class TextEntry:
    """Passes typed keys through the input method and Compose, and the resulting text to the app.

    Only the user's own keys go to the input method: Fcitx has keys that type out the clipboard's history.
    """

    def __init__(
        self,
        keys: KeyForwarder,
        shared: Shared,
        focused: Callable[[], AppWindow | None],
        connect: "Callable[[TextEntry], InputMethod | None]",
        warn: Callable[[str], None],
    ) -> None:
        self._keys, self._shared, self._focused, self._connect, self._warn = keys, shared, focused, connect, warn
        self._method: InputMethod | None = None
        self._following: asyncio.TimerHandle | None = None
        self._input: TextInput | None = None
        self._symbols: tuple[object, xkb.Symbols] | None = None
        self._sequence: list[KeyEvent] = []
        self._is_composing = self._is_app_resetting = False
        self._last_key = KeyEvent(0, 0, False, 0, 0, 0, False)

    def close(self) -> None:
        if self._following:
            self._following.cancel()
        self._connect = lambda _: None
        if self._method:
            self._method.close()

    def update(self) -> None:
        """Follow the focus, the window's place and the app's text field."""
        window, before = self._focused(), self._input
        for each in (inputs := self._shared.every(TextInput)):
            each.focus(window.top.base.surface if window else None)
        self._input = next((each for each in inputs if each.field), None)
        if self._input is not before or (self._input and self._is_composing and not self._input.preedit):
            self._interrupt()
        if (self._input or self._method) and not self._following:
            seconds = FOLLOW_SECONDS if self._method else FIRST_SECONDS
            self._following = asyncio.get_running_loop().call_later(seconds, self._follow)

    def click(self) -> None:
        self._is_app_resetting |= self._is_composing
        self._interrupt()

    def _interrupt(self) -> None:
        """End what is being composed. At a click or a change of the focus, Chromium keeps it as it stands."""
        if self._sequence and self._compose:
            self._compose.reset()
        if self._is_composing and self._method:
            self._method.reset()
        if self._input:
            self._input.forget_preedit()
        self._sequence, self._is_composing = [], False

    def _follow(self) -> None:
        if self._following:
            self._following.cancel()
        self._following, self._method = None, self._method or self._connect(self)
        if self._method:
            self._method.focus(self._caret())

    def _caret(self) -> Rectangle | None:
        """Return the caret's place on the screen, within the window. A password's keys go to no input method."""
        window, field = self._focused(), self._input and self._input.field
        if not window or not field or field.is_password:
            return None
        x, y, width, height = (round(each * window.app_scale()) for each in field.untrusted_caret)
        frame, corner = window.frame.place(), window.in_view()
        x, y = clamp(x - corner.x, 0, frame.width), clamp(y - corner.y, 0, frame.height)
        return Rectangle(frame.x + x, frame.y + y, clamp(width, 0, frame.width - x), clamp(height, 0, frame.height - y))

    def type(self, event: KeyEvent) -> Awaitable[None] | None:
        """Handle a key, and return what must be awaited before the next."""
        if self._input and self._is_app_resetting:
            return self._type_after_reset(self._input.client.every(Shell), event)
        answer = None
        # A key that the app has seen go down is repeated by the app.
        if self._input and not event.is_synthetic and not (event.is_press and self._keys.is_down(event.keycode)):
            if self._following:
                self._follow()
            if self._method and not self._method.is_absent():
                self._last_key, state = event, event.modifiers | event.layout << _LAYOUT_SHIFT
                code = event.keycode - X_KEYCODE_OFFSET
                answer = self._method.takes(self._symbol(event), code, state, event.is_press)
        if answer:
            return self._type_unless(answer, event)
        self._type(event)
        return None

    async def _type_after_reset(self, shells: list[Shell], event: KeyEvent) -> None:
        self._is_app_resetting, has_handled_click = False, asyncio.Event()
        for shell in shells:
            shell.ping(has_handled_click.set)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(has_handled_click.wait(), MOST_RESET_SECONDS)
            await asyncio.sleep(RESET_SECONDS)
        if rest := self.type(event):
            await rest

    async def _type_unless(self, is_taken: Awaitable[bool], event: KeyEvent) -> None:
        if not await is_taken:
            self._type(event)

    def _type(self, event: KeyEvent) -> None:
        """Pass a key to the app, through the user's Compose sequences.

        Chromium has the usual Compose sequences built in, and reads no file of the user's.
        """
        is_new = event.is_press and not self._keys.is_down(event.keycode)
        if self._input and is_new and self._compose:
            status = self._compose.feed(self._symbol(event))
            if status is xkb.Status.COMPOSING:
                self._sequence.append(event)
                return
            if status is xkb.Status.COMPOSED:
                self._sequence = []
                self._input.insert(self._compose.text())
                return
            if status is xkb.Status.CANCELLED:
                while self._sequence:
                    self._tap(self._sequence.pop(0))
        self._keys.forward(event)

    def _tap(self, event: KeyEvent) -> None:
        for is_press in (True, False):
            self._keys.forward(event._replace(is_press=is_press, is_synthetic=True))

    @functools.cached_property
    def _compose(self) -> xkb.Compose | None:
        try:
            return xkb.Compose(file) if (file := xkb.compose_file()) else None
        except OSError:
            self._warn("Your Compose file could not be read, so only the usual sequences work. Check its syntax.")
            return None

    def _symbol(self, event: KeyEvent) -> int:
        assert self._shared.keymap is not None
        if self._symbols and self._symbols[0] is not self._shared.keymap:
            self._symbols[1].close()
            self._symbols = None
        self._symbols = self._symbols or (self._shared.keymap, xkb.Symbols(*self._shared.keymap))
        return self._symbols[1].of(event)

    # What the input method calls

    def insert(self, text: str) -> None:
        if self._input and text:
            self._is_composing = False
            self._input.insert(text)

    def show_preedit(self, text: str, cursor: int) -> None:
        if self._input:
            self._is_composing = bool(text)
            self._input.show_preedit(text, cursor)

    def keep_preedit(self) -> None:
        self.insert(self._input.preedit if self._input else "")

    def press(self, symbol: int, code: int, modifiers: int) -> None:
        """Give the app a key that the input method hands back, such as the one that ended a word."""
        event = self._last_key._replace(keycode=code + X_KEYCODE_OFFSET, modifiers=modifiers)
        candidates = (event._replace(keycode=keycode) for keycode in _KEYCODES)
        if self._input and (
            found := event if code else next((e for e in candidates if self._symbol(e) == symbol), None)
        ):
            self._tap(found)
