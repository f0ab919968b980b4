"""The one screen that the app sees. Weston's outputs are windows, so they stay hidden."""

from hermes_bwrap.display.wayland_gate.client import Local

MODE_CURRENT_AND_PREFERRED = 3
REFRESH_MILLIHERTZ = 60_000
MILLIMETRES_PER_PIXEL = 25.4 / 96
SCALE_ONE = 120


class Output(Local):
    """wl_output. It describes one screen of the size in `Shared.screen`."""

    most = 16

    def created(self) -> None:
        screen = self.client.shared.screen
        self.tell_app("geometry", 0, 0, *screen.times(MILLIMETRES_PER_PIXEL), 0, "hermes-bwrap", "screen", 0)
        self.tell_app("mode", MODE_CURRENT_AND_PREFERRED, *screen, REFRESH_MILLIHERTZ)
        if self.version >= 2:
            self.tell_app("scale", 1)
            self.tell_app("done")


class FractionalScale(Local):
    """wp_fractional_scale_v1. The scale is always 1, as on X11.

    The app scales itself by the desktop's setting. Chromium does so only if this interface exists.
    """

    def created(self) -> None:
        self.tell_app("preferred_scale", SCALE_ONE)
