"""Read GTK windows as a screen reader does, through AT-SPI, and click on what is found there with the real pointer."""

import contextlib
import socket
from typing import NamedTuple

from jeepney import DBusAddress, DBusErrorResponse, new_method_call
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

from tests.support.notices import CONFIGURATION
from tests.support.waiting import until

_ROOT = ("org.a11y.atspi.Registry", "/org/a11y/atspi/accessible/root")
_STATES = {"checked": 4, "focused": 12, "sensitive": 24}


class Widget(NamedTuple):
    address: tuple
    role: str
    name: str
    window: str  # its title


class ScreenReader:
    """It also gives the user GTK, which the tests otherwise hide."""

    def __init__(self, desktop, user):
        self.desktop, path = desktop, desktop.folder / "at-spi"
        (desktop.folder / "at-spi.conf").write_text(CONFIGURATION.format(path))
        desktop.spawn("dbus-daemon", f"--config-file={desktop.folder}/at-spi.conf")
        with socket.socket(socket.AF_UNIX) as trial:
            until(lambda: trial.connect_ex(str(path)) == 0, "the accessibility bus")
        address = {"AT_SPI_BUS_ADDRESS": f"unix:path={path}"}
        desktop.spawn("/usr/libexec/at-spi2-registryd", env=desktop.env | address)
        user.env |= address
        user.env.pop("GI_TYPELIB_PATH", None)
        self._bus = open_dbus_connection(address["AT_SPI_BUS_ADDRESS"])
        until(lambda: self._call(_ROOT, "Accessible.GetChildren"), "the registry")

    def _call(self, address, method, signature=None, *arguments):
        interface, _, member = (method if method.startswith("org.") else f"org.a11y.atspi.{method}").rpartition(".")
        call = new_method_call(DBusAddress(address[1], address[0], interface), member, signature, arguments)
        with contextlib.suppress(DBusErrorResponse):  # it has just gone
            return unwrap_msg(self._bus.send_and_get_reply(call, timeout=30))
        return None

    def _below(self, address, window=None):
        for child in (self._call(address, "Accessible.GetChildren") or [[]])[0]:
            role = self._call(child, "Accessible.GetRoleName")
            name = self._call(child, "org.freedesktop.DBus.Properties.Get", "ss", "org.a11y.atspi.Accessible", "Name")
            if role and name:
                title = window if window is not None or address == _ROOT else name[0][1]
                yield Widget(child, role[0], name[0][1], title)
                yield from self._below(child, title)

    def widgets(self):
        return self._below(_ROOT)

    def text(self):
        return "\n".join(widget.name for widget in self.widgets() if widget.name)

    def await_text(self, words):
        return until(lambda: words in (text := self.text()) and text, f"the text {words}")

    def has(self, widget, state):
        return bool((self._call(widget.address, "Accessible.GetState") or [[0]])[0][0] >> _STATES[state] & 1)

    def find(self, name, role="button"):
        """Wait for one that can be used."""
        names = (name, f"{name} {name}", f"_{name} {name}")  # as GTK 4.8 names the buttons of dialogs
        matching = lambda: (each for each in self.widgets() if each.name in names and role in each.role)  # noqa: E731
        try:
            return until(lambda: next((each for each in matching() if self.has(each, "sensitive")), None), name)
        except AssertionError as error:
            error.add_note(str([each[1:3] for each in self.widgets() if role in each.role or name in each.name]))
            raise

    def window_of(self, widget):
        titled = lambda: [each for each in self.desktop.windows() if self.desktop.title(each) == widget.window]  # noqa: E731
        return until(titled, f"the window {widget.window}")[-1]

    def middle(self, widget):
        """Its place in its X window."""
        window = self.window_of(widget)
        x, y, width, height = until(lambda: (box := self._extents(widget))[2] and box, "its place")
        left, _, top, _ = self.desktop.property(window, "_GTK_FRAME_EXTENTS") or [0] * 4
        return window, left + x + width // 2, top + y + height // 2

    def _extents(self, widget):
        return self._call(widget.address, "Component.GetExtents", "u", 1)[0]

    def click(self, name, role="button"):
        window, x, y = self.middle(self.find(name, role))
        self.desktop.point(window, x + 1, y)
        self.desktop.click(window, x, y)

    def activate(self, name, role="button"):
        """As a screen reader's user does. It also reaches what is scrolled out of sight."""
        assert self._call(self.find(name, role).address, "Action.DoAction", "i", 0) == (True,)

    def type_into(self, name, text):
        entry = self.find(name, "text")
        assert self._call(entry.address, "EditableText.SetTextContents", "s", text) == (True,)

    def content(self, name):
        return self._call(self.find(name, "text").address, "Text.GetText", "ii", 0, 1 << 20)[0]

    def choose_folder(self, path):
        """In GTK's own file chooser, which has the focus."""
        self.find("Cancel")
        self.desktop.do("key", "ctrl+l", "type", f"{path}/")
        self.click("Open")
