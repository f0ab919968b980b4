"""Read the manifest of a self-contained Hermes, as the Bundled AppImage and the container image have it."""

from __future__ import annotations

import json
import os

MANIFEST = "manifest.json"
MAX_BYTES = 1 << 16


def read(root: str) -> list[str] | None:
    """Return the paths of its launcher, its Python, its code and its dependencies, or None if it is no such folder."""
    try:
        with open(os.open(os.path.join(root, MANIFEST), os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            runtime = json.loads(file.read(MAX_BYTES) or b"")["runtime"]
        named = (runtime["commands"]["hermes"], runtime["storePython"], runtime["repoDir"], runtime["sitePackages"])
        return [os.path.normpath(os.path.join(root, path)) for path in named]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None
