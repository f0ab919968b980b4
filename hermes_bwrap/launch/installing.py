"""Put a profile on the desktop, making the profile first where an app was named by its path."""

import json
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from hermes_bwrap.agent import client, installation
from hermes_bwrap.desktop import changes, menu, templates
from hermes_bwrap.desktop.label import Label, read_label
from hermes_bwrap.display.pictures import padlock
from hermes_bwrap.display.screenshot import as_png
from hermes_bwrap.display.window import Identity
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch.cast import app_path, find_app
from hermes_bwrap.launch.modes import check
from hermes_bwrap.permissions.availability import available
from hermes_bwrap.profile.apps import find_package
from hermes_bwrap.profile.builtin import COMMAND, HERMES
from hermes_bwrap.profile.editing import Set, edit_profile
from hermes_bwrap.profile.model import FORMAT_VERSION, Profile
from hermes_bwrap.profile.targets import is_app_path, is_name, is_profile, load_target, profile_file

SCHEMES = {HERMES.name: "hermes"}  # no app's own claim is honoured: it could ask for https


def install(
    target: str, name: str | None, say: Callable[[str], None], *, app: Path | None = None, agent: Path | None = None
) -> None:
    profile = load_target(target)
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
    profile, saved = _with_paths(profile, app, agent)
    check(profile)
    for grant in available(profile)[1]:
        say(grant.notice)
    item = item_of(profile.name)
    files = _files(profile, item, say)
    if new_path and not os.path.lexists(profile_file(profile.name)):
        files = {profile_file(profile.name): first_text(new_path).encode(), **files}
    with changes.applied(files) as written:
        moved = new_path and edit_profile(profile, [Set("app.path", str(new_path))], check)
        is_saved = bool(saved) and edit_profile(profile, saved, check)
    item.announce()
    for file in written:
        say(f"Wrote {file}")
    for edit in saved if is_saved else ():
        say(f"Set {edit.key} to {edit.value}")
    if moved:
        say(f"{profile.name} now runs {new_path}, with the home and the grants that it had.")
    say(f"{profile.name} is {'in the menu' if written or moved else 'already installed'}.")


def _with_paths(profile: Profile, app: Path | None, agent: Path | None) -> tuple[Profile, list[Set]]:
    """Return the profile with that app and agent, and the edits that save them. A wrong path is refused."""
    if agent and not (profile.agent and profile.agent.mode == "sandbox"):
        raise LaunchError(f"{profile.name} starts no agent in a sandbox.", "Leave --agent out.")
    edits = []
    if app:
        find_package(app := _to_save(app))
        profile = replace(profile, app=replace(profile.app, path=app))
        edits.append(Set("app.path", str(app)))
    if agent and profile.agent:
        installation.examine(agent := _to_save(agent))
        profile = replace(profile, agent=replace(profile.agent, path=agent))
        edits.append(Set("agent.path", str(agent)))
    return profile, edits


def _to_save(path: Path) -> Path:
    first_text(path := Path(os.path.abspath(os.path.expanduser(path))))  # refuses one that no profile can hold
    return path


def item_of(name: str) -> menu.Item:
    return menu.Item(Identity(name, 0).window_class)


def first_text(path: Path) -> str:
    """A new profile. By this very text, uninstall knows one that nobody has changed."""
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
        first_text(path)  # refuses a path that no profile can hold
    profile = load_target(name) if is_profile(name) else Profile(name, target=name, file=profile_file(name))
    return replace(profile, app=replace(profile.app, path=path))


def _files(profile: Profile, item: menu.Item, say: Callable[[str], None]) -> dict[Path, bytes | None]:
    label = _label(profile, say)
    if not label.icon:
        say("No icon could be read from the app, so it gets a padlock.")
    run = [_program("hermes-bwrap"), "run", profile.target or profile.name]
    if profile.name == HERMES.name:
        template, command, title = "hermes", [_program("hermes-desktop-sandboxed")], "Hermes (sandboxed)"
    else:
        template, command, title = "app", run, f"{label.name or profile.name} (sandboxed)"
    values = {"title": title, "profile": profile.name, "icon": str(item.icon), "window_class": item.stem}
    return {
        item.icon: label.icon or as_png(padlock(profile.name)),
        item.unit: templates.unit(run, title).encode(),
        item.entry: templates.entry(template, command, **values).encode(),
        **(item.taking_links(SCHEMES[profile.name]) if profile.name in SCHEMES else {}),
    }


def _label(profile: Profile, say: Callable[[str], None]) -> Label:
    if (path := app_path(profile)) is None:
        return Label()
    package = find_app(profile, say)
    stands_in = profile.agent and client.is_browser(package.executable)
    return Label() if stands_in else read_label(package, path)


def _program(name: str) -> str:
    """Beside the running one. A link such as pipx's is not followed, since it outlives what it leads to."""
    for neighbour in (os.path.abspath(sys.argv[0]), os.path.realpath(sys.argv[0]), sys.executable):
        if os.access(program := Path(neighbour).with_name(name), os.X_OK):
            return str(program)
    raise LaunchError(f"The program {name} is not beside {sys.argv[0]}.", "Install hermes-bwrap again.")
