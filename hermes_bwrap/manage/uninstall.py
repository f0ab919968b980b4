"""Remove what `install` added, and on request the profile's data. Neither its app nor its file need still be there."""

import contextlib
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from hermes_bwrap.desktop import file_transaction
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import folders
from hermes_bwrap.manage import keys
from hermes_bwrap.manage.install import SCHEMES, entry_for, new_profile_text
from hermes_bwrap.permissions.registry import KEYS
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.profile.reader import read_profile, read_text
from hermes_bwrap.profile.targets import profile_file


def uninstall(name: str, say: Callable[[str], None]) -> None:
    entry = entry_for(name)
    files: dict[Path, bytes | None] = dict.fromkeys(entry.files())
    if name in SCHEMES:
        files |= entry.leaving_links(SCHEMES[name])
    if _is_as_made(profile_file(name)):
        files[profile_file(name)] = None
    entry.stop_unit()
    with file_transaction.applied(files) as changed:
        for file in changed:
            say(f"Removed {file}" if files[file] is None else f"Removed the link handler from {file}")
    if changed:
        entry.reload_desktop()
    else:
        say(f"{name} is not installed. An app that was installed with --name goes by that name.")


def stored_paths(name: str) -> list[Path]:
    """Return what a purge deletes. The exchange folder holds the user's own documents, so it is not included."""
    return [
        path
        for path in (directories.data() / name, directories.state() / name, profile_file(name))
        if os.path.lexists(path)
    ]


def refuse_running(name: str) -> None:
    if folders.is_in_use(name):
        raise LaunchError(f"{name} is running, so its data cannot be deleted.", f"Run hermes-bwrap stop {name} first.")


def purge(name: str, say: Callable[[str], None]) -> None:
    """Delete the stored paths with coreutils, which follow no link below them and go deeper than Python can."""
    keys.delete_from_keyring(name, say)
    for path in stored_paths(name):
        if path.is_dir() and not path.is_symlink():  # Go, for one, leaves folders that their owner cannot write
            subprocess.run(["chmod", "-R", "u+rwX", path], capture_output=True, check=False)
        removal = subprocess.run(["rm", "-rf", path], capture_output=True, check=False)
        if removal.returncode:
            reasons = removal.stderr[-1000:].decode(errors="replace")
            raise LaunchError(f"Not all of {path} could be deleted.", "Delete the rest by hand.", reasons)
        say(f"Deleted {path}")


def _is_as_made(file: Path) -> bool:
    with contextlib.suppress(LaunchError):
        path = read_profile(file, Profile(file.stem), KEYS).app.path
        return path is not None and not file.is_symlink() and read_text(file) == new_profile_text(path)
    return False
