"""XFCE's window manager, settings and notifications, on X11."""

from pathlib import Path

from tests.desktops.session import Session
from tests.support.waiting import until


class Xfce(Session):
    name, kind = "XFCE", "x11"

    def start_desktop(self, scale):
        self.join(**{name: self.screen.env[name] for name in ("DISPLAY", "XAUTHORITY")})
        helper = f"Type=X-XFCE-Helper\nName=Own\nX-XFCE-Category=WebBrowser\nX-XFCE-Commands={self.user.home}/browser\n"
        helper += f'X-XFCE-CommandsWithParameter={self.user.home}/browser "%s"\n'
        self.user.write(".local/share/xfce4/helpers/own.desktop", f"[Desktop Entry]\n{helper}")
        self.user.write(".config/xfce4/helpers.rc", "WebBrowser=own\n")  # XFCE has its own choice of browser
        self.set("xsettings", "/Gdk/WindowScalingFactor", "int", scale)
        for name in ("/Net/ThemeName", "/Net/IconThemeName"):  # XFCE's own are not installed
            self.set("xsettings", name, "string", "Adwaita")
        self.user.write(".config/gtk-3.0/gtk.css", "button label { color: black; }")  # or too pale to be read back
        self.spawn("xfsettingsd", "--disable-wm-check")
        until(lambda: self.x11.x.get_selection_owner(self.x11.x.get_atom("_XSETTINGS_S0")), "XFCE's settings")
        self.spawn("xfwm4")
        self.spawn(*Path("/usr/lib").glob("*/xfce4/notifyd/xfce4-notifyd"))
        until(lambda: self.x11.property(self.x11.root.id, "_NET_WORKAREA"), "the window manager")
        self.await_name("org.freedesktop.Notifications")

    def set(self, channel, name, kind, value):
        self.run("xfconf-query", "--channel", channel, "--property", name, "--create", "--type", kind, "--set", value)

    def copy(self, text):
        self.x11.copy(text)

    def pasted(self):
        return (self.x11.pasted() or b"").decode()

    def do_not_disturb(self):
        self.set("xfce4-notifyd", "/do-not-disturb", "bool", "true")

    def turn_dark(self):
        self.run("gsettings", "set", "org.gnome.desktop.interface", "color-scheme", "prefer-dark")
