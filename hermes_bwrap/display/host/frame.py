"""One window on the host's desktop, and its properties and messages for the window manager (ICCCM and EWMH)."""

import os
import socket
import struct
from typing import Self

from Xlib import X, Xatom, Xutil
from Xlib.protocol import event as events

from hermes_bwrap.display.geometry import Picture, Rectangle, Size
from hermes_bwrap.display.host import drags, sway
from hermes_bwrap.display.host.connection import XConnection
from hermes_bwrap.display.host.interface import FROM_APPLICATION, FROM_USER, FULLSCREEN, MAXIMIZED, Drag, WindowState

_EVENTS = (
    X.KeyPressMask
    | X.KeyReleaseMask
    | X.ButtonPressMask
    | X.ButtonReleaseMask
    | X.PointerMotionMask
    | X.EnterWindowMask
    | X.LeaveWindowMask
    | X.FocusChangeMask
    | X.StructureNotifyMask
    | X.PropertyChangeMask
)


class XFrame:
    """Implements `interface.Frame` as a top-level X window."""

    def __init__(self, server: XConnection, window_class: str, background: int) -> None:
        self._server = server
        self.window = server.root.create_window(
            0, 0, 1, 1, 0, X.CopyFromParent, background_pixel=background, event_mask=_EVENTS
        )
        self.id: int = self.window.id
        self.shown = False
        self._set("WM_CLASS", Xatom.STRING, f"{window_class}\0{window_class}\0".encode())
        self._set("WM_CLIENT_MACHINE", Xatom.STRING, socket.gethostname().encode())
        self._set("_NET_WM_PID", Xatom.CARDINAL, [os.getpid()])
        self._set("WM_PROTOCOLS", Xatom.ATOM, [server.atom("WM_DELETE_WINDOW")])
        self._set("XdndAware", Xatom.ATOM, [drags.VERSION])
        self.window.set_wm_hints(flags=Xutil.InputHint | Xutil.StateHint, input=1, initial_state=Xutil.NormalState)
        self.set_parent(None)

    def set_title(self, title: str) -> None:
        for name in ("_NET_WM_NAME", "WM_NAME"):
            self._set(name, self._server.atom("UTF8_STRING"), title.encode())

    def set_icon(self, icon: Picture) -> None:
        self._set("_NET_WM_ICON", Xatom.CARDINAL, [*icon.size, *(n for (n,) in struct.iter_unpack("=I", icon.pixels))])

    def set_limits(self, least: Size, most: Size) -> None:
        self.window.set_wm_normal_hints(
            flags=Xutil.PPosition | Xutil.PMinSize | Xutil.PMaxSize,
            min_width=least.width,
            min_height=least.height,
            max_width=most.width,
            max_height=most.height,
        )

    def set_parent(self, parent: Self | None) -> None:
        self._set("_NET_WM_WINDOW_TYPE", Xatom.ATOM, [self._server.atom(_TYPES[parent is not None])])
        if parent:
            self._set("WM_TRANSIENT_FOR", Xatom.WINDOW, [parent.window.id])

    def show(self, place: Rectangle, input_time: int | None) -> None:
        """Map the window. `input_time` is that of the input which asked for it, or 0 if it must not take the focus."""
        if input_time is not None:
            self._set("_NET_WM_USER_TIME", Xatom.CARDINAL, [input_time])
        self.window.configure(**place._asdict())
        self.window.map()
        self.shown = True

    def hide(self) -> Rectangle:
        """Withdraw the window, and return what `show` needs to put it back in the same place."""
        left, _, top, _ = [*self._server.value(self.window, "_NET_FRAME_EXTENTS"), 0, 0, 0, 0][:4]
        place, root = self.place(), self._server.root
        self.window.unmap()
        withdrawn = events.UnmapNotify(event=root, window=self.window, from_configure=False)  # in case it is minimised
        root.send_event(withdrawn, event_mask=X.SubstructureRedirectMask | X.SubstructureNotifyMask)
        self.shown = False
        return place._replace(x=place.x - left, y=place.y - top)

    def place(self) -> Rectangle:
        corner, shape = self._server.root.translate_coords(self.window, 0, 0), self.window.get_geometry()
        return Rectangle(corner.x, corner.y, shape.width, shape.height)

    def resize(self, size: Size) -> None:
        self.window.configure(**size._asdict())

    def states(self) -> set[WindowState]:
        atoms = set(self._server.value(self.window, "_NET_WM_STATE"))
        return {state for state in (MAXIMIZED, FULLSCREEN) if atoms >= set(map(self._server.atom, state))}

    def set_state(self, state: WindowState, wanted: bool) -> None:
        atoms = [self._server.atom(name) for name in state]
        if self.shown:
            self._server.ask_window_manager(self.window, "_NET_WM_STATE", wanted, *[*atoms, 0][:2], FROM_APPLICATION)
        else:
            others = set(self._server.value(self.window, "_NET_WM_STATE")) - set(atoms)
            self._set("_NET_WM_STATE", Xatom.ATOM, [*others, *(atoms if wanted else ())])

    def minimize(self) -> None:
        self._server.ask_window_manager(self.window, "WM_CHANGE_STATE", Xutil.IconicState)

    def set_startup_id(self, startup_id: str) -> None:
        self._set("_NET_STARTUP_ID", self._server.atom("UTF8_STRING"), startup_id.encode())

    def activate(self, input_time: int, source: int = FROM_APPLICATION) -> None:
        self._server.ask_window_manager(self.window, "_NET_ACTIVE_WINDOW", source, input_time)
        if source == FROM_USER:
            sway.focus(self.id)

    def start_drag(self, drag: Drag, button: int) -> None:
        """Have the window manager move or resize the window with the button that is down."""
        pointer = self._server.root.query_pointer()
        self._server.display.ungrab_pointer(X.CurrentTime)
        self._server.ask_window_manager(
            self.window, "_NET_WM_MOVERESIZE", pointer.root_x, pointer.root_y, drag, button, FROM_APPLICATION
        )

    def picture(self) -> Picture:
        """Return the pixels. The frame is moved to the screen's corner, since only what is on screen can be read."""
        self.window.configure(x=0, y=0)
        size = self.place().size
        return Picture(size, bytes(self.window.get_image(0, 0, *size, X.ZPixmap, 0xFFFFFFFF).data))

    def destroy(self) -> None:
        self.window.destroy()

    def _set(self, name: str, kind: int, value: bytes | list[int]) -> None:
        self.window.change_property(self._server.atom(name), kind, 8 if isinstance(value, bytes) else 32, value)


_TYPES = ("_NET_WM_WINDOW_TYPE_NORMAL", "_NET_WM_WINDOW_TYPE_DIALOG")
