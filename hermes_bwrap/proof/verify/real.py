"""Start the real agent and the real app, on throw-away homes."""

import asyncio
import socket

from hermes_bwrap.agent import client
from hermes_bwrap.display.host.settings import Settings
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import modes, plans
from hermes_bwrap.launch.cast import Cast
from hermes_bwrap.launch.part import Part
from hermes_bwrap.launch.stage import Stage
from hermes_bwrap.launch.supervisor import Supervisor
from hermes_bwrap.proof.verify.checks import chromium, token
from hermes_bwrap.proof.verify.probe import Probe
from hermes_bwrap.proof.verify.screen import Mishap, Screen
from hermes_bwrap.proof.verify.twins import explained
from hermes_bwrap.proof.verify.verdicts import Scorecard, Verdict, silence

AGENT_SECONDS = 120
OF_THE_APP = ["program.starts", "token.stored", *chromium.SUBJECT.checks]
OF_THE_AGENT = ["program.starts", *token.SUBJECT.checks]


class Overseer(Supervisor):
    """The agent's end is a finding here, and only a signal or a fault of our own ends the run."""

    def __init__(self) -> None:
        super().__init__(None, silence)
        self.mishap = Mishap()
        self.fault: BaseException | None = None
        self._run = asyncio.current_task()

    def part_ended(self, part: Part) -> None:
        self.mishap.part_ended(part)

    def end(self, error: BaseException | None = None, *, ask: bool = True) -> None:
        if isinstance(error, LaunchError):
            self.mishap.happen(error)
        elif self._run:
            self.fault = self.fault or error
            self._run.cancel()


class Programs:
    def __init__(self, stage: Stage, cast: Cast, record: Scorecard, overseer: Overseer) -> None:
        self._stage, self._cast, self._record, self._overseer = stage, cast, record, overseer

    async def try_agent(self, for_app: socket.socket, outside: Probe) -> None:
        stage, record = self._stage, self._record
        stage.stack.enter_context(for_app)
        token.plant(stage.layout.agent_home)
        try:
            mode = modes.prepare(stage.profile, self._cast.dashboard, silence)
        except LaunchError as error:  # no engine, or no image
            record.skip("agent", OF_THE_AGENT, str(error))
            return
        assert mode is not None

        async def is_let_in() -> bool:
            starting = mode.start(stage, self._overseer, for_app)
            try:
                await starting
            except LaunchError as error:
                record.note("agent", "program.starts", Verdict("fail", explained(error)))
                return False
            record.note("agent", "program.starts", Verdict("pass", "The real agent starts, and the app is let in."))
            return True

        try:
            door = await self._overseer.mishap.unless(is_let_in(), "The agent did not answer", AGENT_SECONDS)
        except LaunchError as error:
            record.note("agent", "program.starts", Verdict("fail", explained(error)))
            return
        place = stage.layout.sockets / ("agent" if door else "agent-check")
        await record.make("agent", token.SUBJECT, token.Scene(stage, outside, str(place), mode.token))

    async def try_app(self, screen: Screen) -> None:
        try:
            part = await screen.mishap.unless(self._show_app(screen), "The app showed no window")
        except LaunchError as error:
            self._record.note("app", "program.starts", Verdict("fail", explained(error)))
            return
        self._record.note("app", "program.starts", Verdict("pass", "The real app starts and shows a window."))
        self._record.note("app", "token.stored", token.stored(self._stage))
        scene = chromium.Scene(part.sandbox.pid or 0, part.sandbox.plan.command)
        await self._record.make("app", chromium.SUBJECT, scene)
        part.sandbox.kill()  # it would only slow the agent's start

    async def _show_app(self, screen: Screen) -> Part:
        stage, holder = self._stage, self._stage.holder("app")
        stage.provide(holder)
        screen.onlooker.shown.clear()
        part = stage.start(
            plans.app_plan(holder, self._cast, stage.layout, Settings()), "app", screen.mishap.part_ended
        )
        await stage.begin(holder, part.sandbox, {client.TOKEN_VARIABLE: stage.token} if stage.profile.agent else {})
        if stage.profile.window.nudge is not None:
            stage.stack.callback(
                asyncio.get_running_loop().call_later(stage.profile.window.nudge, part.sandbox.nudge).cancel
            )
        await screen.onlooker.shown.wait()
        return part
