"""Start the real agent and the real app, on throw-away homes."""

import asyncio
import socket

from hermes_bwrap.agents.registry import AGENT, inspector
from hermes_bwrap.display.host.connection import ConnectionClosedError
from hermes_bwrap.display.host.settings import Settings
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import backends, plans
from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.launch.process import SandboxProcess
from hermes_bwrap.launch.resolve import ResolvedApp
from hermes_bwrap.launch.supervisor import LaunchSupervisor
from hermes_bwrap.permissions.reporting import Verdict
from hermes_bwrap.proof.verify.checks import chromium, token
from hermes_bwrap.proof.verify.private_screen import FirstError, PrivateScreen
from hermes_bwrap.proof.verify.probe import Probe
from hermes_bwrap.proof.verify.probe_sandboxes import explained
from hermes_bwrap.proof.verify.results import Results, silence

AGENT_SECONDS = 120
OF_THE_APP = ["program.starts", "token.stored", *chromium.CHECKS.checks]
OF_THE_AGENT = ["program.starts", *token.CHECKS.checks]


class VerifySupervisor(LaunchSupervisor):
    """A supervisor for which the agent's exit is a finding. Only a signal or a fault of our own ends the run."""

    def __init__(self) -> None:
        super().__init__(None, silence)
        self.first_error = FirstError()
        self.count_as_display_lost(ConnectionClosedError)
        self.fault: BaseException | None = None
        self._run = asyncio.current_task()

    def process_ended(self, process: SandboxProcess) -> None:
        self.first_error.process_ended(process)

    def end(self, error: BaseException | None = None, *, ask: bool = True) -> None:
        if isinstance(error, LaunchError):
            self.first_error.set(error)
        elif self._run:
            self.fault = self.fault or error
            self._run.cancel()


class RealPrograms:
    """Starts the real agent and the real app, and runs the checks that need them."""

    def __init__(
        self, context: LaunchContext, resolved: ResolvedApp, results: Results, supervisor: VerifySupervisor
    ) -> None:
        self._context, self._resolved, self._results, self._supervisor = context, resolved, results, supervisor

    async def try_agent(self, for_app: socket.socket, outside: Probe) -> None:
        context, results = self._context, self._results
        context.stack.enter_context(for_app)
        inspector().plant_token(context.paths.agent_home, token.PLANTED)
        try:
            backend = backends.prepare(context.profile, self._resolved.dashboard, silence)
        except LaunchError as error:  # no engine, or no image
            results.skip("agent", OF_THE_AGENT, str(error))
            return
        assert backend is not None

        async def is_let_in() -> bool:
            starting = backend.start(context, self._supervisor, for_app)
            try:
                await starting
            except LaunchError as error:
                results.add("agent", "program.starts", Verdict("fail", explained(error)))
                return False
            results.add("agent", "program.starts", Verdict("pass", "The real agent starts, and the app is let in."))
            return True

        try:
            is_open = await self._supervisor.first_error.unless_set(
                is_let_in(), "The agent did not answer", AGENT_SECONDS
            )
        except LaunchError as error:
            results.add("agent", "program.starts", Verdict("fail", explained(error)))
            return
        place = context.socket_path("agent" if is_open else "agent-check")
        await results.run("agent", token.CHECKS, token.RunningAgent(context, outside, str(place), backend.token))

    async def try_app(self, screen: PrivateScreen) -> None:
        try:
            process = await screen.first_error.unless_set(self._show_app(screen), "The app showed no window")
        except LaunchError as error:
            self._results.add("app", "program.starts", Verdict("fail", explained(error)))
            return
        self._results.add("app", "program.starts", Verdict("pass", "The real app starts and shows a window."))
        self._results.add("app", "token.stored", token.stored(self._context))
        setup = chromium.RunningApp(process.sandbox.pid or 0, process.sandbox.plan.command)
        await self._results.run("app", chromium.CHECKS, setup)
        process.sandbox.kill()  # it would only slow the agent's start

    async def _show_app(self, screen: PrivateScreen) -> SandboxProcess:
        context, grantee = self._context, self._context.grantee("app")
        context.prepare(grantee)
        shown = screen.next_window()
        process = context.spawn(
            plans.for_app(grantee, self._resolved, context.paths, Settings()), "app", screen.first_error.process_ended
        )
        await context.start_program(
            grantee, process.sandbox, {AGENT.app_token_variable: context.token} if context.profile.agent else {}
        )
        if (nudge := context.profile.window.nudge) is not None:
            context.stack.callback(asyncio.get_running_loop().call_later(nudge, process.sandbox.nudge).cancel)
        await shown.wait()
        return process
