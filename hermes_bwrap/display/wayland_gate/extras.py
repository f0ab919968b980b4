"""Window protocols that Weston lacks and the gate answers: decoration, activation, icons."""

from hermes_bwrap.display.wayland_gate.client import Local
from hermes_bwrap.display.wayland_gate.surfaces import Buffer, Pixels, Surface
from hermes_bwrap.display.wayland_gate.toplevels import Toplevel, Wish

CLIENT_SIDE = 1
SERVER_SIDE = 2
ICON_SIDE = 128


class Decoration(Local):
    """zxdg_toplevel_decoration_v1. An app may draw its own title bar, but the host's, with the mark, stays."""

    def request_set_mode(self, mode: int) -> None:
        self.tell_app("configure", CLIENT_SIDE if mode == CLIENT_SIDE else SERVER_SIDE)

    def request_unset_mode(self) -> None:
        self.tell_app("configure", SERVER_SIDE)


class DecorationManager(Local):
    """zxdg_decoration_manager_v1. A window starts with server-side decoration."""

    def request_get_toplevel_decoration(self, decoration: Decoration, _window: Toplevel) -> None:
        decoration.request_unset_mode()


class ActivationToken(Local):
    """xdg_activation_token_v1. Every token is the same, and none is checked."""

    def request_commit(self) -> None:
        self.tell_app("done", "unused")  # the host's side decides by the user's input, not by a token


class Activation(Local):
    """xdg_activation_v1. It passes a window's request for the focus to the host's side."""

    def request_activate(self, _token: str, surface: Surface) -> None:
        for window in self.client.every(Toplevel):
            if window.base.surface is surface:
                window.wish(Wish.ACTIVATE)


class Icon(Local):
    """xdg_toplevel_icon_v1. It keeps the widest buffer that is added."""

    pixels: Pixels | None = None

    def request_add_buffer(self, buffer: Buffer, _scale: int) -> None:
        if buffer.pixels and (self.pixels is None or buffer.pixels.size > self.pixels.size):
            self.pixels = buffer.pixels

    def destroyed(self) -> None:
        self.pixels = None


class IconManager(Local):
    """xdg_toplevel_icon_manager_v1. It sets a window's icon."""

    def created(self) -> None:
        self.tell_app("icon_size", ICON_SIDE)
        self.tell_app("done")

    def request_set_icon(self, window: Toplevel, icon: Icon | None) -> None:
        window.untrusted_icon = icon.pixels if icon else None
        window.described()
