"""Give a launch's app its windows: on the desktop, or on a private screen for a screenshot."""

import asyncio
import functools
import socket
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from hermes_bwrap.desktop import bus
from hermes_bwrap.desktop.systemd_notify import notify_ready
from hermes_bwrap.display import screenshot, window_state, xvfb
from hermes_bwrap.display.app_window import Identity
from hermes_bwrap.display.geometry import Picture, Size
from hermes_bwrap.display.host import startup_notification
from hermes_bwrap.display.host.address import Address
from hermes_bwrap.display.host.connection import ConnectionClosedError
from hermes_bwrap.display.host.desktop import XDesktop
from hermes_bwrap.display.host.settings import Settings
from hermes_bwrap.display.session import DisplaySession
from hermes_bwrap.display.text_entry import InputMethod, TextEntry
from hermes_bwrap.display.weston import SOCKET as WESTON_SOCKET
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch.context import POLL_SECONDS, LaunchContext
from hermes_bwrap.launch.logs import Log
from hermes_bwrap.launch.process import SandboxProcess
from hermes_bwrap.launch.supervisor import LaunchSupervisor
from hermes_bwrap.permissions import clipboard, handover
from hermes_bwrap.permissions.handover.ledger import Ledger
from hermes_bwrap.sandbox.sockets import InnerSocket

if TYPE_CHECKING:
    from hermes_bwrap.launch.background import Background

WINDOW_SECONDS = 60
WARNING_SECONDS = 5
DARK_GREY, WHITE = 0x202020, 0xFFFFFF


class Display:
    """A launch's connection to the X server, and the display session that shows the app's windows there."""

    def __init__(
        self,
        context: LaunchContext,
        supervisor: LaunchSupervisor,
        address: Address,
        settings: Settings,
        x_listener: socket.socket,
        weston: SandboxProcess,
        startup_id: str,
    ) -> None:
        profile, paths, stack = context.profile, context.paths, context.stack
        self._weston, self._startup_id, self._lifetime = weston, startup_id, supervisor.lifetime
        self._desktop = XDesktop(address, supervisor.display_lost)
        stack.callback(self._desktop.close)
        supervisor.count_as_display_lost(ConnectionClosedError)

        size_file, fixed_size = paths.state / "window.json", profile.window.size
        size = Size(*fixed_size) if fixed_size else window_state.load_size(size_file)
        reports = DisplayReports(supervisor, context.log("display"), context.announce)
        self._session = DisplaySession(
            self._desktop,
            x_listener,
            lambda: weston.sandbox.pid,
            Identity(profile.name, DARK_GREY if settings.dark else WHITE, settings.scale),
            profile.permissions,
            supervisor.lifetime,
            reports,
            size and size.times(settings.scale),
            startup_id,
            context.services.input_listeners,
            functools.partial(handover.give_uri_list, context.services),
            lambda entry: _input_method(entry, reports.warn) if address.name else None,
            reads_for_menus=profile.agent is not None,  # as its desktop app does
        )
        stack.callback(self._session.close)
        context.services.shared(clipboard.LiveSettings).deliver_to(self._session.clipboard.follow)
        context.services.shared(Ledger).show_in(self._session)
        self._windows = self._session.windows
        context.services.prompts.show_with(self._windows.below)

        def save_size() -> None:
            if (size := self._windows.main_size) and not fixed_size and address.name:
                window_state.save_size(size_file, size.times(1 / settings.scale))

        stack.callback(save_size)
        self._context, self._supervisor = context, supervisor
        self._background: Background | None = None

    def keep_running(self, *, starts_hidden: bool) -> None:
        """Have a close only hide the windows."""
        from hermes_bwrap.launch import background

        self._background = background.Background(self._context, self._supervisor, self._session)
        if starts_hidden:
            self._background.hide(background.LOGIN_SECONDS)

    async def first_window(self, wayland_listener: socket.socket, app_log: Log) -> None:
        """Serve the app, and return once it shows a window."""
        try:
            async with asyncio.timeout(WINDOW_SECONDS):
                await self._session.open(wayland_listener, lambda: inner_socket(self._weston, WESTON_SOCKET))
                await self._lifetime.first_window()
        except TimeoutError:
            cause = f"The app showed no window within {WINDOW_SECONDS} seconds."
            fix = f"Check that it is an Electron or Chromium app, and read {app_log.path}."
            raise LaunchError(cause, fix, app_log.tail()) from None
        finally:
            with self._desktop.unless_lost():
                startup_notification.finish(self._desktop, self._startup_id)
        notify_ready()

    def bring_forward(self, startup_id: str) -> None:
        if self._background:
            self._background.show(startup_notification.click_time(startup_id))
        self._windows.bring_forward(startup_notification.click_time(startup_id))
        startup_notification.finish(self._desktop, startup_id)

    async def settled_picture(self) -> Picture:
        """Return a screenshot of the newest window, once it has settled."""
        return await screenshot.settled(self._windows.newest)


def _input_method(entry: TextEntry, warn: Callable[[str], None]) -> InputMethod | None:
    if not (address := bus.address()):
        return None
    from hermes_bwrap.desktop import input_method

    return input_method.InputMethod(address, entry, warn)


class DisplayReports:
    """Passes the display's messages on to the log, the user and the supervisor."""

    def __init__(self, supervisor: LaunchSupervisor, log: Log, announce: Callable[[str], None]) -> None:
        self._supervisor, self._log, self._announce = supervisor, log, announce
        self._warned: dict[str, float] = {}

    def note(self, message: str) -> None:
        self._log.note(message)

    def warn(self, message: str) -> None:
        if time.monotonic() >= self._warned.get(message, 0):
            self._warned[message] = time.monotonic() + WARNING_SECONDS
            self._log.note(message)
            self._announce(message)

    def weston_misbehaved(self, offence: str) -> None:
        error = LaunchError(
            f"The X gate cut Weston off: {offence}.",
            "If this repeats with a trusted app, report it with the output of weston --version.",
        )
        self._supervisor.end(error, ask=False)


async def private_screen(context: LaunchContext, ended: Callable[[SandboxProcess], None]) -> Address:
    """Start Xvfb in a sandbox, and return its address."""
    process = context.spawn(xvfb.plan(), "xvfb", ended)
    return Address((await inner_socket(process, xvfb.SOCKET)).connect, None)


async def inner_socket(process: SandboxProcess, path: str) -> InnerSocket:
    """Wait until the program listens on a socket of its own making, and return that."""
    while not (found := process.open_socket(path)):
        await asyncio.sleep(POLL_SECONDS)
    return found
