"""A GTK window from which to drag. It runs under the system's Python. Arguments: a type, and a file of that type."""

import sys
from pathlib import Path

import gi

gi.require_versions({"Gtk": "4.0", "Gdk": "4.0"})

from gi.repository import Gdk, GLib, Gtk  # noqa: E402

Gtk.init()
source = Gtk.DragSource(actions=Gdk.DragAction.COPY | Gdk.DragAction.MOVE)
content = lambda: GLib.Bytes(Path(sys.argv[2]).read_bytes())  # noqa: E731
source.connect("prepare", lambda *_: Gdk.ContentProvider.new_for_bytes(sys.argv[1], content()))
source.connect("drag-end", lambda _, __, is_moved: print("moved" if is_moved else "ended", flush=True))
window = Gtk.Window(title="Source", child=Gtk.Label(label="Drag"), default_width=150, default_height=150)
window.get_child().add_controller(source)
window.get_child().set_markup('<span background="#f0f" size="300%">Drag</span>')
window.present()
GLib.MainLoop().run()
