"""The agent in a Podman or Docker container."""

import asyncio
import contextlib
import os
import secrets
import signal
import socket
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from hermes_bwrap.agent import container_line, container_mounts, image, server, token
from hermes_bwrap.agent.container import RunningContainer
from hermes_bwrap.agent.engine import Engine, find_engine
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import diagnosis
from hermes_bwrap.launch.modes.base import Mode
from hermes_bwrap.launch.stage import Stage
from hermes_bwrap.launch.supervisor import Supervisor
from hermes_bwrap.network.server import Server
from hermes_bwrap.permissions import exchange, files, hint, network
from hermes_bwrap.permissions.base import Holder
from hermes_bwrap.permissions.catalogue import unlaunched
from hermes_bwrap.permissions.files.paths import shown
from hermes_bwrap.permissions.files.survey import exchange_folder
from hermes_bwrap.profile import places
from hermes_bwrap.profile.model import SWITCHES, Agent, Profile
from hermes_bwrap.sandbox import base, sockets
from hermes_bwrap.sandbox.guest import contained
from hermes_bwrap.sandbox.plan import Hidden, Piece, Plan, ReadOnly, in_place

START_SECONDS = 120  # an engine without overlay mounts copies the whole image first

_OR_SANDBOX = 'or set agent.mode to "sandbox".'


def check(profile: Profile) -> None:
    _refuse_settings(profile)
    _files(unlaunched(profile, "agent"))


def prepare(profile: Profile, dashboard: bool, say: Callable[[str], None]) -> Mode:
    check(profile)
    engine = find_engine((profile.agent or Agent()).container)

    def start(stage: Stage, supervisor: Supervisor, for_app: socket.socket) -> Coroutine[Any, Any, None]:
        supervisor.agent = agent = _ContainedAgent(engine, stage, supervisor.end)
        return agent.begin(dashboard, for_app)

    return Mode(start)


class _ContainedAgent:
    """The enclosure that the permissions for files and the network attend to."""

    def __init__(self, engine: Engine, stage: Stage, end: Callable[[LaunchError], None]) -> None:
        self._engine, self._stage, self._end = engine, stage, end
        self._holder, self._log = stage.holder("agent"), stage.log("agent")
        self._name = f"hermes-bwrap-agent-{secrets.token_hex(8)}"
        self._guest_came = False
        self.pid: int | None = None
        stage.provide(self._holder)
        stage.host.reloads.append(_refuse_settings)
        line_folder = self._holder.socket("container")
        self._line = stage.stack.enter_context(container_line.Line(line_folder))
        self.plan = stage.kept_files.applied(plan_for(self._holder, stage.layout.agent_home, line_folder))
        mounts = container_mounts.binds(self.plan, self._holder.socket("files"))
        command = engine.run(self._name, mounts, self.plan.directory, self.plan.command)
        self._container = RunningContainer(engine, self._name, command, self._log.take, self._ended)
        stage.stack.enter_context(self._container)
        stage.stack.callback(self._line.close)  # first, so that a container that is still being made never runs
        stage.parts["agent"] = lambda: self.pid

    async def begin(self, dashboard: bool, for_app: socket.socket) -> None:
        stage = self._stage
        await self._await_guest()
        self.pid = await asyncio.to_thread(self._engine.pid, self._name)
        if self.pid is None:
            raise LaunchError("The engine does not know the agent's container as running.", "Start again.")
        if _can_be_looked_into(stage.profile):
            files.PERMISSION.attend(self._holder, stage.host, self)
        network.PERMISSION.attend(self._holder, stage.host, self)
        self._line.tell(
            "start_hermes",
            before=server.before_script(network.PROXY_VARIABLES),
            after=server.after_script(dashboard),
            variables={variable.name: variable.value for variable in self.plan.contents.variables},
            secrets={server.TOKEN_VARIABLE: stage.token},
            bridges=[(bridge.port, bridge.socket) for bridge in self.plan.contents.bridges],
        )
        stage.sandboxes["agent"] = self
        self.serve(stage.listen("agent-check"), server.PORT, patient=True)
        await token.check_enforced(lambda: sockets.connect(stage.layout.sockets / "agent-check"), stage.token)
        self.serve(for_app, server.PORT, patient=True)

    def serve(self, listener: socket.socket, port: int, *, patient: bool) -> None:
        self._line.open_inlet(port)
        own = self._stage.stack.enter_context(listener.dup())  # a revoked port's listener is closed under us
        self._stage.stack.enter_context(Server(own, lambda _caller: self._line.connect(port, patient)))

    def bridge(self, port: int, path: str) -> None:
        self._line.tell("bridge", port=port, path=path)

    def terminate(self) -> None:
        self._line.tell("terminate")

    def kill(self) -> None:
        """Not through the engine, which is slow enough to leave time to read a file that has lost its mask."""
        if self.pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)

    async def wait(self, seconds: float) -> bool:
        return await self._container.wait(seconds)

    async def _await_guest(self) -> None:
        try:
            async with asyncio.timeout(START_SECONDS):
                await self._line.await_guest()
        except TimeoutError:
            cause = f"The agent's container did not start within {START_SECONDS} seconds."
            raise LaunchError(cause, f"Start it again; if this repeats, read {self._log.path}.") from None
        self._guest_came = True

    def _ended(self, status: int) -> None:
        self.pid = None
        self._log.finish()
        tail = self._log.tail()
        if contained.NO_SOCKETS in tail and not self._guest_came:
            cause = "The agent's container cannot connect to the launcher's Unix sockets."
            fix = "Use an engine on this machine and a runtime that passes them (runsc needs --host-uds=open)."
        elif contained.NO_HERMES in tail:
            cause = f"The image {self._engine.image} has no Python script named hermes on its PATH."
            fix = "Set agent.container.image to an image of Hermes."
        elif not self._guest_came:
            cause = "The agent's container could not be started."
            fix = "Check that the image has python3 on its PATH, and that the engine and the runtime work."
        else:
            self._end(diagnosis.died("the agent", status, self._log.path, tail))
            return
        self._end(LaunchError(cause, fix, tail))


def _can_be_looked_into(profile: Profile) -> bool:
    """Grants and masks hold only if the launcher can confirm them, and another kernel's mounts are out of its sight."""
    runtime = (profile.agent or Agent()).container.runtime
    return runtime is None or Path(runtime).name in ("runc", "crun")


def _refuse_settings(profile: Profile) -> None:
    agent, is_opaque = profile.agent or Agent(), not _can_be_looked_into(profile)
    where = f"a container under {agent.container.runtime}" if is_opaque else "a container"
    given = {
        "agent.path": agent.path is not None,
        "agent.files.read": is_opaque and agent.files.read,
        "agent.files.write": is_opaque and agent.files.write,
        "agent.commands.allow": agent.commands.allow is not None,
        "agent.commands.deny": agent.commands.deny,
        **{f"agent.{name}": getattr(agent, name) for name in SWITCHES},
        **{f"agent.attach.{key}": value is not None for key, value in vars(agent.attach).items()},
        **{f"limits.{key}": value is not None for key, value in vars(profile.limits).items()},
    }
    if name := next((name for name, is_given in given.items() if is_given), None):
        raise LaunchError(f"{name} cannot be honoured in {where}.", f"Remove it, {_OR_SANDBOX}")
    shared = exchange_folder(profile) if is_opaque else None
    for role, denied in (("agent", agent.files.deny), ("app", profile.app.files.deny)):
        for path in denied:
            if shared and shared in places.lineage(str(files.real_path(path))):
                raise LaunchError(
                    f"{role}.files.deny names {shown(str(path))}, which cannot be hidden in {where}.",
                    f"Move it out of the folder that the agent is given and drop the rule, {_OR_SANDBOX}",
                )


def _files(holder: Holder) -> Piece:
    granted = files.PERMISSION.piece(holder) + exchange.PERMISSION.piece(holder)
    if not _can_be_looked_into(holder.profile):
        for mount in Plan("the agent", (), granted).mounts:
            if isinstance(mount, ReadOnly | Hidden):
                raise LaunchError(
                    f"{shown(mount.target)} is in the exchange folder, and this runtime cannot be kept from it.",
                    "Move it out, set app.exchange to false, or remove agent.container.runtime.",
                )
    return granted


def plan_for(holder: Holder, home: Path, line_folder: Path) -> Plan:
    contents = base.inhabitant(holder.profile.name, home) + image.PIECE + network.PERMISSION.piece(holder)
    contents += hint.piece(holder)
    contents += Piece(variables=tuple(each for each in base.language_and_time().variables if each.name == "TZ"))
    mounts = [ReadOnly(container_line.INNER_FOLDER, "the line to the launcher", line_folder)]
    # The variables name the host's list, which may hold an authority that the administrator added.
    bundles = [variable.value for variable in contents.variables if variable.name == "SSL_CERT_FILE"]
    mounts += [in_place(bundle, "the certificate authorities") for bundle in bundles]
    return Plan("the agent", image.GUEST_COMMAND, contents + Piece(tuple(mounts)) + _files(holder), guest=True)
