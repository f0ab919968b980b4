"""One launch, from the first check to the last process. Everything that it makes is on one stack.

The app's own start takes longest, so it comes first, with no more imported than its plan needs. All that it will
connect to listens by then, and `running` catches up on the other core.
"""

import contextlib
import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from hermes_bwrap.display.host.address import desktop_address
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import modes, second_click
from hermes_bwrap.launch.cast import Search, find_cast, replacement_notice
from hermes_bwrap.launch.early_signals import EarlySignals, Stopped
from hermes_bwrap.launch.folders import InUseError
from hermes_bwrap.launch.opening import Opening, Request, desktop_settings
from hermes_bwrap.launch.stage import announce
from hermes_bwrap.permissions.availability import available, with_exchange_made
from hermes_bwrap.permissions.catalogue import check
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.sandbox import programs


def launch(
    profile: Profile,
    say: Callable[[str], None],
    picture_file: Path | None = None,
    arguments: Sequence[str] = (),
    on_app_started: Callable[[], None] = lambda: None,
) -> None:
    """Returns after a normal close, or at once if the profile is running. Call it on the main thread."""
    request = Request(say, picture_file, arguments, second_click.take_startup_id())

    def handed_over() -> bool:
        return not picture_file and second_click.handed_over(profile.name, arguments, request.startup_id)

    try:
        if not handed_over():
            _launch(profile, request, on_app_started)
    except InUseError:
        if not handed_over():  # a double click starts two launches at once
            raise
    from hermes_bwrap.desktop.service_manager import say_ready

    say_ready()


def _launch(profile: Profile, request: Request, on_app_started: Callable[[], None]) -> None:
    picture_file, say = request.picture_file, request.say
    tell = functools.partial(announce, profile.name, say=say)
    profile, left_out = available(profile)
    check(profile)
    address = None if picture_file else desktop_address()
    settings = desktop_settings(profile, address)
    for name in ("bwrap", "weston", "xkbcomp", programs.GUEST_PYTHON, *(["Xvfb"] if picture_file else [])):
        programs.require(name)
    if picture_file:
        from hermes_bwrap.display import screenshot

        screenshot.check_destination(picture_file)
    search = Search(profile)
    cast = find_cast(profile, say, search)
    mode = modes.prepare(profile, cast.dashboard, say, search)
    if notice := replacement_notice(search):
        announce(profile.name, notice, say=lambda _: None)  # the terminal has it already
    for grant in left_out:
        tell(grant.notice)
    profile = with_exchange_made(profile, tell)
    pictured = False
    with contextlib.suppress(Stopped), contextlib.ExitStack() as stack:
        signals = EarlySignals(stack)
        with signals.interrupting():
            opening = Opening(profile, request, stack.enter_context(contextlib.ExitStack()), mode)
            opening.start_app(cast, address, settings)
        on_app_started()
        from hermes_bwrap.launch import running

        pictured = running.run(opening, address, settings, signals.heed)
    if picture_file and not pictured:
        raise LaunchError("The launch ended before there was a picture to save.", "Let it run until it closes itself.")
