"""List the user's own data in a Hermes home, as opposed to code, caches and the state of running processes."""

import contextlib
import os
import stat
from pathlib import Path

from hermes_bwrap.agents.hermes import hermes_homes
from hermes_bwrap.agents.user_data import SQLITE_COMPANIONS, UserData, is_database

_SIGNS_OF_USE = ("config.yaml", ".env", "auth.json", "state.db", "memories", "skills", "sessions")
_CODE, _REMADE = "code", "made again when needed"
# Only at the top of a home or of one of its profiles: a skill may well have a folder named bin or hermes-agent.
_AT_THE_TOP = {
    **dict.fromkeys(("hermes-agent", "node", "bin", "lazy-packages", "tools", "installs"), _CODE),
    **dict.fromkeys(("logs", "cache", "image_cache", "audio_cache", "checkpoints"), _REMADE),
    "backups": "old copies",
}
_ANYWHERE = frozenset(
    {
        *("venv", ".venv", "site-packages", "node_modules", ".git", "__pycache__", ".cache"),
        *("gateway.pid", "gateway.lock", "gateway_state.json", "cron.pid", "processes.json"),
    }
)


def is_used(home: Path) -> bool:
    return any(os.path.exists(home / name) for name in _SIGNS_OF_USE)


def find_home() -> Path | None:
    return next(filter(is_used, hermes_homes()), None)


def list_user_data(source: Path) -> UserData:
    found, folders = UserData(source), [Path()]
    for folder in folders:
        try:
            names = sorted(set(os.listdir(source / folder)) - _ANYWHERE)
        except OSError as error:
            found.left_out[folder] = _unreadable(error)
            continue
        for path in (folder / name for name in names):
            with contextlib.suppress(FileNotFoundError):  # Hermes may be running
                if _classify(found, path):
                    folders.append(path)
    return found


def _classify(found: UserData, path: Path) -> bool:
    """Record whether the path is copied or left out. Return True for a folder to look into."""
    file = found.source / path
    at_the_top = len(path.parts) == 1 or path.parent.parent == Path("profiles")
    try:
        status = file.lstat()
    except PermissionError as error:
        found.left_out[path] = _unreadable(error)
        return False
    if at_the_top and path.name in _AT_THE_TOP:
        found.left_out[path] = _AT_THE_TOP[path.name]
    elif stat.S_ISLNK(status.st_mode):  # it could hand the agent any of the user's files
        found.left_out[path] = "a link, which is not followed"
    elif stat.S_ISREG(status.st_mode) and not os.access(file, os.R_OK):
        found.left_out[path] = "cannot be read"
    elif stat.S_ISREG(status.st_mode) and not _belongs_to_a_database(file):
        found.sizes[path] = status.st_size
    return stat.S_ISDIR(status.st_mode) and path not in found.left_out


def _unreadable(error: OSError) -> str:
    return f"cannot be read: {error.strerror}"


def _belongs_to_a_database(file: Path) -> bool:
    """Return whether it is a -wal, -shm or -journal file, whose content arrives with the database's own copy."""
    name, dash, ending = file.name.rpartition("-")
    return bool(name) and dash + ending in SQLITE_COMPANIONS and is_database(file.with_name(name))
