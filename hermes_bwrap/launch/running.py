"""The part of a launch that runs on the event loop: the agent, the windows, further clicks, and the end."""

import asyncio
import importlib
from collections.abc import Awaitable, Callable

from hermes_bwrap.display.host.address import Address
from hermes_bwrap.display.host.settings import Settings
from hermes_bwrap.launch import second_click
from hermes_bwrap.launch.modes.base import Mode
from hermes_bwrap.launch.opening import Opening
from hermes_bwrap.launch.reports import announce
from hermes_bwrap.launch.supervisor import Supervisor


def run(
    opening: Opening, address: Address | None, settings: Settings, heed_signals: Callable[[], None] = lambda: None
) -> bool:
    """Until the launch is over. Whether it has saved a picture. `heed_signals` raises if one has come before."""

    async def supervise() -> bool:
        with opening.stage.stack:  # closed here, because much that is on it needs the loop to its end
            opening.supervisor = Supervisor(opening.stage.profile.window.nudge, opening.stage.say)
            heed_signals()
            session = _Session(opening)
            opening.supervisor.spawn(session.start(address, settings))
            await opening.supervisor.run()
        return session.pictured

    return asyncio.run(supervise())


class _Session:
    def __init__(self, opening: Opening) -> None:
        self.pictured = False
        self._opening = opening
        self._stage = stage = opening.stage
        self._supervisor = opening.supervisor
        self._supervisor.app = opening.app
        self._agent_ready = asyncio.Event()
        self._clicks: asyncio.Queue[tuple[list[str], str]] = asyncio.Queue()
        if not opening.request.picture_file:
            stage.orders["show"] = self._take_click
        if opening.mode:
            self._start_agent(opening.mode)
        else:
            self._agent_ready.set()
        opening.later.open()

    def _start_agent(self, mode: Mode) -> None:
        from hermes_bwrap.agent.backends import backend_warning
        from hermes_bwrap.launch import moving_in

        stage = self._stage
        self._supervisor.spawn(self._await_agent(mode.start(stage, self._supervisor, self._opening.listeners["agent"])))
        for notice in (moving_in.mention(stage.profile), backend_warning(stage.profile, stage.layout.agent_home)):
            if notice:
                announce(stage.profile.name, notice, stage.say)

    async def _await_agent(self, starting: Awaitable[None]) -> None:
        await starting
        self._agent_ready.set()
        if not self._opening.request.picture_file:
            from hermes_bwrap.launch import local_models

            await local_models.offer(self._stage)

    def _take_click(self, arguments: list[str], startup_id: str) -> str:
        if self._supervisor.is_ending:
            return second_click.ENDING
        self._clicks.put_nowait((arguments, startup_id))
        return second_click.SHOWN

    async def start(self, address: Address | None, settings: Settings) -> None:
        if self._opening.mode:  # on a thread, so that the agent gets its word to start meanwhile
            await asyncio.to_thread(importlib.import_module, "hermes_bwrap.launch.showing")
        from hermes_bwrap.launch.showing import Showing, virtual_screen

        showing = Showing(self._opening, address or await virtual_screen(self._opening), settings)
        await showing.first_window()
        if picture_file := self._opening.request.picture_file:
            from hermes_bwrap.display import screenshot

            await self._agent_ready.wait()
            screenshot.save(await screenshot.settled(showing.desk.windows.newest), picture_file)
            self.pictured = True
            self._supervisor.end()
        while True:  # clicks have waited until now, when the app holds its single-instance lock if it ever will
            arguments, startup_id = await self._clicks.get()
            showing.bring_forward(startup_id)
            if arguments:
                self._opening.app.sandbox.hand_over(arguments)
