"""Weston and both gates, on an X server that only this run can reach."""

import asyncio
import contextlib
import socket
from collections.abc import Awaitable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from hermes_bwrap.display import weston, xvfb
from hermes_bwrap.display.app_window import Identity
from hermes_bwrap.display.host.address import Address
from hermes_bwrap.display.host.desktop import XDesktop
from hermes_bwrap.display.host.interface import Frame
from hermes_bwrap.display.selection_bridge import GiveFiles, no_files
from hermes_bwrap.display.session import DisplaySession
from hermes_bwrap.display.x11_gate.request_filter import Terms
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import diagnosis
from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.launch.display import inner_socket
from hermes_bwrap.launch.process import SandboxProcess
from hermes_bwrap.proof.verify.decoy_input_method import DecoyInputMethod

START_SECONDS = 30
BLACK = 0

_Result = TypeVar("_Result")


class FirstError:
    """The first error of a group of sandboxes, which ends every wait for them."""

    def __init__(self) -> None:
        self._error: asyncio.Future[LaunchError] = asyncio.get_running_loop().create_future()

    def set(self, error: LaunchError) -> None:
        if not self._error.done():
            self._error.set_result(error)

    def process_ended(self, process: SandboxProcess) -> None:
        error = diagnosis.died(process.name, process.sandbox.status or 0, process.log.path, process.log.tail())
        self.set(LaunchError(error.cause, error.fix.replace(str(process.log.path), "a launch's log"), error.log))

    async def unless_set(self, work: Awaitable[_Result], subject: str, seconds: float = START_SECONDS) -> _Result:
        """Return the result of the work. Raise if an error or the timeout comes first."""
        task = asyncio.ensure_future(work)
        try:
            either: list[asyncio.Future[Any]] = [task, self._error]
            await asyncio.wait(either, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            if task.done():
                return task.result()
        finally:
            task.cancel()
        if self._error.done():
            raise self._error.result()
        raise LaunchError(f"{subject} within {seconds} seconds.", "Start the profile, and read its logs.")


@dataclass
class _WindowListener:
    """Takes the place of a launch's WindowLifetime and DisplayReports."""

    first_error: FirstError
    shown: asyncio.Event = field(default_factory=asyncio.Event)

    def window_shown(self, window: object) -> None:
        self.shown.set()

    def weston_misbehaved(self, offence: str) -> None:
        self.first_error.set(LaunchError(f"The X gate cut Weston off: {offence}.", "Report it with weston --version."))

    def _ignore(self, *_: object, **__: object) -> None:
        pass

    window_made = window_gone = close_clicked = note = warn = _ignore


class PrivateScreen:
    """Xvfb, Weston and a display session between them and the app."""

    def __init__(self, context: LaunchContext) -> None:
        """Start Xvfb and Weston together, as in a launch."""
        self.first_error = FirstError()
        self.stack = context.stack
        self.listener = _WindowListener(self.first_error)
        self.permissions = context.profile.permissions
        self.input_method = DecoyInputMethod()
        self._give_files: GiveFiles = no_files
        self._name = context.profile.name
        self._x_listener = context.listen("x11")
        self._xvfb = context.spawn(xvfb.plan(), "xvfb", self.first_error.process_ended)
        self._weston = context.spawn(
            weston.plan(context.socket_path("x11"), 0), "weston", self.first_error.process_ended
        )

    async def open(self, wayland_listener: socket.socket) -> None:
        await self.first_error.unless_set(self._open(wayland_listener), "The private screen did not come up")

    async def _open(self, wayland_listener: socket.socket) -> None:
        self.address = Address((await inner_socket(self._xvfb, xvfb.SOCKET)).connect, None)
        self.server = self.connect()
        identity, listener = Identity(self._name, BLACK), self.listener
        self.session = DisplaySession(
            self.server,
            self._x_listener,
            lambda: self._weston.sandbox.pid,
            identity,
            self.permissions,
            listener,
            listener,
            give_files=lambda uri_list, gesture: self._give_files(uri_list, gesture),
            input_method=lambda entry: self.input_method,
        )
        self.stack.callback(self.session.close)
        await self.session.open(wayland_listener, lambda: inner_socket(self._weston, weston.SOCKET))

    def give_files_with(self, give_files: GiveFiles) -> None:
        self._give_files = give_files

    def next_window(self) -> asyncio.Event:
        """Return an event that is set when the app next shows a window."""
        self.listener.shown.clear()
        return self.listener.shown

    def newest_frame(self) -> Frame | None:
        window = self.session.windows.newest()
        return window.frame if window else None

    @property
    def gate_terms(self) -> Terms:
        return self.session.gate_terms

    def connect(self) -> XDesktop:
        lost = LaunchError("The private X server went away.", "Run verify again.")
        server = XDesktop(self.address, lambda: self.first_error.set(lost))
        return self.stack.enter_context(contextlib.closing(server))

    @property
    def ungated_x11(self) -> str:
        """The X server's own socket, with no gate in front. Like `ungated_wayland`, it is for the controls."""
        return f"/proc/{self._xvfb.sandbox.pid}/root{xvfb.SOCKET}"

    @property
    def ungated_wayland(self) -> str:
        return f"/proc/{self._weston.sandbox.pid}/root{weston.SOCKET}"
