"""Menus and tooltips. Weston would cut them off at the window's edge, so the gate places them inside."""

from typing import NamedTuple

from hermes_bwrap.display.gate_buffers import ProtocolError
from hermes_bwrap.display.geometry import NO_SIZE, Rectangle, Size, clamp
from hermes_bwrap.display.wayland_gate.client import Resource
from hermes_bwrap.display.wayland_gate.shell import ShellSurface
from hermes_bwrap.display.wayland_gate.toplevels import Toplevel

# xdg_positioner's anchors and gravities, as directions on the two axes.
_DIRECTIONS = ((0, 0), (0, -1), (0, 1), (-1, 0), (1, 0), (-1, -1), (-1, 1), (1, -1), (1, 1))
TOP_LEFT = 5
BOTTOM_RIGHT = 8
FLIP = (4, 8)
RESIZE = (16, 32)


class Axis(NamedTuple):
    """A positioner's rules along x or along y."""

    start: int
    span: int
    anchor: int
    gravity: int
    offset: int
    length: int
    may_flip: bool
    may_shrink: bool

    def fit(self, low: int, high: int) -> tuple[int, int]:
        """Return a position and length between `low` and `high`. It always slides: outside, nothing can be drawn."""
        for side in (1, -1) if self.may_flip else (1,):
            if low <= self._position(side) <= high - self.length:
                return self._position(side), self.length
        length = clamp(high - low, 1, self.length) if self.may_shrink else self.length
        return clamp(self._position(1), low, high - length), length

    def _position(self, side: int) -> int:
        point = self.start + self.span * (side * self.anchor + 1) // 2
        return point + self.length * (side * self.gravity - 1) // 2 + side * self.offset


class Positioner(Resource):
    """xdg_positioner. It keeps the app's rules, and sends Weston only the place that results."""

    def created(self) -> None:
        self._size = NO_SIZE
        self._target = Rectangle(0, 0, 0, 0)
        self._anchor = self._gravity = self._offset = (0, 0)
        self._adjustments = 0

    def settle(self, room: Rectangle) -> Rectangle:
        """Work out the place within `room`, and give Weston exactly that."""
        (x, width), (y, height) = (self._axis(n).fit(room[n], room[n] + room[n + 2]) for n in (0, 1))
        self.ask_weston("set_size", width, height)
        self.ask_weston("set_anchor_rect", 0, 0, 1, 1)
        self.ask_weston("set_anchor", TOP_LEFT)
        self.ask_weston("set_gravity", BOTTOM_RIGHT)
        self.ask_weston("set_offset", x, y)
        return Rectangle(x, y, width, height)

    def _axis(self, n: int) -> Axis:
        may = (bool(self._adjustments & FLIP[n]), bool(self._adjustments & RESIZE[n]))
        target = (self._target[n], self._target[n + 2])
        return Axis(*target, self._anchor[n], self._gravity[n], self._offset[n], self._size[n], *may)

    def request_set_size(self, width: int, height: int) -> None:
        self._size = Size(width, height)

    def request_set_anchor_rect(self, *values: int) -> None:
        self._target = Rectangle(*values)

    def request_set_anchor(self, anchor: int) -> None:
        self._anchor = _direction(anchor)

    def request_set_gravity(self, gravity: int) -> None:
        self._gravity = _direction(gravity)

    def request_set_offset(self, x: int, y: int) -> None:
        self._offset = (x, y)

    def request_set_constraint_adjustment(self, adjustments: int) -> None:
        self._adjustments = adjustments

    request_set_reactive = request_set_parent_size = request_set_parent_configure = Resource.ignore


def _direction(value: int) -> tuple[int, int]:
    if value >= len(_DIRECTIONS):
        raise ProtocolError(f"there is no anchor or gravity {value}")
    return _DIRECTIONS[value]


class Popup(Resource):
    """xdg_popup. It is placed within its top-level window."""

    most = 64
    base: ShellSurface | None = None
    grabbing = False

    def adopt(self, base: ShellSurface, *details: object) -> None:
        parent, positioner = details
        above = parent.role if isinstance(parent, ShellSurface) and parent is not base else None
        if not isinstance(above, Toplevel | Popup) or not isinstance(positioner, Positioner):
            raise ProtocolError("a popup needs a window as its parent")
        self.base, self._parent = base, above
        self._settle(positioner)
        self.client.pass_on()

    def destroyed(self) -> None:
        if self.base:
            self.base.role = None
            del self._parent  # or each could keep a chain of ended ones in memory

    def dismiss(self) -> None:
        self.grabbing = False
        self.tell_app("popup_done")

    def _settle(self, positioner: Positioner) -> None:
        room = self._parent.room if isinstance(self._parent, Popup) else Rectangle(0, 0, *self._parent.geometry.size)
        place = positioner.settle(room)
        self.room: Rectangle = room._replace(x=room.x - place.x, y=room.y - place.y)  # the window, seen from here

    def geometry_set(self, _geometry: Rectangle) -> None:
        self.client.pass_on()

    def configured_by_weston(self, _serial: int) -> None:
        self.client.pass_on()

    def acknowledged_by_app(self, _serial: int) -> None:
        self.client.pass_on()

    def request_grab(self, _seat: Resource, _serial: int) -> None:
        """Note the grab, so that the popup is dismissed when the focus leaves.

        It is not passed on: Weston would refuse the serial of a key that it never saw.
        """
        self.grabbing = True

    def request_reposition(self, positioner: Positioner, _token: int) -> None:
        self._settle(positioner)
        self.client.pass_on()
