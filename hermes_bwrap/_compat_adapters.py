"""The released functions, classes and members that have no equal today, built on today's code. `_compat` names them."""

import contextlib
import functools
import socket
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from hermes_bwrap.agents.registry import inspector
from hermes_bwrap.desktop.notifications import notify_on_a_thread
from hermes_bwrap.display.app_window import AppWindow
from hermes_bwrap.display.host import events
from hermes_bwrap.display.host.address import Address
from hermes_bwrap.display.host.settings import Settings
from hermes_bwrap.display.window_list import WindowList
from hermes_bwrap.launch.backends.base import Backend
from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.launch.display import Display, DisplayReports, private_screen
from hermes_bwrap.launch.logs import Log
from hermes_bwrap.launch.process import SandboxProcess
from hermes_bwrap.launch.resolve import ResolvedApp
from hermes_bwrap.launch.session import Request, Session
from hermes_bwrap.launch.supervisor import LaunchSupervisor
from hermes_bwrap.network.proxy import EgressProxy
from hermes_bwrap.permissions import exchange, files, network, registry
from hermes_bwrap.permissions.files.survey import take_survey
from hermes_bwrap.permissions.files.view import FileView, Survey
from hermes_bwrap.permissions.network import egress_proxy
from hermes_bwrap.permissions.permission import Grantee, LaunchServices
from hermes_bwrap.permissions.report_inputs import PlannedSandbox, Sources
from hermes_bwrap.permissions.reporting import Statement
from hermes_bwrap.profile import editor, reader
from hermes_bwrap.profile.model import Profile, Role
from hermes_bwrap.proof import explain
from hermes_bwrap.proof.verify.checks import token
from hermes_bwrap.sandbox.guest.container_main import ContainerGuest
from hermes_bwrap.sandbox.plan import Plan

# Profiles


def read_profile(file: Path, base: Profile) -> Profile:
    return reader.read_profile(file, base, registry.KEYS)


def parse_profile(text: str, file: Path, base: Profile) -> Profile:
    return reader.parse_profile(text, file, base, registry.KEYS)


def edit_profile(profile: Profile, edits: Sequence[editor.Edit], check: Callable[[Profile], None]) -> bool:
    return editor.edit_profile(profile, edits, check, registry.KEYS)


def proxy_for(holder: Grantee, host: LaunchServices, listener: socket.socket) -> EgressProxy:
    broker = egress_proxy.broker_for(holder, host)
    return EgressProxy(listener, broker.policy, broker.announce, f"{holder.role}.network", broker=broker)


def roles(profile: Profile) -> tuple[Role, ...]:
    return profile.roles


# Permissions. A holder carried no survey: it had that of its socket folder, or else a new one for each question.

_surveys: dict[Path, Survey] = {}


def _view(holder: Grantee) -> FileView:
    survey = holder.survey or _surveys.get(holder.sockets) or take_survey(holder.profile)
    return survey.get(holder.role, FileView())


view = property(_view)


def unlaunched(profile: Profile, role: Role) -> Grantee:
    return Grantee(profile, role)


@contextlib.contextmanager
def surveyed(profile: Profile, sockets: Path) -> Iterator[None]:
    _surveys[sockets] = take_survey(profile)
    try:
        yield
    finally:
        del _surveys[sockets]


def exchange_provide(holder: Grantee, host: LaunchServices) -> None:
    exchange.require(holder.profile)


def files_provide(holder: Grantee, host: LaunchServices) -> None:
    if holder.survey is None and holder.sockets not in _surveys:
        _surveys[holder.sockets] = files.make_path_folders(holder.profile, take_survey(holder.profile), host)
        host.stack.callback(_surveys.pop, holder.sockets)


def stage_provide(self: LaunchContext, holder: Grantee) -> None:
    exchange_provide(holder, self.services)
    files_provide(holder, self.services)
    self.prepare(holder)


def abilities(part: PlannedSandbox, sources: Sources) -> Iterator[Statement]:
    if part.grantee.role == "app":
        yield explain.WINDOWS
    for permission in registry.PERMISSIONS:
        if permission not in (exchange.PERMISSION, files.PERMISSION, network.PERMISSION):
            yield from permission.reports().explain(part, sources)


def plant(home: Path) -> None:
    inspector().plant_token(home, token.PLANTED)


# A launch, whose steps the caller took one by one.


class Opening(Session):
    def __init__(self, profile: Profile, request: Request, stack: contextlib.ExitStack, mode: Backend | None) -> None:
        super().__init__(profile, request)
        self._backend = mode
        self._open(stack)
        self.request, self.mode, self.later = request, mode, self._deferred
        self.stage, self.listeners = self._context, self._listeners

    @property
    def supervisor(self) -> LaunchSupervisor:
        return self._supervisor

    @supervisor.setter
    def supervisor(self, supervisor: LaunchSupervisor) -> None:
        self._supervisor = supervisor

    def start_app(self, cast: ResolvedApp, address: Address | None, settings: Settings) -> None:
        self._resolved, self._address, self._settings = cast, address, settings
        self._start_app()
        self.app, self.compositor = self._app, self._weston

    def start(self, plan: Plan, name: str) -> SandboxProcess:
        return self.stage.spawn(plan, name, self._on_process_ended)


def run(
    opening: Opening, address: Address | None, settings: Settings, heed_signals: Callable[[], None] = lambda: None
) -> bool:
    opening._address, opening._settings = address, settings
    opening._run_event_loop(heed_signals)
    return opening._has_saved_picture


class Showing:
    def __init__(self, opening: Opening, address: Address, settings: Settings) -> None:
        x11, startup_id = opening.listeners["x11"], opening.request.startup_id
        self._opening = opening
        self._display = Display(
            opening.stage, opening.supervisor, address, settings, x11, opening.compositor, startup_id
        )
        self.desk = self._display._session

    async def first_window(self) -> None:
        await self._display.first_window(self._opening.listeners["wayland"], self._opening.app.log)

    def bring_forward(self, startup_id: str) -> None:
        self._display.bring_forward(startup_id)


async def virtual_screen(opening: Opening) -> Address:
    return await private_screen(opening.stage, opening._on_process_ended)


def announce(profile_name: str, message: str, say: Callable[[str], None]) -> None:
    say(message)
    notify_on_a_thread(profile_name, message)


class NamedReports(DisplayReports):
    def __init__(self, name: str, supervisor: LaunchSupervisor, log: Log, say: Callable[[str], None]) -> None:
        super().__init__(supervisor, log, functools.partial(announce, name, say=say))


def start_hermes(
    self: ContainerGuest, before: list[str], after: list[str], variables: dict[str, str], **rest: Any
) -> None:
    finder = str(inspector().container_start(False, ())["finder"])
    self.start_agent(finder, before, after, variables, **rest)


# The display, whose members took Xlib's objects.


def window_at(self: WindowList, x_window: Any) -> AppWindow | None:
    return self.by_frame(x_window.id)


class Keys:
    """Members for `KeyForwarder`."""

    def on_change(self: Any, event: Any) -> None:
        self.on_keyboard_event(events.keyboard(event))

    def key(self: Any, event: Any) -> None:
        self.forward(events.key(event))

    def is_modifier(self: Any, event: Any) -> bool:
        return bool(self.is_modifier_key(events.key(event)))

    def is_paste(self: Any, event: Any) -> bool:
        return bool(self.is_paste_key(events.key(event)))
