"""A list of any length. Only the rows in sight have widgets, and a row never moves, so a click cannot hit another."""

from collections.abc import Callable, Mapping
from typing import Any

from hermes_bwrap.panel.gtk.toolkit import Adw, Gtk, Pango, box, button, label, name

Row = Mapping[str, Any]  # a title and a detail, and perhaps a status with its style, and a grant


class _RowWidget:
    def __init__(self, allow: Callable[[str], None]) -> None:
        self.key = ""
        # It is the end of a host that says whose it is, and of a path which file it is.
        self._title = label(ellipsize=Pango.EllipsizeMode.MIDDLE)
        self._detail = label("", "caption", "dim-label", ellipsize=Pango.EllipsizeMode.MIDDLE)
        self._status = label(wrap=False)
        self._allow = button("Allow", lambda: allow(self.key))
        texts = box(self._title, self._detail, spacing=3, hexpand=True)
        self.widget = box(texts, self._status, self._allow, is_row=True, margin=6)

    def show(self, key: str, row: Row) -> None:
        self.key = key
        self._title.set_label(row["title"])
        self._detail.set_label(row["detail"])
        self._status.set_label(row.get("status", ""))
        self._status.set_css_classes([row.get("style") or "dim-label"])
        self._allow.set_visible(bool(row.get("grant")))
        if row.get("grant"):
            name(self._allow, f"Allow {row['grant']['value']}")
        self.widget.set_tooltip_text(f"{row['title']}\n{row['detail']}")


class Rows:
    """A scrolling list of rows. `empty` is the icon, the title and the text that are shown while there is no row."""

    def __init__(
        self,
        title: str,
        empty: tuple[str, str, str],
        *,
        allow: Callable[[str], None] = lambda key: None,
        selected: Callable[[str | None], None] | None = None,
    ) -> None:
        self.rows: dict[str, Row] = {}
        self._keys: list[str] = []  # the model has their positions, since a key may not be UTF-8
        self._model = Gtk.StringList()
        self._widgets: dict[Any, _RowWidget] = {}  # by list item
        factory = Gtk.SignalListItemFactory()
        factory.connect(
            "setup", lambda _, item: item.set_child(self._widgets.setdefault(item, _RowWidget(allow)).widget)
        )
        factory.connect(
            "bind", lambda _, item: self._widgets[item].show(key := self._key(item.get_item()), self.rows[key])
        )
        factory.connect("teardown", lambda _, item: self._widgets.pop(item, None))
        selection = Gtk.NoSelection(model=self._model)
        if selected:
            selection = Gtk.SingleSelection(model=self._model, autoselect=False)
            selection.connect(
                "notify::selected-item",
                lambda *_: selected((item := selection.get_selected_item()) and self._key(item)),
            )
        view = name(Gtk.ListView(model=selection, factory=factory, show_separators=True), title)
        icon, heading, text = empty
        self.widget = Gtk.Stack(vexpand=True)
        self.widget.add_named(Adw.StatusPage(icon_name=icon, title=heading, description=text), "empty")
        self.widget.add_named(Gtk.ScrolledWindow(child=view, hscrollbar_policy=Gtk.PolicyType.NEVER), "rows")

    def _key(self, entry: Any) -> str:
        return self._keys[int(entry.get_string())]

    def update(self, rows: Mapping[str, Row]) -> None:
        """Change the rows that have these keys, and add the others at the end."""
        count = len(self._keys)
        self._keys += [key for key in rows if key not in self.rows]
        self.rows.update(rows)
        for widget in self._widgets.values():
            if widget.key in rows:
                widget.show(widget.key, rows[widget.key])
        self._model.splice(count, 0, list(map(str, range(count, len(self._keys)))))
        self.widget.set_visible_child_name("rows" if self.rows else "empty")

    def replace(self, rows: Mapping[str, Row]) -> None:
        self._model.splice(0, len(self._keys), [])
        self.rows, self._keys = {}, []
        self.update(rows)
