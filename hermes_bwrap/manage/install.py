"""Add a profile's menu entry, icon and systemd unit, making the profile first if an app was named by its path."""

import json
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from hermes_bwrap.agents.registry import AGENT, adapter
from hermes_bwrap.desktop import file_transaction, menu_entry, templates
from hermes_bwrap.desktop.app_metadata import AppMetadata, read_metadata
from hermes_bwrap.display.app_window import Identity
from hermes_bwrap.display.pictures import padlock
from hermes_bwrap.display.screenshot_file import as_png
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch.backends import check
from hermes_bwrap.launch.resolve import app_path, find_app
from hermes_bwrap.permissions.availability import available
from hermes_bwrap.permissions.registry import KEYS, load_profile
from hermes_bwrap.profile.apps import find_package
from hermes_bwrap.profile.browsers import is_browser
from hermes_bwrap.profile.builtin import COMMAND, HERMES
from hermes_bwrap.profile.editor import Set, edit_profile
from hermes_bwrap.profile.model import FORMAT_VERSION, Profile
from hermes_bwrap.profile.targets import is_app_path, is_name, is_profile, profile_file, with_paths

SCHEMES = {HERMES.name: AGENT.link_scheme}  # no app's own claim is honoured: it could ask for https


def install(
    target: str,
    name: str | None,
    say: Callable[[str], None],
    *,
    app: Path | None = None,
    agent: Path | None = None,
    background: bool | None = None,
) -> None:
    """Add the target's menu entry, icon and unit. Without `background`, a unit that starts it hidden stays so."""
    profile = load_profile(target)
    new_path = None
    if is_app_path(target):
        # Under a lasting name a link is kept as one, so that an update may move what it leads to.
        new_path = Path(os.path.abspath(os.path.expanduser(target))) if name is not None else profile.app.path
        profile = _profile_for(profile.name if name is None else name, new_path)
    elif name is not None:
        raise LaunchError(
            f"--name is for an app's path, and {target} is a profile already.", "Leave it out, or give the app's path."
        )
    if app and new_path:
        raise LaunchError(f"--app is for a profile, and {target} is an app already.", "Leave one of them out.")
    paths = _checked_paths(profile, app, agent)
    profile = with_paths(profile, paths.get("app"), paths.get("agent"))
    saved = [Set(f"{role}.path", str(path)) for role, path in paths.items()]
    check(profile)
    for grant in available(profile)[1]:
        say(grant.notice)
    entry = entry_for(profile.name)
    files = _files(profile, entry, entry.starts_hidden() if background is None else background, say)
    if new_path and not os.path.lexists(profile_file(profile.name)):
        files = {profile_file(profile.name): new_profile_text(new_path).encode(), **files}
    with file_transaction.applied(files) as written:
        moved = new_path and edit_profile(profile, [Set("app.path", str(new_path))], check, KEYS)
        is_saved = bool(saved) and edit_profile(profile, saved, check, KEYS)
        if background is not None:
            entry.start_at_login(background)
    entry.reload_desktop()
    for file in written:
        say(f"Wrote {file}")
    for edit in saved if is_saved else ():
        say(f"Set {edit.key} to {edit.value}")
    if moved:
        say(f"{profile.name} now runs {new_path}, with the home and the grants that it had.")
    if background:
        say(f"{profile.name} starts hidden at each login, through {entry.unit.name}.")
    say(f"{profile.name} is {'in the menu' if written or moved else 'already installed'}.")


def _checked_paths(profile: Profile, app: Path | None, agent: Path | None) -> dict[str, Path]:
    """Return the paths to save, by role. A wrong one is refused."""
    if agent and not (profile.agent and profile.agent.mode == "sandbox"):
        raise LaunchError(f"{profile.name} starts no agent in a sandbox.", "Leave --agent out.")
    paths = {}
    if app:
        paths["app"] = _to_save(app)
        find_package(paths["app"])
    if agent:
        paths["agent"] = _to_save(agent)
        adapter().examine(paths["agent"])
    return paths


def _to_save(path: Path) -> Path:
    new_profile_text(path := Path(os.path.abspath(os.path.expanduser(path))))  # refuses one that no profile can hold
    return path


def entry_for(name: str) -> menu_entry.MenuEntry:
    return menu_entry.MenuEntry(Identity(name, 0).window_class)


def new_profile_text(path: Path) -> str:
    """Return the text of a new profile. By this exact text, `uninstall` recognises one that nobody has changed."""
    if not str(path).isprintable():
        raise LaunchError(f"{str(path)!r:.200} has a character that cannot be printed.", "Rename it.")
    return (
        "# Made by `hermes-bwrap install`. `uninstall` removes it, unless it has been changed.\n"
        f"version = {FORMAT_VERSION}\n\n[app]\npath = {json.dumps(str(path), ensure_ascii=False)}\n"
    )


def _profile_for(name: str, path: Path | None) -> Profile:
    if not is_name(name) or name == COMMAND.name:
        raise LaunchError(
            f"{name!r:.120} cannot be a profile's name.",
            "Choose another, of letters, digits and . _ + -, that starts with a letter or a digit.",
        )
    if path:
        new_profile_text(path)  # refuses a path that no profile can hold
    profile = load_profile(name) if is_profile(name) else Profile(name, target=name, file=profile_file(name))
    return replace(profile, app=replace(profile.app, path=path))


def _files(
    profile: Profile, entry: menu_entry.MenuEntry, is_hidden: bool, say: Callable[[str], None]
) -> dict[Path, bytes | None]:
    metadata = _metadata(profile, say)
    if not metadata.icon:
        say("No icon could be read from the app, so it gets a padlock.")
    run = [_program("hermes-bwrap"), "run", profile.target or profile.name]
    if profile.name == HERMES.name:
        template, command, title = "hermes", [_program("hermes-desktop-sandboxed")], f"{AGENT.name} (sandboxed)"
    else:
        template, command, title = "app", run, f"{metadata.name or profile.name} (sandboxed)"
    values = {"title": title, "profile": profile.name, "icon": str(entry.icon), "window_class": entry.stem}
    return {
        entry.icon: metadata.icon or as_png(padlock(profile.name)),
        entry.unit: templates.unit([*run, *[menu_entry.BACKGROUND] * is_hidden], title).encode(),
        entry.entry: templates.entry(template, command, [run[0], "panel", run[2]], **values).encode(),
        **(entry.taking_links(SCHEMES[profile.name]) if profile.name in SCHEMES else {}),
    }


def _metadata(profile: Profile, say: Callable[[str], None]) -> AppMetadata:
    if (path := app_path(profile)) is None:
        return AppMetadata()
    package = find_app(profile, say)
    shows_dashboard = profile.agent and is_browser(package.executable)
    return AppMetadata() if shows_dashboard else read_metadata(package, path)


def _program(name: str) -> str:
    """Return the program of this name beside the running one. A link such as pipx's is kept: it outlives its target."""
    for neighbour in (os.path.abspath(sys.argv[0]), os.path.realpath(sys.argv[0]), sys.executable):
        if os.access(program := Path(neighbour).with_name(name), os.X_OK):
            return str(program)
    raise LaunchError(f"The program {name} is not beside {sys.argv[0]}.", "Install hermes-bwrap again.")
