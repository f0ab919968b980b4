"""The page of what a profile can reach: its lists, its held keys and its switches."""

from collections.abc import Callable, Iterable
from typing import Any

from hermes_bwrap.panel.gtk.channel import Channel
from hermes_bwrap.panel.gtk.dialogs import confirm
from hermes_bwrap.panel.gtk.toolkit import Adw, GLib, Gtk, box, button, label, name

_KEYS_RISK = "It can use a held key at that key's hosts, and so spend money, but it cannot read the key."


def _row(title: str, subtitle: str = "", suffix: Any = None) -> Any:
    row = Adw.ActionRow(use_markup=False)
    row.set_title(title)
    row.set_subtitle(subtitle)
    if suffix:
        row.add_suffix(suffix)
    return row


class _Group:
    """A titled list whose rows are made again when their data changes. Its last row, for adding one, stays."""

    def __init__(self, title: str, risk: str, adding: Any) -> None:
        self.widget = Adw.PreferencesGroup(
            title=GLib.markup_escape_text(title), description=GLib.markup_escape_text(risk)
        )
        self._list = name(Gtk.ListBox(selection_mode=Gtk.SelectionMode.NONE, css_classes=["boxed-list"]), title)
        self._list.append(Gtk.ListBoxRow(child=adding, activatable=False, focusable=False))
        self.widget.add(self._list)
        self._data: object = None
        self._rows: list[Any] = []

    def show(self, data: object, rows: Callable[[], Iterable[Any]]) -> None:
        if data != self._data:
            for row in self._rows:
                self._list.remove(row)
            self._data, self._rows = data, list(rows())
            for place, row in enumerate(self._rows):
                self._list.insert(row, place)


class AccessPage:
    """Shows the lists, the keys and the switches.

    It is built from the first description, since the permissions themselves say which lists and switches exist.
    """

    def __init__(self, channel: Channel) -> None:
        self.widget = Adw.PreferencesPage()
        self._channel = channel
        self._lists: dict[str, _Group] = {}
        self._switch_rows: dict[str, Any] = {}
        self._chooser: Any = None  # GTK keeps no reference to it
        channel.follow("access", self._show)

    def _show(self, access: dict[str, Any]) -> None:
        if not self._lists:
            self._build(access)
        for each in access["lists"]:
            self._show_list(each["name"], each["entries"])
        held, inside = access["keys"], access["keys_inside"]
        self._keys.show((held, inside), lambda: [*map(self._key_row, held), *self._inside_rows(inside)])
        for each in access["switches"]:
            row = self._switch_rows[each["name"]]
            row.set_subtitle(each["risk"])
            row.get_activatable_widget().set_state(each["is_on"])
            row.get_activatable_widget().set_active(each["is_on"])  # since GTK 4.10 it does not follow the state

    def _build(self, access: dict[str, Any]) -> None:
        self._lists = {
            each["name"]: _Group(each["title"], each["risk"], self._adding(each)) for each in access["lists"]
        }
        self._keys = _Group("Keys", _KEYS_RISK, self._key_form(access["known_keys"]))
        devices = Adw.PreferencesGroup(title="Devices and tools")
        for each in access["switches"]:
            switch = Gtk.Switch(valign=Gtk.Align.CENTER, active=each["is_on"])
            switch.connect("state-set", self._on_switch, each["name"])
            row = self._switch_rows[each["name"]] = _row(each["title"], suffix=name(switch, each["title"]))
            row.set_activatable_widget(switch)
            devices.add(row)
        projects, *others = (group.widget for group in self._lists.values())
        for group in (projects, self._keys.widget, *others, devices):
            self.widget.add(group)

    def _on_switch(self, switch: Any, is_on: bool, permission: str) -> bool:
        """Change the switch's state only when it is saved, and take no further click until then."""
        if is_on != switch.get_state():
            self._channel.call(
                "grant" if is_on else "revoke",
                lambda _: switch.set_state(is_on),
                switch,
                name=permission,
                value=True,
                failed=lambda: switch.set_active(switch.get_state()),
            )
        return True

    def _show_list(self, list_name: str, entries: list[dict[str, Any]]) -> None:
        self._lists[list_name].show(entries, lambda: map(self._entry_row, entries))

    def _entry_row(self, entry: dict[str, Any]) -> Any:
        def remove() -> None:
            self._channel.call("revoke", **entry["grant"])

        removing = button(f"Remove {entry['text']}", remove, "flat", icon="list-remove-symbolic")
        return _row(entry["text"], entry["note"], removing if "grant" in entry else None)

    def _adding(self, described: dict[str, Any]) -> Any:
        text = f"Add to {described['title']}"
        if not described["form"]:
            choosing = button(text, lambda: self._choose_folder(described["name"], text), "flat")
            icon, words = Gtk.Image(icon_name="list-add-symbolic"), label("Add a folder…", wrap=False)
            choosing.set_child(box(icon, words, is_row=True, spacing=6, halign=Gtk.Align.CENTER))
            choosing.set_size_request(-1, 46)
            return choosing

        def add(*_: object) -> None:
            if value := typed.get_text().strip():
                self._channel.call("grant", lambda _: typed.set_text(""), name=described["name"], value=value)

        typed = name(Gtk.Entry(placeholder_text=described["form"], hexpand=True), f"New in {described['title']}")
        typed.connect("activate", add)
        return box(typed, button(text, add, "flat", icon="list-add-symbolic"), is_row=True, margin=6, spacing=6)

    def _choose_folder(self, list_name: str, title: str) -> None:
        def chosen(chooser: Any, response: int) -> None:
            if response == Gtk.ResponseType.ACCEPT and (path := chooser.get_file().get_path()):
                self._channel.call("grant", name=list_name, value=path)

        self._chooser = Gtk.FileChooserNative(
            title=title, action=Gtk.FileChooserAction.SELECT_FOLDER, transient_for=self.widget.get_root(), modal=True
        )
        self._chooser.connect("response", chosen)
        self._chooser.show()

    def _key_row(self, key: dict[str, str]) -> Any:
        def remove() -> None:
            text = "This may be its only copy."
            confirm(
                self.widget,
                f"Delete {key['name']}?",
                text,
                "Delete",
                lambda: self._channel.call("remove_key", name=key["name"]),
            )

        return _row(
            key["name"], key["hosts"], button(f"Delete {key['name']}", remove, "flat", icon="user-trash-symbolic")
        )

    def _inside_rows(self, names: list[str]) -> list[Any]:
        moving = button("Move out", lambda: self._channel.call("import_keys"))
        return [_row(", ".join(names), "In the agent's home, where it can read them", moving)] if names else []

    def _key_form(self, known: list[str]) -> Any:
        def add(*_: object) -> None:
            details = {"name": variable.get_active_text(), "value": value.get_text(), "hosts": hosts.get_text()}
            self._channel.call("set_key", lambda _: value.set_text(""), **details)

        variable = name(Gtk.ComboBoxText.new_with_entry(), "Known keys")
        for each in known:
            variable.append_text(each)
        name(variable.get_child(), "Name of the key").set_width_chars(22)
        value = name(Gtk.PasswordEntry(placeholder_text="Key", show_peek_icon=True, hexpand=True), "Key")
        hosts = name(Gtk.Entry(placeholder_text="Its hosts", visible=False), "Hosts of the key")
        variable.connect(
            "changed", lambda _: hosts.set_visible(variable.get_active_text() not in known) or hosts.set_text("")
        )
        variable.set_active(0)
        value.connect("activate", add)
        adding = button("Hold this key", add, "flat", icon="list-add-symbolic")
        return box(box(variable, value, adding, is_row=True, spacing=6), hosts, margin=6, spacing=6)
