"""Recognise the paths that `grant` gives only to a user who names them."""

import os
from collections.abc import Collection
from pathlib import Path

from hermes_bwrap.permissions.files import reserved_paths
from hermes_bwrap.profile.directories import ancestors


def real_secrets() -> set[str]:
    return set(map(os.path.realpath, reserved_paths.secrets()))


def why_sensitive(real: str, secrets: Collection[str]) -> str:
    """Return a sentence on the protection that giving this path would lift, or nothing."""
    above = list(ancestors(real))
    if any(path in secrets for path in above):
        return "It is known to hold secrets."
    if any(map(_is_git_folder, map(Path, above))):
        return "It belongs to git, whose hooks and settings run on your computer."
    return ""


def _is_git_folder(path: Path) -> bool:
    has_content = os.path.lexists(path / "objects") or os.path.lexists(path / "commondir")
    return path.name == ".git" or (has_content and os.path.lexists(path / "HEAD"))
