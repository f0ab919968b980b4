"""Top-level windows. The app is configured by the host's window, not by Weston, to which all are full screen."""

from collections import deque
from enum import Enum, IntEnum, auto

from hermes_bwrap.display.geometry import NO_SIZE, Rectangle, Size
from hermes_bwrap.display.wayland_gate import wire
from hermes_bwrap.display.wayland_gate.client import Notice, Resource
from hermes_bwrap.display.wayland_gate.output import Output
from hermes_bwrap.display.wayland_gate.shell import ShellSurface
from hermes_bwrap.display.wayland_gate.surfaces import Pixels

MAX_TITLE_CHARACTERS = 1024
MAX_UNANSWERED_CONFIGURES = 64


class State(IntEnum):
    """The values of xdg_toplevel.state that the gate sends."""

    MAXIMIZED = 1
    FULLSCREEN = 2
    ACTIVATED = 4


class Wish(Enum):
    """A change to its window that the app requests. The host's side may refuse it."""

    MAXIMIZE = auto()
    UNMAXIMIZE = auto()
    FULLSCREEN = auto()
    UNFULLSCREEN = auto()
    MINIMIZE = auto()
    ACTIVATE = auto()
    DRAG = auto()


class WindowNotice(Notice):
    """A notice about one top-level window."""

    window: "Toplevel"


class WindowOpened(WindowNotice):
    """A new window waits for `place` and its first `configure`."""


class WindowDescribed(WindowNotice):
    """A window's title, icon, parent or size limits changed."""


class WindowClosed(WindowNotice):
    """A window has been destroyed."""


class WindowDrawn(WindowNotice):
    """A window's size or geometry changed. The commit has not left for Weston yet."""

    by_itself: bool  # and not in answer to a size that it was given


class WindowWish(WindowNotice):
    """The app requests a change to a window."""

    wish: Wish
    edges: int = 0  # for a drag: xdg_toplevel.resize_edge, or none to move it


class Toplevel(Resource):
    """xdg_toplevel. It turns the app's requests into notices, and answers Weston's configure events itself."""

    most = 128
    base: ShellSurface

    def created(self) -> None:
        self.untrusted_title = ""
        self.untrusted_icon: Pixels | None = None
        self.parent: Toplevel | None = None
        self.least = self.most_size = NO_SIZE
        self.extent: Size | None = None  # of the whole surface, shadows included; None while it shows nothing
        self.geometry = Rectangle(0, 0, 0, 0)
        self._next_geometry: Rectangle | None = None
        self._opened = self._committed = self._known_to_weston = False
        self._given = self._accepted = NO_SIZE
        self._unanswered: deque[tuple[int, Size]] = deque(maxlen=MAX_UNANSWERED_CONFIGURES)
        self._answering = False

    def destroyed(self) -> None:
        self.untrusted_icon = self.parent = None
        if hasattr(self, "base"):
            self.base.role = self.base.surface.before_commit = None
        self.client.notices.append(WindowClosed(self))

    def place(self, slot: str) -> None:
        """Put the window on a slot's output by setting its app id, from which kiosk-shell picks the output."""
        self.ask_weston("set_app_id", slot)

    def configure(self, size: Size, states: list[State]) -> None:
        serial = self.client.shared.next_serial()
        self._unanswered.append((serial, size))
        self._given = size
        self.tell_app("configure", *size, wire.words(states))
        if self.alive:
            self.base.tell_app("configure", serial)

    def ask_to_close(self) -> None:
        self.tell_app("close")

    def wish(self, wish: Wish, edges: int = 0) -> None:
        self.client.notices.append(WindowWish(self, wish, edges))

    def described(self) -> None:
        self.client.notices.append(WindowDescribed(self))

    def adopt(self, base: ShellSurface, *_: object) -> None:
        self.base = base
        base.surface.before_commit = self._commit
        self.client.pass_on()
        # Weston ends a full-screen client whose geometry exceeds the output. This one never does.
        base.ask_weston("set_window_geometry", 0, 0, 1, 1)

    def geometry_set(self, geometry: Rectangle) -> None:
        self._next_geometry = geometry
        self.base.ask_weston("set_window_geometry", geometry.x, geometry.y, 1, 1)

    def configured_by_weston(self, serial: int) -> None:
        self.base.ask_weston("ack_configure", serial)
        self._known_to_weston = True
        self._open_when_ready()

    def acknowledged_by_app(self, serial: int) -> None:
        for given_serial, size in self._unanswered:
            if given_serial == serial:
                self._answering |= size != self._accepted
                self._accepted = size

    def _open_when_ready(self) -> None:
        if self._known_to_weston and self._committed and not self._opened:
            self._opened = True
            self.client.notices.append(WindowOpened(self))

    def _commit(self) -> None:
        self._committed = True
        self._open_when_ready()
        extent = self.base.surface.size()
        geometry = self._next_geometry or Rectangle(0, 0, *(extent or NO_SIZE))
        if extent != self.extent or (extent and geometry != self.geometry):
            if extent and not self.extent:
                for output in self.client.every(Output):
                    self.base.surface.tell_app("enter", output)
            resized = geometry.size != self.geometry.size
            self.extent, self.geometry = extent, geometry
            by_itself = resized and not self._answering and self._accepted == self._given
            self.client.notices.append(WindowDrawn(self, by_itself))
        self._answering = False

    def request_set_title(self, title: str) -> None:
        self.untrusted_title = title[:MAX_TITLE_CHARACTERS]
        self.described()

    def request_set_parent(self, parent: "Toplevel | None") -> None:
        self.parent = parent
        self.described()

    def request_set_min_size(self, width: int, height: int) -> None:
        self.least = Size(width, height)
        self.described()

    def request_set_max_size(self, width: int, height: int) -> None:
        self.most_size = Size(width, height)
        self.described()

    def request_move(self, *_: object) -> None:
        self.wish(Wish.DRAG)

    def request_resize(self, _seat: Resource, _serial: int, edges: int) -> None:
        self.wish(Wish.DRAG, edges)

    def request_set_maximized(self) -> None:
        self.wish(Wish.MAXIMIZE)

    def request_unset_maximized(self) -> None:
        self.wish(Wish.UNMAXIMIZE)

    def request_set_fullscreen(self, _output: Resource | None) -> None:
        self.wish(Wish.FULLSCREEN)

    def request_unset_fullscreen(self) -> None:
        self.wish(Wish.UNFULLSCREEN)

    def request_set_minimized(self) -> None:
        self.wish(Wish.MINIMIZE)

    request_set_app_id = request_show_window_menu = event_configure = event_close = Resource.ignore
