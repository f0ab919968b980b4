"""Weston and both gates, on an X server that only this run can reach."""

import asyncio
import contextlib
import socket
from collections.abc import Awaitable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from hermes_bwrap.display import virtual, weston
from hermes_bwrap.display.desk import Desk
from hermes_bwrap.display.host.address import Address
from hermes_bwrap.display.host.server import Server
from hermes_bwrap.display.wayland.toplevels import Toplevel
from hermes_bwrap.display.window import Identity
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import diagnosis
from hermes_bwrap.launch.part import Part
from hermes_bwrap.launch.stage import Stage

START_SECONDS = 30
BLACK = 0

_Result = TypeVar("_Result")


class Mishap:
    """The first thing that went wrong with some parts, which ends every wait for them."""

    def __init__(self) -> None:
        self._error: asyncio.Future[LaunchError] = asyncio.get_running_loop().create_future()

    def happen(self, error: LaunchError) -> None:
        if not self._error.done():
            self._error.set_result(error)

    def part_ended(self, part: Part) -> None:
        error = diagnosis.died(part.name, part.sandbox.status or 0, part.log.path, part.log.tail())
        self.happen(LaunchError(error.cause, error.fix.replace(str(part.log.path), "a launch's log"), error.log))

    async def unless(self, work: Awaitable[_Result], subject: str, seconds: float = START_SECONDS) -> _Result:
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
class _Onlooker:
    """Stands where a launch has its lifetime and its notifications."""

    mishap: Mishap
    shown: asyncio.Event = field(default_factory=asyncio.Event)

    def window_shown(self, window: Toplevel) -> None:
        self.shown.set()

    def weston_misbehaved(self, offence: str) -> None:
        self.mishap.happen(LaunchError(f"The X gate cut Weston off: {offence}.", "Report it with weston --version."))

    def _ignore(self, *_: object, **__: object) -> None:
        pass

    window_made = window_gone = close_clicked = note = warn = _ignore


class Screen:
    def __init__(self, stage: Stage) -> None:
        """Xvfb and Weston start together, as in a launch."""
        self.mishap = Mishap()
        self.stack = stage.stack
        self.onlooker = _Onlooker(self.mishap)
        self.permissions = stage.profile.permissions
        self._name = stage.profile.name
        self._x_listener = stage.listen("x11")
        self._xvfb = stage.start(virtual.plan(), "xvfb", self.mishap.part_ended)
        self._weston = stage.start(weston.plan(stage.layout.sockets / "x11", 0), "weston", self.mishap.part_ended)

    async def open(self, wayland_listener: socket.socket) -> None:
        await self.mishap.unless(self._open(wayland_listener), "The private screen did not come up")

    async def _open(self, wayland_listener: socket.socket) -> None:
        self.address = Address((await self._xvfb.inner_socket(virtual.SOCKET)).connect, None)
        self.server = self.connect()
        identity, onlooker = Identity(self._name, BLACK), self.onlooker
        self.desk = Desk(
            self.server,
            self._x_listener,
            lambda: self._weston.sandbox.pid,
            identity,
            self.permissions,
            onlooker,
            onlooker,
        )
        self.stack.callback(self.desk.close)
        await self.desk.x_gate.connected.wait()
        await self.desk.keymap_loaded.wait()
        self.desk.wayland_gate.open(wayland_listener, (await self._weston.inner_socket(weston.SOCKET)).connect)

    def connect(self) -> Server:
        lost = LaunchError("The private X server went away.", "Run verify again.")
        server = Server(self.address, lambda: self.mishap.happen(lost))
        return self.stack.enter_context(contextlib.closing(server))

    @property
    def ungated_x11(self) -> str:
        """For the controls, like the next."""
        return f"/proc/{self._xvfb.sandbox.pid}/root{virtual.SOCKET}"

    @property
    def ungated_wayland(self) -> str:
        return f"/proc/{self._weston.sandbox.pid}/root{weston.SOCKET}"
