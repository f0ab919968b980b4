"""Resolve the TARGET of a command line to a profile or its name."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from hermes_bwrap.digests import sha256
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.builtin import BUILT_IN, HERMES
from hermes_bwrap.profile.keys import Key
from hermes_bwrap.profile.model import Agent, App, Profile
from hermes_bwrap.profile.reader import read_profile
from hermes_bwrap.records import replace

_NAME = r"\w[\w.+-]{0,99}"


def find_profile(target: str, keys: Sequence[Key]) -> Profile:
    """Return TARGET's profile. A bare word is a name; anything else is a .toml file, an executable or a folder."""
    if _is_bare(target):
        return _named(name_for(target), keys)
    path = Path(os.path.realpath(os.path.expanduser(target)))
    if is_profile_path(target):
        base = Profile(name_of(path), target=os.path.abspath(os.path.expanduser(target)), file=path)
        return read_profile(path, base, keys)
    return _with_file_if_any(Profile(name_of(path), App(path), target=str(path)), keys)


def name_for(target: str) -> str:
    """Return TARGET's name without reading its profile, so that a launch can be stopped if that is broken or gone."""
    if not _is_bare(target):
        return name_of(Path(os.path.realpath(os.path.expanduser(target))))
    if not is_name(target):
        raise LaunchError(f"{target!r:.120} is not a profile's name.", "For a file or folder, write ./ before it.")
    return target


def is_name(word: str) -> bool:
    return bool(re.fullmatch(_NAME, word)) and not word.endswith(".toml")


def is_app_path(target: str) -> bool:
    return not _is_bare(target) and not is_profile_path(target)


def is_profile_path(target: str) -> bool:
    """Return whether TARGET names a profile's file: it ends in .toml, in any case.

    With capitals it can also be a profile's name or an app's folder, and then stays that.
    """
    if target.endswith(".toml"):
        return True
    if not target.lower().endswith(".toml"):
        return False
    return not (is_name(target) and is_profile(target)) and not os.path.isdir(os.path.expanduser(target))


def _is_bare(target: str) -> bool:
    return "/" not in target and not is_profile_path(target) and target not in (".", "..")


def name_of(real_path: Path) -> str:
    """Return a path's profile name. Its hash keeps a download from inheriting a same-named app's home and grants."""
    base = re.sub(r"[^A-Za-z0-9_.+-]+", "-", real_path.name.removesuffix(".toml")).strip(".+-")[:40] or "app"
    return f"{base}-{sha256(os.fsencode(real_path)).hex()[:12]}"


def command_for(verb: str, profile: Profile) -> str:
    """Return the start of a command line that means this profile."""
    target = "" if profile.name == HERMES.name else f" {shlex.quote(profile.target or profile.name)}"
    return f"{directories.PRODUCT} {verb}{target}"


def profile_file(name: str) -> Path:
    return directories.profiles() / f"{name}.toml"


def is_profile(name: str) -> bool:
    return name in BUILT_IN or os.path.lexists(profile_file(name))


def _named(name: str, keys: Sequence[Key]) -> Profile:
    if not is_profile(name):
        raise LaunchError(
            f"There is no profile named {name}.",
            f"Create {profile_file(name)}, or give the app's path, such as ./{name}.",
        )
    return _with_file_if_any(replace(BUILT_IN.get(name, Profile(name)), target=name), keys)


def _with_file_if_any(base: Profile, keys: Sequence[Key]) -> Profile:
    base = replace(base, file=profile_file(base.name))
    # Only absence means "no file": a profile that cannot be read may hold a deny rule.
    try:
        os.lstat(profile_file(base.name))
    except (FileNotFoundError, NotADirectoryError):
        return base
    return read_profile(profile_file(base.name), base, keys)


def with_paths(profile: Profile, app: Path | None, agent: Path | None) -> Profile:
    """Return the profile with the app and the agent that --app and --agent name."""
    if app:
        profile = replace(profile, app=replace(profile.app, path=absolute(app)))
    if agent:
        profile = replace(profile, agent=replace(profile.agent or Agent(), path=absolute(agent)))
    return profile


def absolute(path: Path) -> Path:
    return Path(os.path.expanduser(path)).absolute()
