"""One run of verify: which sandbox starts when. A real program starts only once its sandbox has passed."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace

from hermes_bwrap.desktop.prompts import Prompts
from hermes_bwrap.display import weston
from hermes_bwrap.display.host.settings import Settings
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import folders, modes, plans
from hermes_bwrap.launch.stage import Stage
from hermes_bwrap.permissions.availability import available
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.proof.verify import profiles, real, twins
from hermes_bwrap.proof.verify.checks import window, x_gate
from hermes_bwrap.proof.verify.checks.grants import grants
from hermes_bwrap.proof.verify.decoys import Decoys
from hermes_bwrap.proof.verify.screen import Screen
from hermes_bwrap.proof.verify.tenants import Tenants, find_tenants
from hermes_bwrap.proof.verify.trial import Trial
from hermes_bwrap.proof.verify.verdicts import UNUSABLE, Check, Scorecard, Verdict, silence
from hermes_bwrap.proof.verify.visit import Visit
from hermes_bwrap.sandbox import programs
from hermes_bwrap.sandbox.plan import Plan

NAMES = {
    "launcher": ["profile"],
    "app": [*twins.names("app"), *window.SUBJECT.checks, *real.OF_THE_APP],
    "agent": [*twins.names("agent"), *real.OF_THE_AGENT],
    "weston": [*twins.names("weston"), *x_gate.SUBJECT.checks],
}
_ON_SCREEN = {"app": [*window.SUBJECT.checks, *real.OF_THE_APP], "weston": [*x_gate.SUBJECT.checks]}
_UNSAFE = "The real program was not started, because a check of its sandbox failed."


def verify(profile: Profile, only: Sequence[str] = ()) -> list[Check]:
    """`only` holds the beginnings of names, which may have wildcards. Call it on the main thread."""
    record = Scorecard(only)
    try:
        profile, left_out = available(profile)
        modes.check(profile)
    except LaunchError as error:
        record.note("launcher", "profile", Verdict("fail", str(error)))
    else:
        every = "Every other grant" if left_out else "Every grant"
        record.note("launcher", "profile", Verdict("pass", f"{every} in the profile can be given."))
        for number, grant in enumerate(left_out, 1):
            record.note("launcher", f"left-out.{number}", Verdict("skip", grant.notice))
        for part, name, detail in grants(profile):
            record.note(part, f"grant.{name}", Verdict("granted", detail))
        try:
            asyncio.run(_run(profile, find_tenants(profile), record))
        except asyncio.CancelledError:
            raise LaunchError("verify was interrupted, so nothing is proved.", "Run it again.") from None
    for part, names in NAMES.items():
        if part != "agent" or profile.agent:
            record.skip(part, names, "An earlier failure kept it from being tried.")
    return record.checks()


class _NoQuestions(Prompts):
    async def ask(self, summary: str, body: str, choices: Mapping[str, str]) -> None:
        return None


async def _run(profile: Profile, tenants: Tenants, record: Scorecard) -> None:
    overseer = real.Overseer()
    with contextlib.ExitStack() as stack:
        try:
            await _Rehearsal(profile, tenants, record, overseer, stack).run()
        except asyncio.CancelledError:
            raise overseer.fault or asyncio.CancelledError from None
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None


class _Rehearsal:
    def __init__(
        self,
        profile: Profile,
        tenants: Tenants,
        record: Scorecard,
        overseer: real.Overseer,
        stack: contextlib.ExitStack,
    ) -> None:
        decoys = Decoys(stack)

        def stage(variant: Profile, name: str) -> Stage:
            homes = decoys.scratch / name
            made = Stage(variant, stack, overseer.end, silence, throw_away=homes, prompts=_NoQuestions())
            decoys.remove_later(made.layout.sockets)
            folders.make_private(made.layout.app_home)
            folders.make_private(made.layout.agent_home)
            return made

        self._tenants, self._record = tenants, record
        if tenants.no_app:
            record.skip("app", real.OF_THE_APP, tenants.no_app)
        self._stage = stage(profiles.for_programs(profile), "programs")
        self._twins = twins.Twins(stage(profiles.for_probes(profile, decoys), "probes"), decoys, record)
        self._programs = real.Programs(self._stage, tenants.cast, record, overseer)
        self._for_wayland, self._for_agent = self._stage.listen("wayland"), self._stage.listen("agent")

    async def run(self) -> None:
        async with asyncio.TaskGroup() as self._tasks:
            self._tasks.create_task(self._agent())  # the slowest
            self._tasks.create_task(self._app(self._tasks.create_task(self._weston())))

    async def _twin(self, part: str, plan: Callable[[], Plan], *, in_full: bool) -> Trial | None:
        try:
            if part != "weston":
                self._twins.stage.provide(self._twins.stage.holder("app" if part == "app" else "agent"))
            trial = await self._twins.examine(part, plan(), in_full=in_full)
        except LaunchError as error:
            self._twins.did_not_start(part, error)
            return None
        self._tasks.create_task(self._twins.examine_the_rest(trial))
        return trial

    async def _agent(self) -> None:
        record, stage, agent = self._record, self._twins.stage, self._tenants.agent
        settings, wanted = stage.profile.agent, record.wants("agent", real.OF_THE_AGENT)
        with self._for_agent:  # closed, so that an app without its agent is not kept waiting
            if settings is None:
                record.note("agent", "sandbox.starts", Verdict("skip", "The profile has no agent."))
                return
            if isinstance(agent, str):
                record.skip("agent", twins.names("agent") if settings.mode == "container" else NAMES["agent"], agent)
                wanted &= settings.mode == "container"
            elif record.wants("agent", NAMES["agent"]):
                details = (stage.holder("agent"), agent, self._tenants.cast.dashboard, stage.layout)
                await self._twin("agent", lambda: plans.agent_plan(*details), in_full=wanted)
            if record.has_failed("agent"):
                record.skip("agent", real.OF_THE_AGENT, _UNSAFE)
            elif wanted:
                await self._programs.try_agent(self._for_agent.dup(), self._twins.outside)

    async def _weston(self) -> Screen | None:
        record, stage = self._record, self._twins.stage
        needs_screen = any(record.wants(part, names) for part, names in _ON_SCREEN.items())
        if not needs_screen and not record.wants("weston", NAMES["weston"]):
            return None
        listener = stage.listen("x11")
        try:
            plan = weston.plan(stage.layout.sockets / "x11", 0)
            trial = await self._twin("weston", lambda: plan, in_full=needs_screen)
            for name in ("Xvfb", "xkbcomp"):
                programs.require(name)
        except LaunchError as error:
            record.skip("weston", NAMES["weston"], str(error))
            record.skip("app", _ON_SCREEN["app"], str(error))
            return None
        # With the host's network or its /tmp, Weston would find the desktop's X server, and Xvfb take its place.
        if not needs_screen or not trial or record.has_failed("weston"):
            return None
        try:
            await (screen := Screen(self._stage)).open(self._for_wayland)
        except LaunchError as error:
            record.note("app", "window.paints", Verdict("fail", twins.explained(error)))
            return None
        self._tasks.create_task(record.make("weston", x_gate.SUBJECT, x_gate.Scene(trial, screen, listener)))
        return screen

    async def _app(self, screen_is_up: Awaitable[Screen | None]) -> None:
        record, stage, tenants = self._record, self._twins.stage, self._tenants
        if not record.wants("app", NAMES["app"]):
            return
        wanted = not tenants.no_app and record.wants("app", real.OF_THE_APP)
        layout = replace(stage.layout, sockets=self._stage.layout.sockets)  # the window's, and the agent's
        details = (stage.holder("app"), tenants.cast, layout, Settings())
        trial = await self._twin("app", lambda: plans.app_plan(*details), in_full=wanted)
        if not trial or not (screen := await screen_is_up):
            return
        if record.wants("app", window.SUBJECT.checks):
            try:
                await (visit := Visit(trial, screen)).open()
                await record.make("app", window.SUBJECT, visit)
                await visit.close()
            except UNUSABLE as error:
                record.note("app", "window.paints", Verdict("fail", f"It could not use a window: {error!r}."))
        if record.has_failed("app") or record.has_failed("weston"):
            record.skip("app", real.OF_THE_APP, _UNSAFE)
        elif wanted:
            await self._programs.try_app(screen)
