"""Keep the main window's size from one launch to the next."""

import contextlib
import json
from pathlib import Path

from hermes_bwrap.display.geometry import Size


def load_size(file: Path) -> Size | None:
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        size = Size(*json.loads(file.read_bytes())["size"])
        if all(type(side) is int and side > 0 for side in size):
            return size
    return None


def save_size(file: Path, size: Size) -> None:
    with contextlib.suppress(OSError):  # not worth failing a close for
        draft = file.with_suffix(".new")
        draft.write_text(json.dumps({"size": size}))
        draft.replace(file)
