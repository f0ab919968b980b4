"""The backend that runs the agent in a Bubblewrap sandbox."""

import socket
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

from hermes_bwrap.agents.base import Installation
from hermes_bwrap.agents.registry import AGENT, inspector
from hermes_bwrap.launch import plans, resolve
from hermes_bwrap.launch.backends.base import Backend
from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.launch.process import SandboxProcess
from hermes_bwrap.permissions import registry
from hermes_bwrap.profile.model import Profile

if TYPE_CHECKING:
    from hermes_bwrap.launch.supervisor import LaunchSupervisor


def prepare(
    profile: Profile, dashboard: bool, say: Callable[[str], None], resolver: resolve.Resolver | None = None
) -> Backend:
    agent = _Agent(resolve.find_agent(profile, say, resolver), dashboard)
    return Backend(agent.start, start_early=agent.start_early)


class _Agent:
    def __init__(self, installation: Installation, dashboard: bool) -> None:
        self._installation, self._dashboard = installation, dashboard
        self._process: SandboxProcess | None = None
        self._has_started = False

    def start_early(self, context: LaunchContext, ended: Callable[[SandboxProcess], None]) -> None:
        """Start the agent before the launcher's remaining imports, since it is the last to be ready."""
        sandbox, secrets = self._spawn(context, ended).sandbox, {AGENT.token_variable: context.token}
        if not any(permission.blocks(context.grantee("agent")) for permission in registry.PERMISSIONS):
            self._has_started = context.start_program_now(context.grantee("agent"), sandbox, secrets)

    def start(
        self, context: LaunchContext, supervisor: "LaunchSupervisor", for_app: socket.socket
    ) -> Coroutine[Any, Any, None]:
        for_check = context.listen("agent-check")
        supervisor.add_agent(process := self._process or self._spawn(context, supervisor.process_ended))
        sandbox = process.sandbox

        async def connect_app() -> None:
            if not self._has_started:
                await context.start_program(context.grantee("agent"), sandbox, {AGENT.token_variable: context.token})
            sandbox.serve(for_check, AGENT.port, patient=True)
            await inspector().check_enforced(lambda: context.connect("agent-check"), context.token)
            sandbox.serve(for_app, AGENT.port, patient=True)

        return connect_app()

    def _spawn(self, context: LaunchContext, ended: Callable[[SandboxProcess], None]) -> SandboxProcess:
        context.prepare(grantee := context.grantee("agent"))
        plan = plans.for_agent(grantee, self._installation, self._dashboard, context.paths)
        self._process = context.spawn(plan, "agent", ended)
        return self._process
