"""The page of what has changed since a checkpoint: the files, the diff of one, and undo."""

from typing import Any

from hermes_bwrap.panel.gtk.channel import Channel
from hermes_bwrap.panel.gtk.dialogs import confirm
from hermes_bwrap.panel.gtk.rows import Rows
from hermes_bwrap.panel.gtk.toolkit import Gdk, Gtk, box, button, label, name

_LATEST_START = "The start of the latest launch"
_EMPTY = ("document-edit-symbolic", "No changes", "What changes in a project or in the exchange folder is listed here.")
_BACKGROUNDS = {"+": "rgba(46, 194, 126, 0.2)", "-": "rgba(224, 27, 36, 0.2)", "@": "rgba(53, 132, 228, 0.15)"}


class ChangesPage:
    """Shows the changes. It reads them whenever it comes into sight, and on request."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._checkpoints: list[list[Any]] = []  # each one's id and text
        self._since: int | None = None
        self._path: str | None = None
        self._is_reading_diff = False
        self._choices = Gtk.StringList.new([_LATEST_START])
        self._chooser = name(Gtk.DropDown(model=self._choices, hexpand=True), "Since")
        self._on_choice = self._chooser.connect("notify::selected", lambda *_: self._choose())
        self._files = Rows("Changed files", _EMPTY, selected=self._select)
        self._diff = name(
            Gtk.TextView(editable=False, monospace=True, left_margin=12, top_margin=6, accepts_tab=False), "Diff"
        )
        for sign, colour in _BACKGROUNDS.items():
            (parsed := Gdk.RGBA()).parse(colour)
            self._diff.get_buffer().create_tag(sign, paragraph_background_rgba=parsed)
        self._diff_pane = Gtk.ScrolledWindow(child=self._diff, visible=False, height_request=120)
        self._undo_one = button("Undo this file", lambda: self._undo([self._path] if self._path else []))
        self._undo_all = button("Undo all", lambda: self._undo([]), "destructive-action")
        taking = button("Take a checkpoint", lambda: channel.call("checkpoint", lambda _: self._read(), self.widget))
        self._count = label("", "dim-label", hexpand=True)
        self._unseen = label("", "caption", "dim-label", margin_start=12, margin_end=12, margin_top=6, visible=False)
        self.widget = box(
            box(
                label("Since", wrap=False),
                self._chooser,
                button("Refresh", self._read, icon="view-refresh-symbolic"),
                is_row=True,
                margin=12,
            ),
            Gtk.Paned(
                orientation=Gtk.Orientation.VERTICAL,
                start_child=self._files.widget,
                end_child=self._diff_pane,
                position=200,
                shrink_end_child=False,
            ),
            self._unseen,
            box(taking, self._count, self._undo_one, self._undo_all, is_row=True, margin=12),
            spacing=0,
        )
        self.widget.connect("map", lambda _: self._read())
        self._select(None)

    def _choose(self) -> None:
        place = self._chooser.get_selected()
        self._since = self._checkpoints[place - 1][0] if place else None
        self._read()

    def _read(self) -> None:
        since = self._since
        self._show_rows({})
        self._count.set_label("Reading…")
        self._channel.call(
            "changes",
            lambda found: self._show(found) if since == self._since else None,
            failed=lambda: self._show_rows({}),
            since=since,
        )

    def _show(self, found: dict[str, Any]) -> None:
        if found["checkpoints"] != self._checkpoints:
            self._checkpoints, ids = found["checkpoints"], [None, *(number for number, _ in found["checkpoints"])]
            with self._chooser.handler_block(self._on_choice):
                self._choices.splice(1, self._choices.get_n_items() - 1, [text for _, text in self._checkpoints])
                self._chooser.set_selected(ids.index(self._since) if self._since in ids else 0)
        self._show_rows(found["rows"])
        self._unseen.set_label(found["unseen"])
        self._unseen.set_visible(bool(found["unseen"]))

    def _show_rows(self, rows: dict[str, Any]) -> None:
        self._files.replace(rows)
        self._count.set_label(f"{len(rows):,} changed" if rows else "")
        self._undo_all.set_sensitive(bool(rows))

    def _select(self, path: str | None) -> None:
        self._path = path
        self._undo_one.set_sensitive(path is not None)
        self._diff_pane.set_visible(path is not None)
        self._diff.get_buffer().set_text("")
        self._read_diff()

    def _read_diff(self) -> None:
        """Read one at a time, so that running through the list with an arrow key starts no flood of them."""

        def finish(lines: list[str] | None = None) -> None:
            self._is_reading_diff = False
            if path != self._path:
                self._read_diff()
            elif lines is not None:
                self._show_diff(lines)

        if (path := self._path) is not None and not self._is_reading_diff:
            self._is_reading_diff = True
            self._channel.call("diff", finish, failed=finish, since=self._since, path=path)

    def _show_diff(self, lines: list[str]) -> None:
        (text := self._diff.get_buffer()).set_text("" if lines else "There are no lines to compare.")
        for line in lines:
            tags = [line[0]] if line[:1] in _BACKGROUNDS else []
            text.insert_with_tags_by_name(text.get_end_iter(), f"{line}\n", *tags)

    def _undo(self, paths: list[str]) -> None:
        def undo() -> None:
            self._channel.call("undo", lambda _: self._read(), self.widget, since=since, paths=chosen)

        since, chosen = self._since, paths or list(self._files.rows)
        what = self._files.rows[chosen[0]]["title"] if len(chosen) == 1 else f"all {len(chosen):,} changes"
        body = "Added files are removed, and the others are put back. A checkpoint is taken first. Commits stay."
        confirm(self.widget, f"Undo {what}?", body, "Undo", undo)
