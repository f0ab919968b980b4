"""The three commands that start something, once their command line is parsed, by click or by `entry`."""

import contextlib
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from hermes_bwrap.cli.output import errors_reported, nonblocking_say, print_error, say, show_error
from hermes_bwrap.digests import sha256
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile import places
from hermes_bwrap.profile.builtin import COMMAND, HERMES
from hermes_bwrap.profile.model import Agent, Profile
from hermes_bwrap.records import replace

OWN_FAILURE = 125  # as env and docker have it, to tell it from the command's own


def execute(command: Sequence[str], options: Mapping[str, Sequence[str]]) -> None:
    with errors_reported(print_error, OWN_FAILURE):
        from hermes_bwrap.launch.command import execute
        from hermes_bwrap.permissions.catalogue import unlaunched
        from hermes_bwrap.permissions.files import remarks

        profile = _with_grants(options) if any(options.values()) else COMMAND
        for remark in remarks(unlaunched(profile, "app")) if sys.stderr.isatty() else ():
            say(remark)
        sys.exit(execute(profile, command, say))


def _with_grants(options: Mapping[str, Sequence[str]]) -> Profile:
    from hermes_bwrap.cli.grant_flags import chosen
    from hermes_bwrap.profile.reading import lay_over

    tables: dict[str, Any] = dict.fromkeys(options.get("switches", ()), True)
    for grant, value in chosen(options):
        table, name = grant.key.split(".")
        tables.setdefault(table, {}).setdefault(name, []).append(value)
    return replace(COMMAND, app=lay_over(COMMAND.app, tables, Path("the options"), "app."))


def run(target: str, args: Sequence[str] = (), link: str | None = None, screenshot: Path | None = None) -> None:
    from hermes_bwrap.profile.targets import load_target

    with errors_reported(show_error):
        _launch(load_target(target), screenshot, (*args, *_as_link(link)))


def run_hermes(
    url: str | None = None, app: Path | None = None, agent: Path | None = None, screenshot: Path | None = None
) -> None:
    from hermes_bwrap.profile.targets import load_target

    with errors_reported(show_error):
        saved = load_target(HERMES.name)
        profile = _with_paths(saved, app, agent)
        unsaved = {} if profile == saved else {"--app": app, "--agent": agent}
        _launch(profile, screenshot, _as_link(url), lambda: _say_how_to_save(unsaved))


def _say_how_to_save(given: Mapping[str, Path | None]) -> None:
    """Name the command that saves these flags, once for the same paths."""
    if not (paths := {flag: _absolute(path) for flag, path in given.items() if path}):
        return
    import shlex

    command = shlex.join(["hermes-bwrap", "install", *(str(word) for pair in paths.items() for word in pair)])
    note = places.state() / HERMES.name / f"advised-{sha256(os.fsencode(command)).hex()[:16]}"
    with contextlib.suppress(OSError):
        note.parent.mkdir(0o700, parents=True, exist_ok=True)
        note.touch(exist_ok=False)
        say(f"These paths hold for this launch only. To save them for the menu, doctor and verify, run: {command}")


def hermes_profile(app: Path | None, agent: Path | None) -> Profile:
    from hermes_bwrap.profile.targets import load_target

    return _with_paths(load_target(HERMES.name), app, agent)


def _with_paths(profile: Profile, app: Path | None, agent: Path | None) -> Profile:
    if app:
        profile = replace(profile, app=replace(profile.app, path=_absolute(app)))
    if agent:
        profile = replace(profile, agent=replace(profile.agent or Agent(), path=_absolute(agent)))
    return profile


def _absolute(path: Path) -> Path:
    return Path(os.path.expanduser(path)).absolute()


def _as_link(url: str | None) -> tuple[str, ...]:
    if url and not re.match(r"[A-Za-z][A-Za-z0-9+.-]*:", url):  # so that a link can never be a flag
        fix = "Give a link such as hermes://..., or leave it out; commands such as doctor belong to hermes-bwrap."
        raise LaunchError(f"{url!r:.80} is not a URL.", fix)
    return (url,) if url else ()


def _launch(
    profile: Profile,
    screenshot: Path | None,
    arguments: tuple[str, ...],
    on_app_started: Callable[[], None] = lambda: None,
) -> None:
    from hermes_bwrap.launch.session import launch

    with nonblocking_say() as tell:
        launch(profile, tell, screenshot, arguments, on_app_started)
    if screenshot:
        say(f"Saved {screenshot}.")
