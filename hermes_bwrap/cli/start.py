"""Run `exec`, `run` and `hermes-desktop-sandboxed`, once click or `fast_path` has parsed their command line."""

import contextlib
import os
import re
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from hermes_bwrap.cli.linked_paths import confirmed
from hermes_bwrap.cli.output import errors_reported, nonblocking_say, print_error, say, show_error
from hermes_bwrap.digests import sha256
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import exec_command
from hermes_bwrap.permissions.files.access import remarks
from hermes_bwrap.permissions.files.survey import take_survey
from hermes_bwrap.permissions.options import command_profile
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.permissions.registry import load_profile
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.builtin import HERMES
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.profile.targets import absolute, with_paths

OWN_FAILURE = 125  # as env and docker have it, to tell it from the command's own


def execute(command: Sequence[str], options: Mapping[str, Sequence[str]]) -> None:
    with errors_reported(print_error, OWN_FAILURE):
        profile = command_profile(confirmed(options))
        survey = take_survey(profile)
        said = remarks(Grantee(profile, "app", survey=survey)) if sys.stderr.isatty() else []
        said = [remark for remark in said if remark not in survey["app"].warnings]  # the start shows those
        for remark in said:
            say(remark)
        sys.exit(exec_command.execute(profile, command, say, None if said else survey))  # a terminal may have paused


def run(
    target: str,
    args: Sequence[str] = (),
    link: str | None = None,
    screenshot: Path | None = None,
    background: bool = False,
) -> None:
    with errors_reported(show_error):
        _launch(load_profile(target), screenshot, (*args, *_as_link(link)), background)


def run_hermes(
    url: str | None = None,
    app: Path | None = None,
    agent: Path | None = None,
    screenshot: Path | None = None,
    background: bool = False,
) -> None:
    with errors_reported(show_error):
        saved = load_profile(HERMES.name)
        profile = with_paths(saved, app, agent)
        unsaved = {} if profile == saved else {"--app": app, "--agent": agent}
        _launch(profile, screenshot, _as_link(url), background, lambda: _say_how_to_save(unsaved))


def _say_how_to_save(given: Mapping[str, Path | None]) -> None:
    """Print the command that saves these flags, once for the same paths."""
    if not (paths := {flag: absolute(path) for flag, path in given.items() if path}):
        return
    command = shlex.join(["hermes-bwrap", "install", *(str(word) for pair in paths.items() for word in pair)])
    note = directories.state() / HERMES.name / f"advised-{sha256(os.fsencode(command)).hex()[:16]}"
    with contextlib.suppress(OSError):
        note.parent.mkdir(0o700, parents=True, exist_ok=True)
        note.touch(exist_ok=False)
        say(f"These paths hold for this launch only. To save them for the menu, doctor and verify, run: {command}")


def hermes_profile(app: Path | None, agent: Path | None) -> Profile:
    return with_paths(load_profile(HERMES.name), app, agent)


def _as_link(url: str | None) -> tuple[str, ...]:
    if url and not re.match(r"[A-Za-z][A-Za-z0-9+.-]*:", url):  # so that a link can never be a flag
        fix = "Give a link such as hermes://..., or leave it out; commands such as doctor belong to hermes-bwrap."
        raise LaunchError(f"{url!r:.80} is not a URL.", fix)
    return (url,) if url else ()


def _launch(
    profile: Profile,
    screenshot: Path | None,
    arguments: tuple[str, ...],
    background: bool,
    on_app_started: Callable[[], None] = lambda: None,
) -> None:
    from hermes_bwrap.launch.session import launch  # the display and the agent, which `exec` does not need

    with nonblocking_say() as tell:
        launch(profile, tell, screenshot, arguments, on_app_started, in_background=background)
    if screenshot:
        say(f"Saved {screenshot}.")
