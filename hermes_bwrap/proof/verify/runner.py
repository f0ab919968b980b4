"""One run of verify: which sandbox starts when. A real program starts only once its sandbox has passed."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace

from hermes_bwrap.desktop.prompts import Prompts
from hermes_bwrap.display import weston
from hermes_bwrap.display.host.settings import Settings
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import backends, folders, plans
from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.permissions import registry
from hermes_bwrap.permissions.availability import available
from hermes_bwrap.permissions.reporting import Verdict
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.proof.verify import probe_sandboxes, profiles, real_programs
from hermes_bwrap.proof.verify.checks import handovers, window, x_gate
from hermes_bwrap.proof.verify.checks.grants import grants
from hermes_bwrap.proof.verify.decoys import Decoys
from hermes_bwrap.proof.verify.private_screen import PrivateScreen
from hermes_bwrap.proof.verify.probe_window import ProbeWindow
from hermes_bwrap.proof.verify.results import UNUSABLE, Check, CheckGroup, Results, silence
from hermes_bwrap.proof.verify.targets import Targets, find_targets
from hermes_bwrap.proof.verify.trial import SandboxTrial
from hermes_bwrap.sandbox import programs
from hermes_bwrap.sandbox.plan import Plan

_WINDOW_CHECKS = CheckGroup[ProbeWindow].joined(
    [window.CHECKS.checks, *(each.window_checks for each in registry.reports()), handovers.CHECKS.checks]
)
NAMES = {
    "launcher": ["profile"],
    "app": [*probe_sandboxes.names("app"), *_WINDOW_CHECKS.checks, *real_programs.OF_THE_APP],
    "agent": [*probe_sandboxes.names("agent"), *real_programs.OF_THE_AGENT],
    "weston": [*probe_sandboxes.names("weston"), *x_gate.CHECKS.checks],
}
_ON_SCREEN = {"app": [*_WINDOW_CHECKS.checks, *real_programs.OF_THE_APP], "weston": [*x_gate.CHECKS.checks]}
_WITH_KEY = [name for name in NAMES["agent"] if name.startswith("keys.")]  # only these need the decoy key
_UNSAFE = "The real program was not started, because a check of its sandbox failed."


def verify(profile: Profile, only: Sequence[str] = ()) -> list[Check]:
    """Run the checks whose names start as in `only`, which may have wildcards, or all. Call it on the main thread."""
    results = Results(only)
    try:
        profile, left_out = available(profile)
        backends.check(profile)
    except LaunchError as error:
        results.add("launcher", "profile", Verdict("fail", str(error)))
    else:
        every = "Every other grant" if left_out else "Every grant"
        results.add("launcher", "profile", Verdict("pass", f"{every} in the profile can be given."))
        for number, grant in enumerate(left_out, 1):
            results.add("launcher", f"left-out.{number}", Verdict("skip", grant.notice))
        for part, name, detail in grants(profile):
            results.add(part, f"grant.{name}", Verdict("granted", detail))
        try:
            asyncio.run(_run(profile, find_targets(profile), results))
        except asyncio.CancelledError:
            raise LaunchError("verify was interrupted, so nothing is proved.", "Run it again.") from None
    for part, names in NAMES.items():
        if part != "agent" or profile.agent:
            results.skip(part, names, "An earlier failure kept it from being tried.")
    return results.checks()


class _NoQuestions(Prompts):
    async def ask(self, summary: str, body: str, choices: Mapping[str, str], **_: object) -> None:
        return None


async def _run(profile: Profile, targets: Targets, results: Results) -> None:
    supervisor = real_programs.VerifySupervisor()
    with contextlib.ExitStack() as stack:
        try:
            await _Run(profile, targets, results, supervisor, stack).run()
        except asyncio.CancelledError:
            raise supervisor.fault or asyncio.CancelledError from None
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None


class _Run:
    def __init__(
        self,
        profile: Profile,
        targets: Targets,
        results: Results,
        supervisor: real_programs.VerifySupervisor,
        stack: contextlib.ExitStack,
    ) -> None:
        decoys = Decoys(stack)

        def context(variant: Profile, name: str) -> LaunchContext:
            homes = decoys.scratch / name
            made = LaunchContext(variant, stack, supervisor.end, silence, throw_away=homes, prompts=_NoQuestions())
            decoys.remove_later(made.paths.sockets)
            folders.make_private(made.paths.app_home)
            folders.make_private(made.paths.agent_home)
            return made

        self._targets, self._results = targets, results
        if targets.no_app:
            results.skip("app", real_programs.OF_THE_APP, targets.no_app)
        self._context = context(profiles.for_programs(profile), "programs")
        with_key = any(results.wants(role, _WITH_KEY) for role in profile.roles)
        self._probe_context = context(profiles.for_probes(profile, decoys, with_key=with_key), "probes")
        if with_key:
            decoys.hold_key(self._probe_context.services.data)
        self._probes = probe_sandboxes.ProbeSandboxes(self._probe_context, decoys, results)
        self._programs = real_programs.RealPrograms(self._context, targets.resolved, results, supervisor)
        self._for_wayland, self._for_agent = self._context.listen("wayland"), self._context.listen("agent")

    async def run(self) -> None:
        async with asyncio.TaskGroup() as self._tasks:
            self._tasks.create_task(self._agent())  # the slowest
            self._tasks.create_task(self._app(self._tasks.create_task(self._weston())))

    async def _probe(self, part: str, plan: Callable[[], Plan], *, in_full: bool) -> SandboxTrial | None:
        context = self._probe_context
        try:
            if part != "weston":
                context.prepare(context.grantee("app" if part == "app" else "agent"))
            trial = await self._probes.examine(part, plan(), in_full=in_full)
        except LaunchError as error:
            self._probes.did_not_start(part, error)
            return None
        self._tasks.create_task(self._probes.examine_the_rest(trial))
        return trial

    async def _agent(self) -> None:
        results, context, agent = self._results, self._probe_context, self._targets.agent
        settings, wanted = context.profile.agent, results.wants("agent", real_programs.OF_THE_AGENT)
        with self._for_agent:  # closed, so that an app without its agent is not kept waiting
            if settings is None:
                results.add("agent", "sandbox.starts", Verdict("skip", "The profile has no agent."))
                return
            if isinstance(agent, str):
                results.skip(
                    "agent", probe_sandboxes.names("agent") if settings.mode == "container" else NAMES["agent"], agent
                )
                wanted &= settings.mode == "container"
            elif results.wants("agent", NAMES["agent"]):
                details = (agent, self._targets.resolved.dashboard, context.paths)
                await self._probe("agent", lambda: plans.for_agent(context.grantee("agent"), *details), in_full=wanted)
            if results.has_failed("agent"):
                results.skip("agent", real_programs.OF_THE_AGENT, _UNSAFE)
            elif wanted:
                await self._programs.try_agent(self._for_agent.dup(), self._probes.outside)

    async def _weston(self) -> PrivateScreen | None:
        results, context = self._results, self._probe_context
        needs_screen = any(results.wants(part, names) for part, names in _ON_SCREEN.items())
        if not needs_screen and not results.wants("weston", NAMES["weston"]):
            return None
        listener = context.listen("x11")
        try:
            plan = weston.plan(context.socket_path("x11"), 0)
            trial = await self._probe("weston", lambda: plan, in_full=needs_screen)
            for name in ("Xvfb", "xkbcomp"):
                programs.require(name)
        except LaunchError as error:
            results.skip("weston", NAMES["weston"], str(error))
            results.skip("app", _ON_SCREEN["app"], str(error))
            return None
        # With the host's network or its /tmp, Weston would find the desktop's X server, and Xvfb take its place.
        if not needs_screen or not trial or results.has_failed("weston"):
            return None
        try:
            await (screen := PrivateScreen(self._context)).open(self._for_wayland)
        except LaunchError as error:
            results.add("app", "window.paints", Verdict("fail", probe_sandboxes.explained(error)))
            return None
        self._tasks.create_task(results.run("weston", x_gate.CHECKS, x_gate.WestonTrial(trial, screen, listener)))
        return screen

    async def _app(self, screen_is_up: Awaitable[PrivateScreen | None]) -> None:
        results, context, targets = self._results, self._probe_context, self._targets
        if not results.wants("app", NAMES["app"]):
            return
        wanted = not targets.no_app and results.wants("app", real_programs.OF_THE_APP)
        paths = replace(context.paths, sockets=self._context.paths.sockets)  # the window's, and the agent's
        details = (targets.resolved, paths, Settings())
        trial = await self._probe("app", lambda: plans.for_app(context.grantee("app"), *details), in_full=wanted)
        if not trial or not (screen := await screen_is_up):
            return
        if results.wants("app", _WINDOW_CHECKS.checks):
            try:
                await (probe := ProbeWindow(trial, screen)).open()
                await results.run("app", _WINDOW_CHECKS, probe)
                await probe.close()
            except UNUSABLE as error:
                results.add("app", "window.paints", Verdict("fail", f"It could not use a window: {error!r}."))
        if results.has_failed("app") or results.has_failed("weston"):
            results.skip("app", real_programs.OF_THE_APP, _UNSAFE)
        elif wanted:
            await self._programs.try_app(screen)
