"""Import GTK 4 and libadwaita, and make the widgets that show text. No text is ever read as markup."""

from collections.abc import Callable
from typing import Any

import gi

gi.require_versions({"Gtk": "4.0", "Gdk": "4.0", "Adw": "1"})

from gi.repository import Adw, Gdk, Gio, GLib, Gtk, Pango  # noqa: E402

__all__ = ["Adw", "GLib", "Gdk", "Gio", "Gtk", "Pango", "box", "button", "label", "name", "start"]

if (Adw.get_major_version(), Adw.get_minor_version()) < (1, 2):
    raise ImportError("libadwaita is older than 1.2")


def start(program: str) -> Any:
    """Open the display, and return a main loop. The windows get a class that no profile's frames can have."""
    GLib.set_prgname(f"hermes_bwrap.{program}")
    GLib.set_application_name("hermes-bwrap")
    if not Gtk.init_check() or not Gdk.Display.get_default():
        raise SystemExit(1)
    Adw.init()
    Gtk.Window.set_default_icon_name("security-high")
    return GLib.MainLoop()


def label(text: str = "", *classes: str, **properties: object) -> Any:
    usual = {"xalign": 0, "wrap": "ellipsize" not in properties, "wrap_mode": Pango.WrapMode.WORD_CHAR}
    whole_words = Pango.AttrList()
    whole_words.insert(Pango.attr_insert_hyphens_new(False))  # a hyphen at a line's end would change a path or a host
    return Gtk.Label(label=text, css_classes=classes, attributes=whole_words, **(usual | properties))


def box(*children: Any, is_row: bool = False, margin: int = 0, **properties: object) -> Any:
    margins = {f"margin_{side}": margin for side in ("top", "bottom", "start", "end")}
    orientation = Gtk.Orientation.HORIZONTAL if is_row else Gtk.Orientation.VERTICAL
    made = Gtk.Box(orientation=orientation, **({"spacing": 12} | margins | properties))
    for child in children:
        made.append(child)
    return made


def button(text: str, clicked: Callable[[], object], *classes: str, icon: str = "") -> Any:
    """Return a button. With an icon, the text is its tooltip and its name for a screen reader."""
    made = Gtk.Button(icon_name=icon, tooltip_text=text) if icon else Gtk.Button(label=text)
    made.set_valign(Gtk.Align.CENTER)
    for each in classes:
        made.add_css_class(each)
    made.connect("clicked", lambda _: clicked())
    return name(made, text)


def name(widget: Any, text: str) -> Any:
    """Give a widget its name for a screen reader, and return it."""
    widget.reset_relation(Gtk.AccessibleRelation.LABELLED_BY)
    widget.update_property([Gtk.AccessibleProperty.LABEL], [text])
    return widget
