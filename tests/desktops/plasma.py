"""KDE Plasma on Wayland."""

from tests.desktops.session import Session
from tests.support.desktop import SCREEN


class Plasma(Session):
    name = "KDE"

    def start_desktop(self, scale):
        self.env |= {"QT_QUICK_BACKEND": "software", "KDE_FULL_SESSION": "true"}
        size = [f"--{side}={pixels // scale}" for side, pixels in zip(("width", "height"), SCREEN, strict=True)]
        options = [f"--x11-display={self.screen.env['DISPLAY']}", "--xwayland", "--no-lockscreen", f"--scale={scale}"]
        self.start_compositor("kwin_wayland", *options, *size, self.reporter(), KWIN_COMPOSE="Q")
        self.join(**self.reported("DISPLAY", "WAYLAND_DISPLAY"), QT_QPA_PLATFORM="wayland")
        self.spawn("plasmashell")
        self.await_name("org.freedesktop.Notifications")
