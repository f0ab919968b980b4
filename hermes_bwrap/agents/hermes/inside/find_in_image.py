"""Runs in the agent's container: find where the image keeps Hermes."""

from __future__ import annotations

import os
import shutil

from . import bundle_manifest


def find() -> tuple[str, str] | None:
    """Return a Python and what it is to run. The token cannot be pinned through the official image's shell scripts."""
    for folder in os.get_exec_path():
        if script := shutil.which("hermes", path=folder):
            with open(script, "rb") as file:
                first_line = os.fsdecode(file.readline(4096))
            pythons = [word for word in first_line[2:].split() if os.path.basename(word).startswith("python")]
            if first_line.startswith("#!") and pythons:
                return pythons[0], script
            if found := bundle_manifest.read(os.path.dirname(os.path.dirname(os.path.realpath(script)))):
                return found[1], ":".join(found[2:])
    return None
