"""The question window. It reads one question as JSON, and answers with the chosen key."""

from collections.abc import Callable, Mapping
from typing import Any

from hermes_bwrap.panel.gtk import answer_window
from hermes_bwrap.panel.gtk.toolkit import Adw, Gdk, GLib, Gtk, box, button, label

QUIET_MILLISECONDS = 1000
_WIDTH = 440
_MOST_IN_ROW = 3
_MOVES = (Gdk.KEY_Tab, Gdk.KEY_ISO_Left_Tab, Gdk.KEY_Left, Gdk.KEY_Right, Gdk.KEY_Up, Gdk.KEY_Down)
_MODIFIERS = (Gdk.KEY_Alt_L, Gdk.KEY_Alt_R, Gdk.KEY_Shift_L, Gdk.KEY_Shift_R)


def details(question: Mapping[str, Any]) -> Any:
    """Return a widget with a question's body, and the agent's reason set apart from it."""
    made = box(label(question["body"], max_width_chars=1))
    if reason := question["untrusted_reason"]:
        heading = label("The agent's own words, which may be untrue:", "caption-heading", "dim-label")
        quote = box(heading, label(reason, max_width_chars=1), margin=12, spacing=6)
        made.append(box(quote, css_classes=["card"], overflow=Gtk.Overflow.HIDDEN))
    return made


class QuestionWindow:
    """Input that was meant for another window cannot answer it.

    The buttons work only after a second without a click or a key. A pointer that the window opened under must move
    first. Of the keys, only Alt+Enter presses a button, and only one that Tab or an arrow has just chosen.
    """

    def __init__(self, question: Mapping[str, Any], answer: Callable[[str], None]) -> None:
        self._answer = answer
        self._timer = 0
        self._resting_at: tuple[float, float] | None = None
        *allowing, self._refusing = question["choices"]
        is_row = len(question["choices"]) <= _MOST_IN_ROW
        self._buttons = box(is_row=is_row, homogeneous=True)
        for key in (self._refusing, *allowing) if is_row else question["choices"]:
            self._buttons.append(self._button(key, question["choices"][key]))
        content = box(
            label(question["summary"], "title-3", max_width_chars=1),
            details(question),
            self._buttons,
            label("Tab chooses, Alt+Enter answers, Escape refuses.", "caption", "dim-label", xalign=0.5),
            margin=24,
            margin_top=0,
            spacing=18,
            width_request=_WIDTH,
        )
        header = Adw.HeaderBar(title_widget=label("hermes-bwrap", "dim-label", wrap=False), css_classes=["flat"])
        header.set_decoration_layout(":close")
        self.window = Adw.Window(title=question["summary"], resizable=False, content=box(header, content, spacing=0))
        self.window.update_property([Gtk.AccessibleProperty.DESCRIPTION], [question["body"]])
        self.window.connect("close-request", lambda _: answer(""))
        self.window.connect("map", lambda _: self._wait_for_quiet())
        self._watch(Gtk.EventControllerKey(), key_pressed=self._on_key)
        self._watch(Gtk.GestureClick(button=0), pressed=self._on_press)
        self._watch(Gtk.EventControllerMotion(), enter=self._on_enter, motion=self._on_motion, leave=self._on_motion)

    def _button(self, key: str, text: str) -> Any:
        return button(text, lambda: self._answer(key))

    def _watch(self, controller: Any, **handlers: Callable[..., object]) -> None:
        controller.set_propagation_phase(Gtk.PropagationPhase.CAPTURE)
        for signal, handler in handlers.items():
            controller.connect(signal, handler)
        self.window.add_controller(controller)

    def _wait_for_quiet(self) -> None:
        def enable() -> None:
            self._timer = 0
            self._set_sensitive(True)

        if self._timer:
            GLib.source_remove(self._timer)
        self._set_sensitive(False)
        self.window.set_focus(None)
        self._timer = GLib.timeout_add(QUIET_MILLISECONDS, enable)

    def _set_sensitive(self, is_sensitive: bool) -> None:
        for each in self._buttons:  # a screen reader is told only of a widget's own state
            each.set_sensitive(is_sensitive)

    def _on_key(self, _controller: Any, key: int, _code: int, modifiers: Any) -> bool:
        focus, is_chord = self.window.get_focus(), key == Gdk.KEY_Return and modifiers & Gdk.ModifierType.ALT_MASK
        if key == Gdk.KEY_Escape:
            self._answer(self._refusing)
        elif key in _MOVES and not self._timer:
            return False
        elif is_chord and focus and focus.get_parent() == self._buttons:
            focus.emit("clicked")
        elif key not in _MODIFIERS:
            self._wait_for_quiet()
        return True

    def _on_press(self, gesture: Any, *_: object) -> None:
        if self._timer or self._resting_at:
            gesture.set_state(Gtk.EventSequenceState.CLAIMED)
            self._wait_for_quiet()

    def _on_enter(self, _controller: Any, x: float, y: float) -> None:
        self._resting_at = (x, y) if self._timer else None

    def _on_motion(self, _controller: Any, *place: float) -> None:
        if place != self._resting_at:
            self._resting_at = None


def main() -> None:
    answer_window.run("Question", lambda question, answer: QuestionWindow(question, answer).window)
