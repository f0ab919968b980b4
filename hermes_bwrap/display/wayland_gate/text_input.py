"""text-input-v3, which Weston lacks. The app says where its caret is, and gets text. It can send no key this way."""

from typing import NamedTuple

from hermes_bwrap.display.geometry import Rectangle
from hermes_bwrap.display.wayland_gate.client import Local, Notice
from hermes_bwrap.display.wayland_gate.surfaces import Surface

MANAGER = "zwp_text_input_manager_v3"
_MOST_CHARACTERS = 1000  # of up to four bytes, so that they fit in a message
_PASSWORD, _PIN = 8, 9


class FieldChanged(Notice):
    """The app has made a text input, or has changed its text field."""


class Field(NamedTuple):
    """The text field in which the caret is."""

    untrusted_caret: Rectangle = Rectangle(0, 0, 0, 0)
    is_password: bool = False


class TextInput(Local):
    """zwp_text_input_v3. `field` is None unless the app has the focus and takes text."""

    most = 4
    field: Field | None = None
    _pending: Field | None = None
    _focus: Surface | None = None
    _preedit = ("", 0)
    _commits = 0

    def created(self) -> None:
        self.client.notices.append(FieldChanged())

    destroyed = created

    def focus(self, surface: Surface | None) -> None:
        """Move the focus to `surface`. One that belongs to another connection counts as none."""
        if surface and (surface.client is not self.client or not surface.alive):
            surface = None
        if surface is not self._focus:
            if self._focus and self._focus.alive:
                self.tell_app("leave", self._focus)
            self._focus, self._preedit = surface, ("", 0)
            self.field = self._pending = None
            if surface:
                self.tell_app("enter", surface)

    def request_enable(self) -> None:
        self._pending, self._preedit = Field(), ("", 0)

    def request_disable(self) -> None:
        self._pending, self._preedit = None, ("", 0)

    def request_set_cursor_rectangle(self, *values: int) -> None:
        self._pending = self._pending and self._pending._replace(untrusted_caret=Rectangle(*values))

    def request_set_content_type(self, _hints: int, purpose: int) -> None:
        self._pending = self._pending and self._pending._replace(is_password=purpose in (_PASSWORD, _PIN))

    def request_commit(self) -> None:
        """Apply the pending state, and answer. Chromium says nothing more of its caret until this is answered."""
        self._commits += 1
        self.field = self._pending if self._focus else None
        self._done()
        self.client.notices.append(FieldChanged())

    @property
    def preedit(self) -> str:
        return self._preedit[0]

    def forget_preedit(self) -> None:
        self._preedit = ("", 0)

    def show_preedit(self, text: str, cursor: int) -> None:
        """Show the text that is being composed. `cursor` counts characters."""
        if text or self.preedit:
            self._preedit = (text[:_MOST_CHARACTERS], len(text[: min(cursor, _MOST_CHARACTERS)].encode()))
            self._done()

    def insert(self, text: str) -> None:
        self.forget_preedit()
        for start in range(0, len(text), _MOST_CHARACTERS):
            self.tell_app("commit_string", text[start : start + _MOST_CHARACTERS])
            self._done()

    def _done(self) -> None:
        text, cursor = self._preedit
        if text:
            self.tell_app("preedit_string", text, cursor, cursor)
        self.tell_app("done", self._commits)
