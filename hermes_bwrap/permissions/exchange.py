"""The exchange folder as the app's Downloads and the agent's working directory. `files` checks and mounts it."""

import contextlib
import os
import re

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.base import Enclosure, Holder, Host, Permission
from hermes_bwrap.permissions.files.obstacles import cannot_exchange
from hermes_bwrap.permissions.files.survey import exchange_folder, views
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.sandbox.plan import HOME, Link, Piece, Text

USER_DIRS = "/sandbox/user-dirs.dirs"
ALIAS = "/sandbox/exchange"
MAX_PATH_BYTES = 480  # Chromium reads the file in lines of 512
_REASON = "the exchange folder is its Downloads"


def piece(holder: Holder) -> Piece:
    folder = exchange_folder(holder.profile)
    if folder is None:
        return Piece()
    if holder.role == "agent":
        return Piece(directories=(folder,))
    quoted = re.sub(r'([\\"$`])', r"\\\1", folder)
    fits = quoted.isprintable() and len(quoted.encode()) <= MAX_PATH_BYTES
    setting = Text(USER_DIRS, _REASON, f'XDG_DOWNLOAD_DIR="{quoted if fits else ALIAS}"\n')
    return Piece((setting,) if fits else (setting, Link(ALIAS, _REASON, folder)))


def provide(holder: Holder, host: Host) -> None:
    if error := make(holder.profile):
        raise error


def make(profile: Profile) -> LaunchError | None:
    """Make the folder if it is missing, and return the error if that fails."""
    folder = exchange_folder(profile)
    if folder and not os.path.lexists(folder):
        views(profile)  # a folder that would be refused is not made
        try:
            os.makedirs(folder, 0o700, exist_ok=True)
        except OSError as error:
            return cannot_exchange(folder, str(error.strerror))
    return None


def attend(holder: Holder, host: Host, sandbox: Enclosure) -> None:
    if any(mount.target == USER_DIRS for mount in sandbox.plan.contents.mounts):
        try:
            _link_user_dirs(f"/proc/{sandbox.pid}/root{HOME}/.config")
        except OSError as error:
            host.say(f"The app's Downloads could not be set: its ~/.config/user-dirs.dirs: {error.strerror}.")


def _link_user_dirs(config: str) -> None:
    """Chromium looks only in the home, where no mount point may be made. The app's own links are not followed."""
    with contextlib.suppress(FileExistsError):
        os.mkdir(config, 0o700)
    folder = os.open(config, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        with contextlib.suppress(FileNotFoundError):
            os.unlink("user-dirs.dirs", dir_fd=folder)
        os.symlink(USER_DIRS, "user-dirs.dirs", dir_fd=folder)
    finally:
        os.close(folder)


PERMISSION = Permission(piece, provide, attend)
