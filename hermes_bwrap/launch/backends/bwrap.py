"""The backend that runs the agent in a Bubblewrap sandbox."""

import socket
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

from hermes_bwrap.agents.registry import AGENT, inspector
from hermes_bwrap.launch import plans, resolve
from hermes_bwrap.launch.backends.base import Backend
from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.profile.model import Profile

if TYPE_CHECKING:
    from hermes_bwrap.launch.supervisor import LaunchSupervisor


def prepare(
    profile: Profile, dashboard: bool, say: Callable[[str], None], resolver: resolve.Resolver | None = None
) -> Backend:
    agent = resolve.find_agent(profile, say, resolver)

    def start(
        context: LaunchContext, supervisor: "LaunchSupervisor", for_app: socket.socket
    ) -> Coroutine[Any, Any, None]:
        for_check, grantee = context.listen("agent-check"), context.grantee("agent")
        context.prepare(grantee)
        plan = plans.for_agent(grantee, agent, dashboard, context.paths)
        supervisor.add_agent(process := context.spawn(plan, "agent", supervisor.process_ended))
        sandbox = process.sandbox

        async def let_the_app_in() -> None:
            await context.start_program(grantee, sandbox, {AGENT.token_variable: context.token})
            sandbox.serve(for_check, AGENT.port, patient=True)
            await inspector().check_enforced(lambda: context.connect("agent-check"), context.token)
            sandbox.serve(for_app, AGENT.port, patient=True)

        return let_the_app_in()

    return Backend(start)
