"""The exchange folder as the app's Downloads and the agent's working directory. `files` checks and mounts it."""

import contextlib
import os
import re
from collections.abc import Iterator

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.files.survey import exchange_folder, take_survey
from hermes_bwrap.permissions.files.unavailable import cannot_exchange
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, Permission, RunningSandbox
from hermes_bwrap.permissions.reporting import Reports
from hermes_bwrap.profile.keys import Key
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.sandbox.plan import HOME, Link, PlanFragment, Text
from hermes_bwrap.text import escaped

USER_DIRS = "/sandbox/user-dirs.dirs"
ALIAS = "/sandbox/exchange"
MAX_PATH_BYTES = 480  # Chromium reads the file in lines of 512
_REASON = "the exchange folder is its Downloads"


def fragment(grantee: Grantee) -> PlanFragment:
    folder = exchange_folder(grantee.profile)
    if folder is None:
        return PlanFragment()
    if grantee.role == "agent":
        return PlanFragment(directories=(folder,))
    quoted = re.sub(r'([\\"$`])', r"\\\1", folder)
    fits = quoted.isprintable() and len(quoted.encode()) <= MAX_PATH_BYTES
    setting = Text(USER_DIRS, _REASON, f'XDG_DOWNLOAD_DIR="{quoted if fits else ALIAS}"\n')
    return PlanFragment((setting,) if fits else (setting, Link(ALIAS, _REASON, folder)))


def require(profile: Profile) -> None:
    """Make the folder if it is missing, and raise if that fails."""
    if error := make(profile):
        raise error


def make(profile: Profile) -> LaunchError | None:
    """Make the folder if it is missing, and return the error if that fails."""
    folder = exchange_folder(profile)
    if folder and not os.path.lexists(folder):
        take_survey(profile)  # a folder that would be refused is not made
        try:
            os.makedirs(folder, 0o700, exist_ok=True)
        except OSError as error:
            return cannot_exchange(folder, str(error.strerror))
    return None


def on_ready(grantee: Grantee, services: LaunchServices, sandbox: RunningSandbox) -> None:
    if any(mount.target == USER_DIRS for mount in sandbox.plan.contents.mounts):
        try:
            _link_user_dirs(f"/proc/{sandbox.pid}/root{HOME}/.config")
        except OSError as error:
            services.say(f"The app's Downloads could not be set: its ~/.config/user-dirs.dirs: {error.strerror}.")


def _link_user_dirs(config: str) -> None:
    """Link ~/.config/user-dirs.dirs to our file, without following the app's own links.

    Chromium looks only in the home, where no mount point may be made.
    """
    with contextlib.suppress(FileExistsError):
        os.mkdir(config, 0o700)
    folder = os.open(config, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        with contextlib.suppress(FileNotFoundError):
            os.unlink("user-dirs.dirs", dir_fd=folder)
        os.symlink(USER_DIRS, "user-dirs.dirs", dir_fd=folder)
    finally:
        os.close(folder)


def _granted(grantee: Grantee) -> Iterator[tuple[str, str]]:
    if folder := exchange_folder(grantee.profile):
        yield "exchange", f"It may read and change {escaped(folder)}."


PERMISSION = Permission(
    fragment,
    on_ready=on_ready,
    keys=(Key("app.exchange"),),
    works_in_container=True,
    reports=lambda: Reports(granted=_granted),
)
