"""GNOME Shell on Wayland."""

import re

from tests.desktops.session import Session
from tests.support.desktop import SCREEN
from tests.support.waiting import until

INTERFACE = "org.gnome.desktop.interface"


class Gnome(Session):
    name = "GNOME"

    def start_desktop(self, scale):
        self.run("gsettings", "set", INTERFACE, "scaling-factor", scale)
        self.run("gsettings", "set", INTERFACE, "enable-animations", "false")
        self.run("gsettings", "set", "org.gnome.shell", "welcome-dialog-last-shown-version", "'999'")
        self.run("gsettings", "set", "org.gnome.mutter", "experimental-features", "[]")  # a nested one would not scale
        self.user.write(".local/share/gnome-shell/lock-warning-shown", "")  # it would stay, and hold back all others
        size = {
            "MUTTER_DEBUG_DUMMY_MODE_SPECS": "{}x{}".format(*SCREEN),
            "MUTTER_DEBUG_DUMMY_MONITOR_SCALES": str(scale),
        }
        self.start_compositor("gnome-shell", "--nested", "--wayland", "--unsafe-mode", **size)
        log = self.folder / "gnome-shell.log"
        until(lambda: "GNOME Shell started" in log.read_text(), "GNOME Shell", seconds=90)
        display = re.search(r"public X11 display (:\d+)", log.read_text())[1]
        (cookie,) = self.user.runtime.glob(".mutter-Xwaylandauth.*")
        self.join(DISPLAY=display, XAUTHORITY=str(cookie), WAYLAND_DISPLAY="wayland-0")
        self.spawn("/usr/libexec/gsd-xsettings")
        self.spawn("gjs", "-m", "/usr/share/gnome-shell/org.gnome.Shell.Notifications")
        self.await_name("org.freedesktop.Notifications")
        until(lambda: "Xft.dpi" in self.run("xrdb", "-query"), "GNOME's settings")
        self.evaluate("Main.overview.hide()")
        self.click(5, 600)  # a nested GNOME 48 passes on no pointer event before the first click

    def evaluate(self, code):
        return self.call("org.gnome.Shell", "/org/gnome/Shell", "org.gnome.Shell.Eval", repr(code))

    def do_not_disturb(self):
        self.run("gsettings", "set", "org.gnome.desktop.notifications", "show-banners", "false")

    def turn_dark(self):
        self.run("gsettings", "set", INTERFACE, "color-scheme", "prefer-dark")
