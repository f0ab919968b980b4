"""The switch of a desktop service that is asked for at its first use: notifications, speakers or microphone.

The app has the service's socket whatever the switch says, since a running Chromium cannot be given a new device or bus.
So it is `service_gate` that keeps an app without the grant out.
"""

import socket
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions import desktop_service
from hermes_bwrap.permissions.permission import Grantee, LaunchServices
from hermes_bwrap.permissions.reporting import Advisory, Reports, Statement, left_out, switch_reports
from hermes_bwrap.profile.builtin import COMMAND
from hermes_bwrap.profile.keys import Key
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.records import Record, replace
from hermes_bwrap.sandbox.distributions import install_fix

if TYPE_CHECKING:
    from hermes_bwrap.permissions.report_inputs import Examination, PlannedSandbox, Sources


class Service(Record):
    """A desktop service of the app's, with its words and what it needs of the host."""

    key: Key
    action: str  # goes on from "Let the app"
    missing: Callable[[], str | None]  # returns the program or library that the host lacks for it
    is_stream: bool  # it needs a sound server, and its connections cannot wait for an answer

    @property
    def name(self) -> str:
        return self.key.short_name

    def setting(self, profile: Profile) -> bool | None:
        """Return the switch, or None if the profile does not set it."""
        if self.key.value(profile):
            return True
        return False if self.key.name in profile.turned_off else None

    def is_offered(self, grantee: Grantee) -> bool:
        """Return whether the sandbox gets the socket. Raise LaunchError for a grant that the host cannot give."""
        is_granted = self.key.value(grantee.profile)
        if grantee.role != "app" or (grantee.profile.name == COMMAND.name and not is_granted):
            return False
        if (missing := self.missing()) and is_granted:
            raise LaunchError(self._lacks(missing), f"Revoke {self.name}, or install it. {install_fix(missing)}")
        return not missing

    def would_ask(self, profile: Profile) -> bool:
        return self.setting(profile) is None and self.is_offered(Grantee(profile, "app"))

    def reports(self, words: str, granted_words: str, row: str, found: Callable[[], str]) -> Reports:
        """Return its reports. The words are as for `switch_reports`, and `row` and `found` are for `doctor`."""
        usual = switch_reports(self.key, words, granted_words)

        def explain(sandbox: "PlannedSandbox", sources: "Sources") -> Iterator[Statement]:
            yield from usual.explain(sandbox, sources)
            if sandbox.grantee.role == "app" and self.would_ask(sandbox.grantee.profile):
                yield Statement(f"ask you to let it {self.action}", sources.of(self.key.name))

        def check(is_granted: bool) -> str:
            if not (missing := self.missing()):
                return found()
            if is_granted:
                raise left_out(self._lacks(missing), install_fix(missing))
            raise Advisory(f"{self._lacks(missing)} So the app cannot ask you for it.", install_fix(missing))

        def doctor(examination: "Examination") -> None:
            if (setting := self.setting(examination.profile)) is not False:
                examination.attempt(row, lambda: check(bool(setting)))

        return replace(usual, explain=explain, doctor=doctor, asks=self.would_ask)

    def _lacks(self, missing: str) -> str:
        kind = "library" if missing.startswith("lib") else "program"
        return f"{self.key.name} needs the {kind} {missing}, which was not found."


class Switch:
    """One service's state in a running launch: the profile's setting, and the user's answer while there is none."""

    def __init__(self, service: Service, profile: Profile) -> None:
        self.service, self.profile = service, profile
        self.decoy: desktop_service.Serve | None = None  # `verify` puts it in the place of the host's end
        self.on_change: list[Callable[[], None]] = []
        self.setting = service.setting(profile)
        self.answer: bool | None = None
        self._is_suspended = False

    @property
    def is_on(self) -> bool:
        return not self._is_suspended and bool(self.answer if self.setting is None else self.setting)

    @property
    def is_undecided(self) -> bool:
        return not self._is_suspended and self.setting is None and self.answer is None

    def follow(self, profile: Profile) -> None:
        self.profile = profile
        self.set(self.service.setting(profile))

    def set(self, setting: bool | None) -> None:
        """Take the profile's setting. A new one replaces the user's answer."""
        if setting != self.setting:
            self.setting, self.answer = setting, None
            for listener in self.on_change:
                listener()

    def suspend(self, is_suspended: bool) -> None:
        """Turn it off for a time, with no question, whatever the profile or the user has said."""
        self._is_suspended = is_suspended
        for listener in self.on_change:
            listener()

    def take_answer(self, is_allowed: bool) -> None:
        self.answer = is_allowed


def switches(_services: LaunchServices) -> dict[str, Switch]:
    """Return an empty table of switches by name. `services.shared(switches)` is a launch's."""
    return {}


def allowed_once(services: LaunchServices) -> list[str]:
    """Return the names of the services that are on by the user's answer alone."""
    return [name for name, switch in services.shared(switches).items() if switch.answer]


def prepare(service: Service, grantee: Grantee, services: LaunchServices) -> None:
    """Listen on the service's socket, if it is offered, and follow its key."""
    if not service.is_offered(grantee):
        return
    switch = services.shared(switches)[service.name] = Switch(service, grantee.profile)
    services.reloads.append(switch.follow)
    services.live_switches.add(service.key.name)

    def serving(listener: socket.socket) -> AbstractContextManager[None]:
        from hermes_bwrap.permissions import service_gate

        return service_gate.serving(listener, switch, services)

    services.serve_later(grantee.socket(service.name), serving)
