"""The launcher's own connection to the X server, on the event loop."""

import asyncio
import contextlib
import socket
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from Xlib import X, display, error
from Xlib.protocol import event as events
from Xlib.protocol import rq
from Xlib.support import connect

from hermes_bwrap.display.geometry import Rectangle
from hermes_bwrap.display.host.address import Address, closed, refused
from hermes_bwrap.errors import LaunchError

ConnectionClosedError, XError = error.ConnectionClosedError, error.XError
_ANY_REQUEST = rq.Struct(rq.Card8("opcode"), rq.Card8("minor"), rq.RequestLength(), rq.Binary("body"))


class _RequestWithoutReply(rq.Request):  # type: ignore[misc]
    _request = _ANY_REQUEST


class _RequestWithReply(rq.ReplyRequest):  # type: ignore[misc]
    _request = _ANY_REQUEST
    _reply = rq.Struct(rq.ReplyCode(), rq.Pad(1), rq.Card16("sequence_number"), rq.ReplyLength(), rq.Binary("body"))


class Extension:
    """Requests of an extension that python-xlib lacks, as packed bytes."""

    def __init__(self, server: "XConnection", name: str) -> None:
        found = server.display.query_extension(name)
        if not found:
            raise LaunchError(f"The X server lacks the extension {name}.", "Turn it on in the server's configuration.")
        self.opcode: int = found.major_opcode
        self.first_event: int = found.first_event
        self._connection = server.display.display

    def order(self, minor: int, body: bytes) -> None:
        """Send a request that has no reply."""
        _RequestWithoutReply(display=self._connection, opcode=self.opcode, minor=minor, body=body)

    def ask(self, minor: int, body: bytes) -> bytes:
        """Send a request and return its reply. The first eight bytes are blank, so offsets match the specification."""
        return bytes(8) + bytes(
            _RequestWithReply(display=self._connection, opcode=self.opcode, minor=minor, body=body).body
        )


class XConnection:
    """A python-xlib display that dispatches its events on the event loop, and calls `lost` if the server closes it."""

    def __init__(self, address: Address, lost: Callable[[], None]) -> None:
        self.address = address
        self.display = _open(address)
        self.root = self.display.screen().root
        self.is_lost = False
        self._lost = lost
        self._handlers: defaultdict[int, list[Callable[[Any], None]]] = defaultdict(list)
        self._loop = asyncio.get_running_loop()
        self._descriptor = self.display.fileno()
        self._pump_due = False
        # Another client's window can vanish at any moment, so errors of requests without a reply are expected.
        self.display.set_error_handler(lambda *_: None)
        self._send_request = self.display.display.send_request
        self.display.display.send_request = self._send_and_pump
        self._loop.add_reader(self._descriptor, self._pump)

    def close(self) -> None:
        if not self.is_lost:
            self.is_lost = True
            self._loop.remove_reader(self._descriptor)
            with contextlib.suppress(ConnectionClosedError):
                self.display.close()

    def on(self, event_type: int, handler: Callable[[Any], None]) -> None:
        self._handlers[event_type].append(handler)

    @contextlib.contextmanager
    def unless_lost(self) -> Iterator[None]:
        """Run the body, and report a closed connection through `lost` instead of raising."""
        try:
            yield
        except ConnectionClosedError:
            self.notice_loss()

    def notice_loss(self) -> None:
        if not self.is_lost:
            self.is_lost = True
            self._loop.remove_reader(self._descriptor)
            self._lost()

    def atom(self, name: str) -> int:
        return int(self.display.get_atom(name))

    def window(self, number: int) -> Any:
        return self.display.create_resource_object("window", number)

    def hidden_window(self, event_mask: int = 0) -> Any:
        return self.root.create_window(0, 0, 1, 1, 0, X.CopyFromParent, override_redirect=True, event_mask=event_mask)

    def value(self, window: Any, name: str) -> Any:
        """Return a property's bytes or numbers, or empty bytes if there is none."""
        try:
            found = window.get_full_property(self.atom(name), X.AnyPropertyType)
        except error.XError:
            found = None
        return found.value if found else b""

    def ask_window_manager(self, window: Any, message: str, *numbers: int) -> None:
        data = (32, [*numbers, *[0] * (5 - len(numbers))])
        request = events.ClientMessage(window=window, client_type=self.atom(message), data=data)
        self.root.send_event(request, event_mask=X.SubstructureRedirectMask | X.SubstructureNotifyMask)

    def whole_screen(self) -> Rectangle:
        shape = self.root.get_geometry()
        return Rectangle(0, 0, shape.width, shape.height)

    def main_monitor(self) -> Rectangle:
        with contextlib.suppress(error.XError, AttributeError, ValueError):  # no RandR 1.5, or no monitor
            best = max(self.root.xrandr_get_monitors().monitors, key=lambda monitor: bool(monitor.primary))
            return Rectangle(best.x, best.y, best.width_in_pixels, best.height_in_pixels)
        return self.whole_screen()

    def _send_and_pump(self, request: Any, wait_for_response: bool) -> None:
        """Queue a request, and schedule `_pump`.

        python-xlib only queues a request, and while it waits for a reply it queues events without telling the loop.
        """
        self._send_request(request, wait_for_response)
        if not self._pump_due:
            self._pump_due = True
            self._loop.call_soon(self._pump)

    def _pump(self) -> None:
        self._pump_due = True
        connection = self.display.display
        try:
            with self.unless_lost():
                while not self.is_lost:
                    if connection.request_queue or connection.data_send:
                        self.display.sync()  # its flush() gives up after one write
                    if not connection.event_queue and not self.display.pending_events():
                        break
                    event = self.display.next_event()
                    for handler in self._handlers[event.type & 0x7F]:
                        handler(event)
        finally:
            self._pump_due = False


def _open(address: Address) -> Any:
    def connect_blocking(*_: object) -> socket.socket:
        connection = address.connect()
        connection.setblocking(True)
        return connection

    # python-xlib takes neither a socket nor a cookie, so the two functions that would find them are patched.
    originals = connect.get_socket, connect.get_auth
    connect.get_socket, connect.get_auth = connect_blocking, (lambda *_: address.cookie)
    try:
        return display.Display(f":0.{address.screen}")
    except error.DisplayConnectionError:
        raise refused(address) from None
    except ConnectionClosedError:
        raise closed(address) from None
    finally:
        connect.get_socket, connect.get_auth = originals
