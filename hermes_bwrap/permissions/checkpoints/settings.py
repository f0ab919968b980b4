"""What a profile says of checkpoints: whether there are any, of which folders, and without which paths."""

import os
from collections.abc import Container

from hermes_bwrap.permissions.files import reserved_paths
from hermes_bwrap.permissions.files.paths import follow
from hermes_bwrap.permissions.files.survey import denied_paths, exchange_folder, project_folders
from hermes_bwrap.profile import directories, values
from hermes_bwrap.profile.keys import ON_OFF, Key
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.projects.checkpoints import is_empty
from hermes_bwrap.sandbox.base import SYSTEM_PATH

SWITCH = Key("projects.checkpoints", values.switch, default=True, switch=ON_OFF, is_live=True)
FILE_LIMIT = Key("projects.file_limit", values.amount_of_memory, default=50 << 20)
STORE_LIMIT = Key("projects.store_limit", values.amount_of_memory, default=4 << 30)
KEYS = (SWITCH, FILE_LIMIT, STORE_LIMIT)
STORE_NAME = "checkpoints"  # in the profile's data folder


def folders(profile: Profile) -> list[str]:
    """Return the folders that have checkpoints. Without git the exchange folder has none, which is no error."""
    if not SWITCH.value(profile):
        return []
    found = project_folders(profile)
    if (exchange := exchange_folder(profile)) and exchange not in found and directories.which("git", SYSTEM_PATH):
        found.append(exchange)
    return list(filter(os.path.isdir, found))


def new_folders(profile: Profile, known: Container[str]) -> dict[str, bool]:
    """Return each folder that is not known yet, and whether it is empty, so that nothing has to be read."""
    return {folder: is_empty(folder) for folder in folders(profile) if folder not in known}


def hidden(profile: Profile, folder: str) -> tuple[str, ...]:
    """Return the denied paths and the usual places of secrets in a folder, relative to it."""
    paths = denied_paths(profile) | {follow(path).real for path in reserved_paths.secrets()}
    return tuple(sorted(path.removeprefix(f"{folder}/") for path in paths if path.startswith(f"{folder}/")))
