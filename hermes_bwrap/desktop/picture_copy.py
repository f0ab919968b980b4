"""Copy a picture from and to folders that a sandbox may be able to write."""

import contextlib
import os
import secrets
import shutil
import stat
import time
from collections.abc import Iterator
from pathlib import Path

from hermes_bwrap.errors import LaunchError

_SUFFIXES = {b"\x89PN": "png", b"\xff\xd8\xff": "jpg"}


def copy_picture(source: Path, folder: Path) -> Path:
    """Copy a PNG or JPEG into `folder`, and return the new file. Neither path may have a symbolic link in it."""
    with _open_without_links(source) as original, _open_without_links(folder) as destination:
        # Whoever can write the desktop's folder for screenshots could have put something else there by now.
        is_file = stat.S_ISREG(os.fstat(original).st_mode)
        with open(f"/proc/self/fd/{original}" if is_file else os.devnull, "rb") as picture:
            if not (suffix := _SUFFIXES.get(picture.peek(3)[:3])):
                raise LaunchError("What the desktop saved is not a PNG or JPEG file.", "Take the picture again.")
            # The random part keeps a sandbox from taking the name first, and O_EXCL makes that harmless.
            name = f"screen-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}.{suffix}"
            made = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=destination)
            try:
                with open(made, "wb") as copy:
                    shutil.copyfileobj(picture, copy)
            except OSError:
                os.unlink(name, dir_fd=destination)
                raise
    return folder / name


@contextlib.contextmanager
def _open_without_links(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_PATH)
    try:
        if os.readlink(f"/proc/self/fd/{descriptor}") != str(path):
            raise LaunchError(f"{path} is reached through a link, which is not followed.", "Remove the link.")
        yield descriptor
    finally:
        os.close(descriptor)
