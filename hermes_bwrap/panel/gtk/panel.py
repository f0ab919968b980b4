"""The panel's window: its pages, the state of the launch, its waiting questions, and what actions have said."""

from collections.abc import Callable
from typing import Any

from hermes_bwrap.panel.gtk import dialogs, toolkit
from hermes_bwrap.panel.gtk.access_page import AccessPage
from hermes_bwrap.panel.gtk.changes_page import ChangesPage
from hermes_bwrap.panel.gtk.channel import Channel
from hermes_bwrap.panel.gtk.rows import Rows
from hermes_bwrap.panel.gtk.toolkit import Adw, Gtk, Pango, box, button, label, name

_NO_ACTIVITY = (
    "network-transmit-receive-symbolic",
    "Nothing yet",
    "Hosts are listed as they are contacted or refused.",
)
_NOT_VERIFIED = ("security-high-symbolic", "Not checked yet", "Verify tries, with decoys, to get out of each sandbox.")


def _activity_page(channel: Channel) -> Any:
    def allow(key: str) -> None:
        def done(_: object) -> None:
            rows.update({key: {**rows.rows[key], "grant": None, "status": "Allowed now", "style": "success"}})

        def send() -> None:
            channel.call("grant", done, **grant)

        grant = rows.rows[key]["grant"]
        if warning := rows.rows[key].get("warning"):
            dialogs.confirm(rows.widget, f"Allow {grant['value']}?", warning, "Allow", send)
        else:
            send()

    rows = Rows("Hosts and notices", _NO_ACTIVITY, allow=allow)
    channel.follow("activity", rows.update)
    return rows.widget


def _verify_page(channel: Channel) -> Any:
    def run() -> None:
        rows.replace({})
        summary.set_css_classes([])
        summary.set_label("Checking…")
        channel.call("verify", show, running, failed=lambda: summary.set_label(""))

    def show(result: dict[str, Any]) -> None:
        summary.set_css_classes(["heading", "success" if result["holds"] else "error"])
        summary.set_label(result["summary"])
        rows.replace(result["rows"])

    rows, summary = Rows("Checks", _NOT_VERIFIED), label(hexpand=True, accessible_role=Gtk.AccessibleRole.STATUS)
    running = button("Run the checks", run, "suggested-action")
    return box(rows.widget, box(summary, running, is_row=True, margin=12), spacing=0)


class PanelWindow:
    """The window with all the pages.

    Questions and messages appear at the bottom, so that nothing that a sandbox does moves a button.
    """

    def __init__(self, closed: Callable[[], None]) -> None:
        self._channel = channel = Channel(self._tell, closed)
        self._launch: dict[str, Any] = {}
        pages = Adw.ViewStack(vexpand=True, vhomogeneous=False)
        for widget, title, icon in (
            (AccessPage(channel).widget, "Access", "changes-prevent-symbolic"),
            (_activity_page(channel), "Activity", _NO_ACTIVITY[0]),
            (ChangesPage(channel).widget, "Changes", "document-edit-symbolic"),
            (_verify_page(channel), "Verify", _NOT_VERIFIED[0]),
        ):
            pages.add_titled(widget, title, title).set_icon_name(icon)
        self._title = Adw.WindowTitle()
        self._start = button("Start", lambda: channel.call("start"), "suggested-action")
        self._pause = button("Pause", lambda: channel.call("pause", paused=not self._launch["is_paused"]))
        self._stop = button("Stop", lambda: channel.call("stop", busy=self._stop))
        header = Adw.HeaderBar(title_widget=self._title)
        for each in (self._start, self._pause, self._stop):
            each.set_visible(False)
            header.pack_start(each)

        self._message = label(hexpand=True, selectable=True, lines=8, ellipsize=Pango.EllipsizeMode.END, wrap=True)
        hiding = button("Dismiss", lambda: self._messages.set_visible(False), "flat", icon="window-close-symbolic")
        self._messages = self._bar(self._message, hiding)
        self._waiting = label("", "heading", hexpand=True, ellipsize=Pango.EllipsizeMode.END)
        self._questions = self._bar(
            self._waiting, button("Answer…", lambda: self._answer(self._launch["questions"]), "suggested-action")
        )
        switcher = Adw.ViewSwitcher(stack=pages, policy=Adw.ViewSwitcherPolicy.WIDE, halign=Gtk.Align.CENTER)
        parts = (header, box(switcher, margin=6), Gtk.Separator(), pages, self._messages, self._questions)
        self.window = Adw.Window(default_width=680, default_height=720, content=box(*parts, spacing=0))
        self.window.connect("close-request", lambda _: closed())
        self.window.add_shortcut(
            Gtk.Shortcut.new(Gtk.ShortcutTrigger.parse_string("<Control>w"), Gtk.NamedAction.new("window.close"))
        )
        channel.follow("access", self._show_name)
        channel.follow("launch", self._show_launch)

    def _bar(self, *children: Any) -> Any:
        row = box(*children, is_row=True, margin=12)
        return box(Gtk.Separator(), row, spacing=0, visible=False, accessible_role=Gtk.AccessibleRole.ALERT)

    def _tell(self, text: str, is_error: bool) -> None:
        self._message.set_label(text)
        self._message.set_css_classes(["error"] if is_error else [])
        self._messages.set_visible(True)

    def _show_name(self, access: dict[str, Any]) -> None:
        self._title.set_title(f"Sandbox of {access['name']}")
        self.window.set_title(f"Sandbox of {access['name']}")

    def _show_launch(self, launch: dict[str, Any] | None) -> None:
        self._launch = launch = launch or {}
        is_paused, questions = bool(launch.get("is_paused")), launch.get("questions", ())
        state = "The agent is paused" if is_paused else "Running"
        self._title.set_subtitle(f"{state}, {launch['megabytes']:,} MB" if launch else "Not running")
        self._start.set_visible(not launch)
        self._pause.set_visible(bool(launch.get("has_agent")))
        self._pause.set_label(verb := "Resume" if is_paused else "Pause")
        name(self._pause, verb)
        self._stop.set_visible(bool(launch))
        self._questions.set_visible(bool(questions))
        if questions:
            more = f" (and {len(questions) - 1} more)" if questions[1:] else ""
            self._waiting.set_label(questions[-1]["summary"] + more)

    def _answer(self, questions: list[dict[str, Any]]) -> None:
        """Show the latest of these. Skip leads to the one before it."""
        *older, question = questions
        dialogs.ask(
            self.window,
            question,
            lambda key: self._channel.call("answer", number=question["number"], choice=key),
            (lambda: self._answer(older)) if older else None,
        )


def main() -> None:
    loop = toolkit.start("Panel")
    PanelWindow(loop.quit).window.present()
    loop.run()
