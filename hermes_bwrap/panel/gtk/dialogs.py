"""The panel's dialogs. Escape closes each with no answer."""

from collections.abc import Callable, Mapping
from typing import Any

from hermes_bwrap.panel.gtk.question import details
from hermes_bwrap.panel.gtk.toolkit import Adw


def _show(over: Any, heading: str, choices: Mapping[str, str], chosen: Callable[[str], None], **content: object) -> Any:
    dialog = Adw.MessageDialog(transient_for=over.get_root(), heading=heading, **content)
    for key, text in choices.items():
        dialog.add_response(key, text)
    dialog.connect("response", lambda _, key: chosen(key) if key in choices else None)
    dialog.present()
    return dialog


def confirm(over: Any, heading: str, body: str, verb: str, confirmed: Callable[[], None]) -> None:
    choices = {"cancel": "Cancel", "confirm": verb}
    dialog = _show(over, heading, choices, lambda key: confirmed() if key == "confirm" else None, body=body)
    dialog.set_response_appearance("confirm", Adw.ResponseAppearance.DESTRUCTIVE)


def ask(
    over: Any, question: Mapping[str, Any], answered: Callable[[str], None], skipped: Callable[[], None] | None
) -> None:
    """Show a launch's question, with the refusal first. With `skipped`, it can be left for later."""
    *allowing, refusing = question["choices"].items()
    dialog = _show(over, question["summary"], dict([refusing, *allowing]), answered, extra_child=details(question))
    if skipped:
        dialog.add_response("skip", "Skip")
        dialog.connect("response::skip", lambda *_: skipped())
