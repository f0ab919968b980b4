"""Sway, with mako."""

from tests.desktops.session import Session
from tests.support.desktop import SCREEN


class Sway(Session):
    name = "sway"
    enlarges_x11 = True

    def start_desktop(self, scale):
        output = "output * mode {}x{} scale {}".format(*SCREEN, scale)
        self.user.write(
            ".config/sway/config", f"{output}\nswaybg_command -\nbindsym Mod1+F4 kill\nexec {self.reporter()}\n"
        )
        self.start_compositor("sway", WLR_BACKENDS="x11", WLR_RENDERER="pixman")
        self.join(**self.reported("DISPLAY", "WAYLAND_DISPLAY", "SWAYSOCK"))
        self.spawn("mako")
        self.await_name("org.freedesktop.Notifications")

    def leave(self, window):
        self.run("swaymsg", "workspace", 2)

    def do_not_disturb(self):
        self.user.write(".config/mako/config", "invisible=1\n")
        self.run("makoctl", "reload")

    def turn_dark(self):
        self.run("gsettings", "set", "org.gnome.desktop.interface", "color-scheme", "prefer-dark")
