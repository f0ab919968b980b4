"""The store of checkpoints. `store` decides and keeps the list; the programs in `inside` read and write the files."""

import contextlib
import os


def is_empty(folder: str) -> bool:
    """Return whether there is nothing to read. It is here because a start needs it, and no other part of the store."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return next(entries, None) is None
    return False
