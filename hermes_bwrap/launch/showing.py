"""Give a launch's app its windows: on the desktop, or on a private screen for a picture."""

import asyncio

from hermes_bwrap.desktop.service_manager import say_ready
from hermes_bwrap.display import remembered, virtual, weston
from hermes_bwrap.display.desk import Desk
from hermes_bwrap.display.geometry import Size
from hermes_bwrap.display.host import startup
from hermes_bwrap.display.host.address import Address
from hermes_bwrap.display.host.server import Server
from hermes_bwrap.display.host.settings import Settings
from hermes_bwrap.display.window import Identity
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch.opening import Opening
from hermes_bwrap.launch.reports import DisplayReports

WINDOW_SECONDS = 60
DARK_GREY, WHITE = 0x202020, 0xFFFFFF


class Showing:
    def __init__(self, opening: Opening, address: Address, settings: Settings) -> None:
        self._opening = opening
        stage, stack, supervisor = opening.stage, opening.stage.stack, opening.supervisor
        name, wanted = stage.profile.name, stage.profile.window.size
        self._server = Server(address, supervisor.display_lost)
        stack.callback(self._server.close)
        self.desk = desk = Desk(
            self._server,
            opening.listeners["x11"],
            lambda: opening.compositor.sandbox.pid,
            Identity(name, DARK_GREY if settings.dark else WHITE),
            stage.profile.permissions,
            supervisor.lifetime,
            DisplayReports(name, supervisor, stage.log("display"), stage.say),
        )
        stack.callback(desk.close)
        desk.windows.startup_id = opening.request.startup_id
        file = stage.layout.state / "window.json"
        size = Size(*wanted) if wanted else remembered.load_size(file)
        desk.windows.main_size = size and size.times(settings.scale)

        def remember() -> None:
            if desk.windows.main_size and not wanted and address.name:
                remembered.save_size(file, desk.windows.main_size.times(1 / settings.scale))

        stack.callback(remember)

    async def first_window(self) -> None:
        opening = self._opening
        try:
            async with asyncio.timeout(WINDOW_SECONDS):
                await self.desk.x_gate.connected.wait()
                inner = await opening.compositor.inner_socket(weston.SOCKET)
                await self.desk.keymap_loaded.wait()  # toolkits expect a keyboard to come with its map
                self.desk.wayland_gate.open(opening.listeners["wayland"], inner.connect)
                await opening.supervisor.lifetime.first_shown.wait()
        except TimeoutError:
            log = opening.app.log
            cause = f"The app showed no window within {WINDOW_SECONDS} seconds."
            fix = f"Check that it is an Electron or Chromium app, and read {log.path}."
            raise LaunchError(cause, fix, log.tail()) from None
        finally:
            with self._server.unless_lost():
                startup.finish(self._server, opening.request.startup_id)
        say_ready()

    def bring_forward(self, startup_id: str) -> None:
        self.desk.windows.bring_forward(startup.click_time(startup_id))
        startup.finish(self._server, startup_id)


async def virtual_screen(opening: Opening) -> Address:
    return Address((await opening.start(virtual.plan(), "xvfb").inner_socket(virtual.SOCKET)).connect, None)
