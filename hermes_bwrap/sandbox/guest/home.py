"""Prepare the home before the program starts. This runs inside, so a planted link cannot escape the sandbox."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .main import SandboxGuest


def tidy(environment: dict[str, str], leftovers: list[str]) -> None:
    """Make the XDG folders, and remove the files in the home that match `leftovers`."""
    for name, folder in environment.items():
        if name.startswith("XDG_") and name.endswith("_HOME"):
            _attempt(make_folder, folder)
    for pattern in leftovers:
        for path in _matching(environment["HOME"], pattern):
            _attempt(os.unlink, path)


def prepare(_guest: SandboxGuest, link: str, destination: str) -> None:
    """Make a link in the home, where no mount point may be made."""
    make_folder(os.path.dirname(link))
    if os.path.islink(link):
        os.unlink(link)
    set_aside(link, "replaced")
    os.symlink(destination, link)


def set_aside(path: str, why: str) -> None:
    """Rename whatever is at `path`, adding `why` and a random suffix to its name."""
    if os.path.lexists(path):
        os.rename(path, f"{path}.{why}-{os.urandom(3).hex()}")


def make_folder(path: str) -> None:
    """Make a folder and its parents, and set aside anything else that has one of their names.

    With a file, a FIFO or a dead link for ~/.config, Electron would crash at every start.
    """
    if not os.path.isdir(path):
        make_folder(os.path.dirname(os.path.abspath(path)))
        set_aside(path, "not-a-folder")
        os.mkdir(path, 0o700)


def _matching(home: str, pattern: str) -> list[str]:
    """Return the paths for a pattern in which `*` is one whole name. `glob` would import `re`, which delays the app."""
    paths = [home]
    for part in pattern.split("/"):
        paths = [f"{path}/{name}" for path in paths for name in (_names_in(path) if part == "*" else [part])]
    return paths


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _attempt(action: Callable[..., object], *arguments: object) -> None:
    try:
        action(*arguments)
    except OSError:
        return
