"""Where things are kept on the host, and which folders hold more than one program."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

PRODUCT = "hermes-bwrap"
LAUNCH_PREFIX = f"{PRODUCT}-launch-"  # of each launch's folder in the runtime folder

_PERSONAL = ("Desktop", "Documents", "Downloads", "Music", "Pictures", "Public", "Templates", "Videos")
_COLLECTIONS = ("Applications", "Apps", "bin", "opt", "tmp", ".hermes", ".local/bin", ".local/lib", ".local/opt")
_SYSTEM = ("/dev/shm", "/etc", "/home", "/media", "/mnt", "/opt", "/root", "/run", "/srv", "/tmp", "/var/tmp")


def base_folder(variable: str, default: str) -> Path:
    """Return an XDG base directory. The specification says to ignore a relative value."""
    value = os.environ.get(variable, "")
    return Path(value) if os.path.isabs(value) else Path.home() / default


def user_config() -> Path:
    return base_folder("XDG_CONFIG_HOME", ".config")


def user_data() -> Path:
    return base_folder("XDG_DATA_HOME", ".local/share")


def profiles() -> Path:
    return user_config() / PRODUCT


def data() -> Path:
    return user_data() / PRODUCT


def home(profile_name: str, role: str, root: Path | None = None) -> Path:
    """Return the home of a profile's app or agent. `root` replaces the data folder."""
    return (root or data()) / profile_name / f"{role}-home"


def state() -> Path:
    return base_folder("XDG_STATE_HOME", ".local/state") / PRODUCT


def cache() -> Path:
    return base_folder("XDG_CACHE_HOME", ".cache") / PRODUCT


def runtime() -> Path:
    value = os.environ.get("XDG_RUNTIME_DIR", "")
    return Path(value) if os.path.isabs(value) and os.access(value, os.W_OK) else Path("/tmp")


def exchange(profile_name: str) -> Path:
    return Path.home() / "Sandboxes" / profile_name


def which(name: str, path: str | None = None) -> str | None:
    """Return the program of this name on PATH. Unlike shutil's, it skips an empty entry, the current folder."""
    folders = [""] if "/" in name else (os.environ.get("PATH", os.defpath) if path is None else path).split(":")
    candidates = (os.path.join(folder, name) for folder in folders if folder or "/" in name)
    return next((file for file in candidates if os.path.isfile(file) and os.access(file, os.X_OK)), None)


def ancestors(path: str) -> Iterator[str]:
    """Yield an absolute path and each folder above it, as text, which is ten times faster than Path.parents."""
    while path not in ("/", ""):
        yield path
        path = path.rpartition("/")[0]
    yield "/"


def is_shared(folder: Path) -> bool:
    """Return whether mounting `folder` would give away more than a program that happens to lie in it."""
    home, real = Path.home(), os.path.realpath(folder)
    shared: list[str | Path] = [f"{home}/{name}" for name in (*_PERSONAL, *_COLLECTIONS)]
    shared += [*_SYSTEM, *_translated_folders(), profiles(), data(), state(), cache(), runtime()]
    return any(real in ancestors(os.path.realpath(other)) for other in shared)


def _translated_folders() -> list[Path]:
    """Return Downloads and the other XDG user folders, under the names that this user's desktop gave them."""
    try:
        text = (user_config() / "user-dirs.dirs").read_text(errors="replace")
    except OSError:
        return []
    values = re.findall(r'^\s*XDG_\w+_DIR="(.*)"', text, re.MULTILINE)
    return [Path(value.replace("$HOME", str(Path.home()), 1)) for value in values]
