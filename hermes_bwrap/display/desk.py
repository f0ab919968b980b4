"""Wire the two gates and the host's side together."""

import asyncio
import socket
from collections.abc import Callable
from typing import Protocol

from hermes_bwrap.display import pictures, weston
from hermes_bwrap.display.activity import Activity
from hermes_bwrap.display.clipboard import Clipboard
from hermes_bwrap.display.host.cursors import INVISIBLE, Cursors
from hermes_bwrap.display.host.server import Extension, Server
from hermes_bwrap.display.inputs import Inputs
from hermes_bwrap.display.outputs import Outputs
from hermes_bwrap.display.wayland import seat, selection, surfaces, toplevels
from hermes_bwrap.display.wayland.client import Notice, Shared
from hermes_bwrap.display.wayland.gate import WaylandGate
from hermes_bwrap.display.window import Identity
from hermes_bwrap.display.windows import Watcher, Windows
from hermes_bwrap.display.x11.core import Terms
from hermes_bwrap.display.x11.gate import XGate, made_by
from hermes_bwrap.profile.model import Permissions

# What the X server and the window manager spend on these, counted against the app's share of the launcher's time.
_COSTS = {
    toplevels.WindowOpened: 0.02,
    toplevels.WindowWish: 0.005,
    toplevels.WindowDrawn: 0.001,
}
CURSOR_SECONDS = 0.01  # only the last cursor of this time is shown, so a flood of them cannot pile up
_XLIB_READS = ("RESOURCE_MANAGER", "_NET_SUPPORTED", "_XKB_RULES_NAMES")


class Reports(Protocol):
    """What the display has to say to the launch."""

    def note(self, message: str) -> None: ...
    def warn(self, message: str) -> None: ...
    def weston_misbehaved(self, offence: str) -> None: ...


class Desk:
    def __init__(
        self,
        server: Server,
        x_listener: socket.socket,
        weston_pid: Callable[[], int | None],
        identity: Identity,
        permissions: Permissions,
        watcher: Watcher,
        reports: Reports,
    ) -> None:
        self._server = server
        self._watcher = watcher
        shelf = server.hidden_window()
        terms = Terms(
            cookie=server.address.cookie,
            root=server.root.id,
            parent=shelf.id,
            shm_opcode=Extension(server, "MIT-SHM").opcode,
            xkb_opcode=Extension(server, "XKEYBOARD").opcode,
            readable_properties=frozenset(map(server.atom, _XLIB_READS)),
            most_windows=weston.OUTPUTS,
            owns_segment=lambda segment: made_by(weston_pid(), segment),
        )
        shared, activity = Shared(server.main_monitor().size), Activity()
        self.x_gate = XGate(x_listener, server.address.connect(), terms, reports.weston_misbehaved)
        self.wayland_gate = WaylandGate(shared, self._handle, reports.note)
        outputs = Outputs(server, shelf, self.x_gate, self.wayland_gate)
        self.windows = Windows(server, outputs, activity, identity, watcher, self.wayland_gate.charging)
        self._clipboard = Clipboard(server, shared, activity, permissions, reports.warn)
        self._inputs = Inputs(server, shared, self.windows, outputs, activity, self._clipboard, reports.warn)
        self.keymap_loaded = self._inputs.keys.map_loaded
        self._cursors = Cursors(server)
        self._next_cursor: seat.CursorSet | None = None

    def close(self) -> None:
        self.wayland_gate.close()
        self.x_gate.release()

    def _handle(self, notice: Notice) -> None:
        if not self._server.is_lost:
            with self._server.unless_lost():
                self._route(notice)
        self.wayland_gate.charge(_COSTS.get(type(notice), 0))

    def _route(self, notice: Notice) -> None:
        match notice:
            case toplevels.WindowWish(wish=toplevels.Wish.DRAG):
                if window := self.windows.of(notice.window):
                    self._inputs.start_drag(window, notice.edges)
            case toplevels.WindowNotice():
                self.windows.handle(notice)
                self._inputs.windows_changed()
            case _ if isinstance(notice, selection.SelectionNotice):
                self._clipboard.handle(notice)
            case seat.ButtonDelivered():
                self._inputs.button_delivered()
            case seat.CursorSet():
                if self._next_cursor is None:
                    asyncio.get_running_loop().call_later(CURSOR_SECONDS, self._show_cursor)
                self._next_cursor = notice
            case surfaces.WindowMade():
                self._watcher.window_made()

    def _show_cursor(self) -> None:
        cursor, self._next_cursor = self._next_cursor, None
        if cursor and self._inputs.under_pointer and not self._server.is_lost:
            with self._server.unless_lost(), self.wayland_gate.charging():
                if picture := pictures.read_picture(cursor.pixels) if cursor.pixels else INVISIBLE:
                    self._cursors.show(self._inputs.under_pointer.frame.window, picture, cursor.hotspot)
