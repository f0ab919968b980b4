"""Save a window's picture as a PNG."""

import os
from pathlib import Path

from hermes_bwrap import png
from hermes_bwrap.display.geometry import Picture
from hermes_bwrap.errors import LaunchError


def check_destination(file: Path) -> None:
    if file.is_dir() or not file.parent.is_dir() or not os.access(file if file.exists() else file.parent, os.W_OK):
        raise LaunchError(f"The screenshot cannot be saved as {file}.", "Name a file in a folder that you can write.")


def save(picture: Picture, file: Path) -> None:
    """Write the picture as a PNG. An earlier file of that name is kept unless this one is written whole."""
    if file.exists() and not file.is_file():  # such as /dev/stdout
        file.write_bytes(as_png(picture))
        return
    draft = file.with_name(f".{os.urandom(8).hex()}.png")
    try:
        draft.write_bytes(as_png(picture))
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def as_png(picture: Picture) -> bytes:
    def as_rgb(row: bytes) -> bytearray:
        line = bytearray(3 * picture.size.width)
        line[0::3], line[1::3], line[2::3] = row[2::4], row[1::4], row[0::4]
        return line

    return png.encode(picture.size.width, map(as_rgb, picture.rows()))
