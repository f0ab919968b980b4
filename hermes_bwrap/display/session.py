"""Join the two gates to the desktop: windows, input, the clipboard and cursors of one launch."""

import asyncio
import contextlib
import socket
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from hermes_bwrap.display import labels, pictures, weston
from hermes_bwrap.display.app_window import AppWindow, Identity
from hermes_bwrap.display.clipboard_gestures import ClipboardGestures
from hermes_bwrap.display.drop_bridge import DropBridge
from hermes_bwrap.display.geometry import Size
from hermes_bwrap.display.host.desktop import XDesktop
from hermes_bwrap.display.host.interface import INVISIBLE
from hermes_bwrap.display.input_router import InputRouter
from hermes_bwrap.display.recent_input import RecentInput
from hermes_bwrap.display.selection_bridge import GiveFiles, no_files
from hermes_bwrap.display.text_entry import InputMethod, TextEntry
from hermes_bwrap.display.wayland_gate import seat, selection, surfaces, text_input, toplevels
from hermes_bwrap.display.wayland_gate.client import Notice, Shared
from hermes_bwrap.display.wayland_gate.gate import WaylandGate
from hermes_bwrap.display.weston_outputs import WestonOutputs
from hermes_bwrap.display.window_list import WindowList, WindowListener
from hermes_bwrap.display.x11_gate.gate import XGate, made_by
from hermes_bwrap.profile.model import Permissions
from hermes_bwrap.sandbox.sockets import InnerSocket

# What the X server and the window manager spend on these, counted against the app's share of the launcher's time.
_COSTS = {
    toplevels.WindowOpened: 0.02,
    toplevels.WindowWish: 0.005,
    toplevels.WindowDrawn: 0.001,
}
CONFIRM_SECONDS = 5  # Chromium stands still while it waits for the clipboard
CURSOR_SECONDS = 0.01  # only the last cursor of this time is shown, so a flood of them cannot pile up


class Reports(Protocol):
    """Receives the display's log messages and warnings, and Weston's protocol violations."""

    def note(self, message: str) -> None: ...
    def warn(self, message: str) -> None: ...
    def weston_misbehaved(self, offence: str) -> None: ...


class _HostDialog:
    """A dialog of the desktop's, which closes by itself when the launch ends."""

    def ask_to_close(self) -> None:
        pass


class DisplaySession:
    """Creates the two gates, and routes the Wayland gate's notices to windows, input, clipboard and cursors."""

    def __init__(
        self,
        desktop: XDesktop,
        x_listener: socket.socket,
        weston_pid: Callable[[], int | None],
        identity: Identity,
        permissions: Permissions,
        listener: WindowListener,
        reports: Reports,
        main_size: Size | None = None,
        startup_id: str = "",
        input_listeners: Sequence[Callable[[str], None]] = (),
        give_files: GiveFiles = no_files,
        input_method: Callable[[TextEntry], InputMethod | None] = lambda entry: None,
        reads_for_menus: bool = False,
    ) -> None:
        self._desktop, self._scale = desktop, identity.scale
        self._listener = listener
        hidden_parent = desktop.hidden_window()
        self.gate_terms = terms = desktop.gate_terms(
            hidden_parent, weston.OUTPUTS, lambda segment: made_by(weston_pid(), segment)
        )
        shared, recent_input = Shared(desktop.main_monitor().size), RecentInput()
        self.x_gate = XGate(x_listener, desktop.address.connect(), terms, reports.weston_misbehaved)
        self.wayland_gate = WaylandGate(shared, self._handle, reports.note)
        outputs = WestonOutputs(desktop, hidden_parent, self.x_gate, self.wayland_gate)
        self.windows = WindowList(
            desktop, outputs, recent_input, identity, listener, self.wayland_gate.charging, main_size, startup_id
        )
        self.clipboard = ClipboardGestures(
            desktop, shared, recent_input, permissions, reports.warn, give_files, self._confirm_paste, reads_for_menus
        )
        self._drops = DropBridge(desktop, self.windows, give_files, reports.warn)
        self._recent_input = recent_input
        self._inputs = InputRouter(
            desktop,
            shared,
            self.windows,
            outputs,
            recent_input,
            self.clipboard,
            reports.warn,
            input_listeners,
            input_method,
        )
        self.keymap_loaded = self._inputs.keys.map_loaded
        self._cursors = desktop.cursors()
        self._next_cursor: seat.CursorSet | None = None

    async def open(self, wayland_listener: socket.socket, weston_socket: Callable[[], Awaitable[InnerSocket]]) -> None:
        """Start to serve the app, once Weston is up and the keyboard's map, which toolkits expect, has been read."""
        await self.x_gate.connected.wait()
        inner = await weston_socket()
        await self.keymap_loaded.wait()
        self.wayland_gate.open(wayland_listener, inner.connect)

    def close(self) -> None:
        self.wayland_gate.close()
        self.x_gate.release()
        self._drops.close()
        self._inputs.text.close()

    def set_hidden(self, is_hidden: bool, click_time: int = 0) -> None:
        """Hide the windows, and take back all that the user's last input allowed; or show them again."""
        with self._desktop.unless_lost():
            if is_hidden:
                self._inputs.release_all()
                self._recent_input.forget()
                self.clipboard.end_pastes()
            self.windows.set_hidden(is_hidden, click_time)

    def claim_input(self, seconds: float) -> bool:
        return self._recent_input.claim(seconds)

    def parent_id(self) -> int | None:
        return self.windows.in_use.frame.id if self.windows.in_use else None

    def below(self, window_id: int) -> AbstractContextManager[None]:
        return self.windows.below(window_id, follows_input=True)

    def note_input(self) -> None:
        if not self.windows.is_hidden:
            self._recent_input.note_press()

    @contextlib.contextmanager
    def dialog(self) -> Iterator[None]:
        self._listener.window_shown(window := _HostDialog())
        try:
            yield
        finally:
            self._listener.window_gone(window, False)

    def is_running(self) -> bool:
        return self.wayland_gate.has_living_peer()

    async def _confirm_paste(self) -> bool:
        window, picture = self._inputs.under_pointer, labels.button("Paste", self._scale)
        return window is not None and await self._desktop.is_button_clicked(window.frame, picture, CONFIRM_SECONDS)

    def _handle(self, notice: Notice) -> None:
        if not self._desktop.is_lost:
            with self._desktop.unless_lost():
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
                self.clipboard.handle(notice)
            case selection.DropWanted():
                self._drops.app_wants(notice)
            case text_input.FieldChanged():
                self._inputs.text.update()
            case seat.ButtonDelivered():
                self._inputs.button_delivered()
            case seat.CursorSet() if self._window_for(notice):
                if self._next_cursor is None:
                    asyncio.get_running_loop().call_later(CURSOR_SECONDS, self._show_cursor)
                self._next_cursor = notice
            case surfaces.WindowMade():
                self._listener.window_made()

    def _window_for(self, cursor: seat.CursorSet) -> AppWindow | None:
        """Return the window under the pointer, if it is of the connection that set this cursor.

        GTK has a connection of its own, and goes on animating its busy cursor after its dialog has closed.
        """
        window = self._inputs.under_pointer
        return window if window and any(toplevel.client is cursor.client for toplevel in window.stack) else None

    def _show_cursor(self) -> None:
        cursor, self._next_cursor = self._next_cursor, None
        if cursor and (window := self._window_for(cursor)) and not self._desktop.is_lost:
            with self._desktop.unless_lost(), self.wayland_gate.charging():
                if picture := pictures.read_picture(cursor.pixels) if cursor.pixels else INVISIBLE:
                    self._cursors.show(window.frame, picture, cursor.hotspot)
