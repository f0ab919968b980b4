"""Keep the window of a question, which another process of ours has made, in sight."""

from Xlib import X, Xatom

from hermes_bwrap.display.host import sway
from hermes_bwrap.display.host.connection import XConnection
from hermes_bwrap.display.host.interface import FROM_USER, Window


class XQuestionWindow:
    """Implements `interface.QuestionWindow`."""

    def __init__(self, server: XConnection, window_id: int) -> None:
        self._server, self._window = server, server.window(window_id)

    def bring_forward(self) -> None:
        """Take the focus too: a full-screen window that has it stays above all others."""
        states = map(self._server.atom, ("_NET_WM_STATE_ABOVE", "_NET_WM_STATE_DEMANDS_ATTENTION"))
        self._server.ask_window_manager(self._window, "_NET_WM_STATE", True, *states, FROM_USER)
        self._server.ask_window_manager(self._window, "_NET_ACTIVE_WINDOW", FROM_USER, X.CurrentTime)
        sway.float_above(self._window.id, self._window.id)

    def stay_above(self, frame: Window) -> None:
        self._window.change_property(Xatom.WM_TRANSIENT_FOR, Xatom.WINDOW, 32, [frame.id])
        sway.float_above(self._window.id, frame.id)
