"""One launch of an app and its agent, from the first check to the last process.

The app and the agent are started first, with no more imported than their plans need. All that they will connect to
listens by then. The rest is imported while they start: see `second_phase`.
"""

import contextlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hermes_bwrap.agents.registry import AGENT
from hermes_bwrap.desktop.dark_mode import prefers_dark
from hermes_bwrap.desktop.notifications import notify_on_a_thread
from hermes_bwrap.desktop.systemd_notify import notify_ready
from hermes_bwrap.display import screenshot_file, weston
from hermes_bwrap.display.host.address import Address, desktop_address
from hermes_bwrap.display.host.settings import Settings, read_settings
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import backends, plans, single_instance
from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.launch.deferred import Deferred
from hermes_bwrap.launch.early_signals import EarlySignals, Stopped
from hermes_bwrap.launch.folders import InUseError
from hermes_bwrap.launch.process import SandboxProcess
from hermes_bwrap.launch.resolve import Resolver, replacement_notice, resolve_app
from hermes_bwrap.permissions import registry
from hermes_bwrap.permissions.availability import available, with_exchange_made
from hermes_bwrap.permissions.files.view import Survey
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.records import Record, replace
from hermes_bwrap.sandbox import programs

if TYPE_CHECKING:
    from collections.abc import Awaitable

    from hermes_bwrap.launch.display import Display
    from hermes_bwrap.launch.second_phase import OpenDisplay

SURVEY_SECONDS = 0.2  # after a longer wait, as for a download or a lock, the grants are surveyed again


class Request(Record):
    """What the user has asked for, beside the profile."""

    say: Callable[[str], None]
    picture_file: Path | None
    arguments: Sequence[str]
    startup_id: str
    in_background: bool = False


def launch(
    profile: Profile,
    say: Callable[[str], None],
    picture_file: Path | None = None,
    arguments: Sequence[str] = (),
    on_app_started: Callable[[], None] = lambda: None,
    *,
    in_background: bool = False,
) -> None:
    """Run the profile until it is closed, or hand the arguments to its running launch. Call it on the main thread."""
    if in_background and picture_file:
        raise LaunchError("A launch in the background shows nothing to take a picture of.", "Leave one option out.")
    request = Request(say, picture_file, arguments, single_instance.take_startup_id(), in_background)

    def handed_over() -> bool:
        if in_background and not arguments:
            return single_instance.goes_on(profile.name)
        return not picture_file and single_instance.handed_over(profile.name, arguments, request.startup_id)

    try:
        if not handed_over():
            Session(profile, request).run(on_app_started)
    except InUseError:
        if not handed_over():  # a double click starts two launches at once
            raise
    notify_ready()


class Session:
    """Builds and owns a launch. The methods are in the order of a start, and all that they make is on one stack."""

    def __init__(self, profile: Profile, request: Request) -> None:
        self._profile, self._request = profile, request
        self._deferred = Deferred()
        self._survey: Survey | None = None
        self._surveyed_at = 0.0
        self._has_saved_picture = False

    def run(self, on_app_started: Callable[[], None]) -> None:
        self._check()
        with contextlib.suppress(Stopped), contextlib.ExitStack() as stack:
            signals = EarlySignals(stack)
            with signals.interrupting():
                self._open(stack.enter_context(contextlib.ExitStack()))
                self._start_app()
                if self._backend and self._backend.start_early:
                    self._backend.start_early(self._context, self._on_process_ended)
            on_app_started()
            self._run_event_loop(signals.heed)
        if self._request.picture_file and not self._has_saved_picture:
            raise LaunchError(
                "The launch ended before there was a picture to save.", "Let it run until it closes itself."
            )

    def _check(self) -> None:
        """Check the grants and the machine, and find the desktop, the app and the agent. Neither is started."""
        say, picture_file = self._request.say, self._request.picture_file
        profile, left_out = available(self._profile)
        self._survey, self._surveyed_at = registry.check(profile), time.monotonic()
        self._address = None if picture_file else desktop_address()
        self._settings = desktop_settings(profile, self._address)
        for name in ("bwrap", "weston", "xkbcomp", programs.GUEST_PYTHON, *(["Xvfb"] if picture_file else [])):
            programs.require(name)
        if picture_file:
            screenshot_file.check_destination(picture_file)

        resolver = Resolver(profile)
        self._resolved = resolve_app(profile, say, resolver)
        self._backend = backends.prepare(profile, self._resolved.dashboard, say, resolver)
        if notice := replacement_notice(resolver):
            notify_on_a_thread(profile.name, notice)  # the terminal has it already

        for grant in left_out:
            self._announce(grant.notice)
        self._profile = with_exchange_made(profile, self._announce)
        if self._profile != profile:
            self._survey = None

    def _open(self, stack: contextlib.ExitStack) -> None:
        """Lock the homes, and listen on the sockets. Connections wait in the kernel until the event loop runs."""
        backend = self._backend
        self._context = context = LaunchContext(
            self._profile,
            stack,
            self._end,
            self._request.say,
            backend.token if backend else None,
            deferred=self._deferred,
            has_window=True,
            is_interactive=not self._request.picture_file,
        )
        paths = context.paths
        context.lock_homes(paths.app_home, *([paths.agent_home] if backend and backend.uses_home else []))
        self._listeners = {name: context.listen(name) for name in ("x11", "wayland", *(["agent"] if backend else []))}

    def _start_app(self) -> None:
        """Start the app's sandbox and Weston's, and the app itself once its mounts have been confirmed."""
        context = self._context
        is_fresh = time.monotonic() - self._surveyed_at < SURVEY_SECONDS
        context.make_mount_points(self._survey if is_fresh else None)
        context.prepare(grantee := context.grantee("app"))
        app_plan = plans.for_app(grantee, self._resolved, context.paths, self._settings)
        self._app = context.spawn(app_plan, "app", self._on_process_ended)
        weston_plan = weston.plan(context.socket_path("x11"), self._address.screen if self._address else 0)
        self._weston = context.spawn(weston_plan, "weston", self._on_process_ended)
        secrets = {AGENT.app_token_variable: context.token} if self._backend else {}
        context.start_program_now(grantee, self._app.sandbox, secrets, arguments=self._request.arguments)

    def _run_event_loop(self, heed_signals: Callable[[], None]) -> None:
        """Import the rest, connect the agent, show the windows, and await the end. `heed_signals` may raise Stopped."""
        from hermes_bwrap.launch import second_phase

        context, is_interactive = self._context, not self._request.picture_file

        async def supervise() -> None:
            with context.stack:  # closed here, because much that is on it needs the loop to its end
                self._supervisor = supervisor = second_phase.LaunchSupervisor(
                    self._profile.window.nudge, context.say, self._app
                )
                heed_signals()
                clicks = single_instance.Clicks(lambda: supervisor.is_ending)
                if is_interactive:
                    context.add_order("show", clicks.take)
                    context.add_order("goes_on", clicks.state)
                agent = None
                if self._backend:
                    agent = supervisor.spawn(self._backend.start(context, supervisor, self._listeners["agent"]))
                    agent.add_done_callback(lambda _: supervisor.lifetime.nudge_without_delay())
                    second_phase.agent_advice.announce_notices(context)
                    if is_interactive:
                        supervisor.spawn(second_phase.agent_advice.offer_local_models(context, agent))
                        supervisor.spawn(second_phase.agent_advice.offer_key_import(context, agent))
                self._deferred.open()
                supervisor.spawn(self._app.sandbox.relaunches(supervisor.app_started_again))
                supervisor.spawn(self._show(second_phase.open_display, agent, clicks))
                await supervisor.run()

        second_phase.run(supervise())

    async def _show(
        self, open_display: "OpenDisplay", agent: "Awaitable[None] | None", clicks: single_instance.Clicks
    ) -> None:
        """Serve the app's windows. Then save a screenshot and end, or handle further launches of the profile."""
        request = self._request
        x11, wayland = self._listeners["x11"], self._listeners["wayland"]
        display = await open_display(
            self._context, self._supervisor, self._address, self._settings, x11, self._weston, request.startup_id
        )
        if not request.picture_file and (request.in_background or self._profile.window.close == "hide"):
            display.keep_running(starts_hidden=request.in_background)
        await display.first_window(wayland, self._app.log)
        if request.picture_file:
            if agent:
                await agent
            screenshot_file.save(await display.settled_picture(), request.picture_file)
            self._has_saved_picture = True
            self._supervisor.end()
        # They have waited until now, when the app holds its single-instance lock if it ever will.
        clicks.deliver_to(lambda arguments, startup_id: self._on_click(display, arguments, startup_id))

    def _on_click(self, display: "Display", arguments: list[str], startup_id: str) -> None:
        display.bring_forward(startup_id)
        if arguments:
            self._app.sandbox.hand_over(arguments)

    def _announce(self, message: str) -> None:
        self._request.say(message)
        notify_on_a_thread(self._profile.name, message)

    # Neither is called before the deferred work is done, and so before there is a supervisor.

    def _on_process_ended(self, process: SandboxProcess) -> None:
        self._supervisor.process_ended(process)

    def _end(self, error: LaunchError) -> None:
        self._supervisor.end(error)


def desktop_settings(profile: Profile, address: Address | None) -> Settings:
    """Return the desktop's scale and themes, with what the profile's [window] says instead."""
    found, wanted = read_settings(address), profile.window
    dark = prefers_dark() if wanted.theme == "system" else wanted.theme == "dark"
    return replace(found, scale=wanted.scale or found.scale, dark=found.dark if dark is None else dark)
