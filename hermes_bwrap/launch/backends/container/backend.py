"""Plan, start and supervise the agent's Podman or Docker container."""

import asyncio
import contextlib
import os
import secrets
import signal
import socket
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from hermes_bwrap.agents.registry import AGENT, inspector
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import agent_system_prompt, diagnosis
from hermes_bwrap.launch.backends.base import Backend
from hermes_bwrap.launch.backends.container import guest_connection, mounts
from hermes_bwrap.launch.backends.container.engine import Engine, find_engine
from hermes_bwrap.launch.backends.container.process import RunningContainer
from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.launch.supervisor import LaunchSupervisor
from hermes_bwrap.network.threaded_server import ThreadedServer
from hermes_bwrap.permissions import environment, files
from hermes_bwrap.permissions.files.refusals import real_path
from hermes_bwrap.permissions.files.survey import exchange_folder, take_survey
from hermes_bwrap.permissions.files.view import Survey
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.permissions.registry import PERMISSIONS, keys_set_for_agent, private_variables
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.model import Agent, Profile
from hermes_bwrap.sandbox import base
from hermes_bwrap.sandbox.guest import container_main
from hermes_bwrap.sandbox.plan import SYSTEM, Hidden, Plan, PlanFragment, ReadOnly, in_place
from hermes_bwrap.text import escaped

START_SECONDS = 120  # an engine without overlay mounts copies the whole image first

_HONOURED = [permission for permission in PERMISSIONS if permission.works_in_container]
_START_GUEST = "import sys; sys.path.append('/sandbox'); import guest.container_main; guest.container_main.main()"
_GUEST_COMMAND = (
    "python3",
    "-I",
    "-S",
    "-c",
    _START_GUEST,
    f"{guest_connection.INNER_FOLDER}/{guest_connection.ORDERS}",
)
_OR_SANDBOX = 'or set agent.mode to "sandbox".'


def check(profile: Profile, survey: Survey | None = None) -> None:
    """Refuse what a container cannot honour."""
    _refuse_settings(profile)
    _granted(Grantee(profile, "agent", survey=survey or take_survey(profile)))


def prepare(profile: Profile, dashboard: bool, say: Callable[[str], None]) -> Backend:
    check(profile)
    engine = find_engine((profile.agent or Agent()).container)

    def start(
        context: LaunchContext, supervisor: LaunchSupervisor, for_app: socket.socket
    ) -> Coroutine[Any, Any, None]:
        supervisor.add_agent(agent := _ContainerAgent(engine, context, supervisor.end))
        return agent.start(dashboard, for_app)

    return Backend(start)


class _ContainerAgent:
    """The container, as the supervisor and the permissions see it."""

    def __init__(self, engine: Engine, context: LaunchContext, end: Callable[[LaunchError], None]) -> None:
        self._engine, self._context, self._end = engine, context, end
        self._grantee, self._log = context.grantee("agent"), context.log("agent")
        self._name = f"hermes-bwrap-agent-{secrets.token_hex(8)}"
        self._guest_came = False
        self.pid: int | None = None
        context.prepare(self._grantee)
        context.on_reload(_refuse_settings)
        guest_folder = self._grantee.socket("container")
        self._guest = context.stack.enter_context(guest_connection.GuestConnection(guest_folder))
        self.plan = context.snapshot(plan_for(self._grantee, context.paths.agent_home, guest_folder))
        binds = mounts.binds(self.plan, self._grantee.socket("files"))
        command = engine.run(self._name, binds, self.plan.directory, self.plan.command)
        self._container = RunningContainer(engine, self._name, command, self._log.take, self._ended)
        context.stack.enter_context(self._container)
        context.stack.callback(self._guest.close)  # first, so that a container that is still being made never runs
        context.add_part("agent", lambda: self.pid)

    async def start(self, dashboard: bool, for_app: socket.socket) -> None:
        context = self._context
        await self._await_guest()
        self.pid = await asyncio.to_thread(self._engine.pid, self._name)
        if self.pid is None:
            raise LaunchError("The engine does not know the agent's container as running.", "Start again.")
        for permission in _HONOURED:
            if permission.blocks(self._grantee):
                await asyncio.to_thread(permission.on_ready, self._grantee, context.services, self)
            elif permission is not files.PERMISSION or _can_be_looked_into(context.profile):
                permission.on_ready(self._grantee, context.services, self)
        contents = self.plan.contents
        self._guest.send(
            "start_agent",
            **inspector().container_start(dashboard, contents.pinned),
            variables={variable.name: variable.value for variable in contents.variables},
            secrets={**private_variables(self._grantee), AGENT.token_variable: context.token},
            bridges=[(bridge.port, bridge.socket) for bridge in contents.bridges],
        )
        context.add_started("agent", self)
        self.serve(context.listen("agent-check"), AGENT.port, patient=True)
        await inspector().check_enforced(lambda: context.connect("agent-check"), context.token)
        self.serve(for_app, AGENT.port, patient=True)

    def serve(self, listener: socket.socket, port: int, *, patient: bool) -> None:
        self._guest.open_port(port)
        own = self._context.stack.enter_context(listener.dup())  # a revoked port's listener is closed under us
        self._context.stack.enter_context(ThreadedServer(own, lambda _caller: self._guest.connect(port, patient)))

    def bridge(self, port: int, path: str) -> None:
        self._guest.send("bridge", port=port, path=path)

    def terminate(self) -> None:
        self._guest.send("terminate")

    def kill(self) -> None:
        """Kill it directly. The engine is slow enough to leave time to read a file that has lost its mask."""
        if self.pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)

    async def wait(self, seconds: float) -> bool:
        return await self._container.wait(seconds)

    async def _await_guest(self) -> None:
        try:
            async with asyncio.timeout(START_SECONDS):
                await self._guest.await_guest()
        except TimeoutError:
            cause = f"The agent's container did not start within {START_SECONDS} seconds."
            raise LaunchError(cause, f"Start it again; if this repeats, read {self._log.path}.") from None
        self._guest_came = True

    def _ended(self, status: int) -> None:
        self.pid = None
        self._log.finish()
        tail = self._log.tail()
        if container_main.NO_SOCKETS in tail and not self._guest_came:
            cause = "The agent's container cannot connect to the launcher's Unix sockets."
            fix = "Use an engine on this machine and a runtime that passes them (runsc needs --host-uds=open)."
        elif container_main.NO_AGENT in tail:
            cause = f"The image {self._engine.image} {inspector().NOT_IN_IMAGE}"
            fix = f"Set agent.container.image to an image of {AGENT.name}."
        elif not self._guest_came:
            cause = "The agent's container could not be started."
            fix = "Check that the image has python3 on its PATH, and that the engine and the runtime work."
        else:
            self._end(diagnosis.died("the agent", status, self._log.path, tail))
            return
        self._end(LaunchError(cause, fix, tail))


def _can_be_looked_into(profile: Profile) -> bool:
    """Return whether the launcher can confirm the mounts, as grants and masks need. It cannot see another kernel's."""
    runtime = (profile.agent or Agent()).container.runtime
    return runtime is None or Path(runtime).name in ("runc", "crun")


def _refuse_settings(profile: Profile) -> None:
    agent, is_opaque = profile.agent or Agent(), not _can_be_looked_into(profile)
    where = f"a container under {agent.container.runtime}" if is_opaque else "a container"
    given = {
        "agent.path": agent.path is not None,
        "agent.files.read": is_opaque and agent.files.read,
        "agent.files.write": is_opaque and agent.files.write,
        "projects.paths": is_opaque and profile.projects.paths,
        **dict.fromkeys(
            keys_set_for_agent(profile, [each for each in PERMISSIONS if not each.works_in_container]), True
        ),
        **{f"agent.attach.{key}": value is not None for key, value in vars(agent.attach).items()},
    }
    if name := next((name for name, is_given in given.items() if is_given), None):
        raise LaunchError(f"{name} cannot be honoured in {where}.", f"Remove it, {_OR_SANDBOX}")
    shared = exchange_folder(profile) if is_opaque else None
    for role, denied in (("agent", agent.files.deny), ("app", profile.app.files.deny)):
        for path in denied:
            if shared and shared in directories.ancestors(str(real_path(path))):
                raise LaunchError(
                    f"{role}.files.deny names {escaped(str(path))}, which cannot be hidden in {where}.",
                    f"Move it out of the folder that the agent is given and drop the rule, {_OR_SANDBOX}",
                )


def _granted(grantee: Grantee) -> PlanFragment:
    granted = sum((permission.fragment(grantee) for permission in _HONOURED), PlanFragment())
    if not _can_be_looked_into(grantee.profile):
        for mount in Plan("the agent", (), granted).mounts:
            if isinstance(mount, ReadOnly | Hidden) and mount.target in grantee.view.rules:
                raise LaunchError(
                    f"{escaped(mount.target)} is in the exchange folder, and this runtime cannot be kept from it.",
                    "Move it out, set app.exchange to false, or remove agent.container.runtime.",
                )
    return granted


def plan_for(grantee: Grantee, home: Path, guest_folder: Path) -> Plan:
    """Return the container's plan. `guest_folder` holds the sockets between its guest and the launcher."""
    contents = base.user_fragment(grantee.profile.name, home) + inspector().container_fragment() + _granted(grantee)
    contents += agent_system_prompt.fragment(grantee)
    contents += PlanFragment(variables=tuple(each for each in base.language_and_time().variables if each.name == "TZ"))
    mounts = [ReadOnly(guest_connection.INNER_FOLDER, "the sockets to the launcher", guest_folder)]
    # The variables name the host's list, which may hold an authority that the administrator added.
    bundles = [variable.value for variable in contents.variables if variable.name == "SSL_CERT_FILE"]
    mounts += [in_place(bundle, "the certificate authorities", origin=SYSTEM) for bundle in bundles]
    contents = PlanFragment(tuple(mounts)) + contents  # in this order, so that a deny of the list wins
    return environment.finish(grantee, Plan("the agent", _GUEST_COMMAND, contents, guest=True))
