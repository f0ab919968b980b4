"""xdg_surface: the part that top-level windows and popups share."""

from collections.abc import Callable
from typing import Protocol

from hermes_bwrap.display.gate_buffers import ProtocolError
from hermes_bwrap.display.geometry import Rectangle
from hermes_bwrap.display.wayland_gate.client import Resource
from hermes_bwrap.display.wayland_gate.surfaces import Surface


class Role(Protocol):
    """What an xdg_surface delegates to: a top-level window or a popup."""

    def adopt(self, base: "ShellSurface", *details: object) -> None: ...
    def geometry_set(self, geometry: Rectangle) -> None: ...
    def configured_by_weston(self, serial: int) -> None: ...
    def acknowledged_by_app(self, serial: int) -> None: ...


class ShellSurface(Resource):
    """xdg_surface. It passes geometry and configure messages to its role."""

    most = 512
    surface: Surface
    role: Role | None = None

    def request_get_toplevel(self, role: Role, *details: object) -> None:
        if self.role:
            raise ProtocolError("an xdg_surface was given a second role")
        self.role = role
        role.adopt(self, *details)

    request_get_popup = request_get_toplevel

    def request_set_window_geometry(self, *values: int) -> None:
        if self.role:
            self.role.geometry_set(Rectangle(*values))

    def request_ack_configure(self, serial: int) -> None:
        if self.role:
            self.role.acknowledged_by_app(serial)

    def event_configure(self, serial: int) -> None:
        if self.role and self.alive:
            self.role.configured_by_weston(serial)


class Shell(Resource):
    """xdg_wm_base. It links each xdg_surface to its wl_surface."""

    _on_pong: Callable[[], None] | None = None

    def ping(self, then: Callable[[], None]) -> None:
        """Call `then` once the app has handled all that it was sent so far."""
        self._on_pong = then
        self.tell_app("ping", 0)  # a serial that Weston never uses

    def request_pong(self, serial: int) -> None:
        if serial:
            self.client.pass_on()
        elif then := self._on_pong:
            self._on_pong = None
            then()

    def request_get_xdg_surface(self, base: ShellSurface, surface: Surface) -> None:
        base.surface = surface
        self.client.pass_on()
