"""GTK's file dialog, for a desktop with no portal. It reads a `Dialog` as JSON, and answers with the chosen URIs."""

from collections.abc import Callable, Mapping
from typing import Any

from hermes_bwrap.panel.gtk import answer_window
from hermes_bwrap.panel.gtk.toolkit import Gio, Gtk

_ACTIONS = {"open": ("OPEN", "_Open"), "save": ("SAVE", "_Save"), "folder": ("SELECT_FOLDER", "_Select")}


def _dialog(described: Mapping[str, Any], answer: Callable[[str], None]) -> Any:
    def respond(_: object, response: int) -> None:
        answer(" ".join(file.get_uri() for file in dialog.get_files()) if response == Gtk.ResponseType.ACCEPT else "")

    action, verb = _ACTIONS[described["kind"]]
    dialog = Gtk.FileChooserDialog(
        title=described["title"], action=getattr(Gtk.FileChooserAction, action), select_multiple=described["multiple"]
    )
    dialog.add_buttons("_Cancel", Gtk.ResponseType.CANCEL, verb, Gtk.ResponseType.ACCEPT)
    dialog.set_default_response(Gtk.ResponseType.ACCEPT)
    dialog.set_current_folder(Gio.File.new_for_path(described["folder"]))
    if described["kind"] == "save":
        dialog.set_current_name(described["name"])
    for name, patterns in described["filters"]:
        made = Gtk.FileFilter(name=name)
        for is_type, pattern in patterns:
            (made.add_mime_type if is_type else made.add_pattern)(pattern)
        dialog.add_filter(made)
    dialog.connect("response", respond)
    return dialog


def main() -> None:
    answer_window.run("FileDialog", _dialog)
