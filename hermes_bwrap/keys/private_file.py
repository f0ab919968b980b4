"""Read and write a JSON file that has a format number, and that only the user can read."""

import json
import os
from pathlib import Path
from typing import Any

from hermes_bwrap.errors import LaunchError

FORMAT = 1


def read(file: Path) -> dict[str, Any]:
    """Return the file's entries, or none if it is missing."""
    try:
        content = json.loads(file.read_bytes())
        version = content.pop("format")
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise LaunchError(f"{file} cannot be read: {error.strerror}.", "Check its owner and mode.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise damaged(file) from None
    if version != FORMAT:
        raise LaunchError(f"{file} has a format that this release does not read.", "Update hermes-bwrap.")
    return dict(content)


def damaged(file: Path) -> LaunchError:
    return LaunchError(f"{file} is damaged.", "Delete it, and set its keys again.")


def write(file: Path, content: dict[str, Any]) -> None:
    """Replace the file, and return once that is on the disk. The caller keeps other writers out."""
    draft = file.with_suffix(".draft")
    draft.unlink(missing_ok=True)
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as stream:
        json.dump({"format": FORMAT, **content}, stream, indent=1)
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(file)
    folder = os.open(file.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
