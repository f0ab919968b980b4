"""Read and convert icons and cursors. The app hands over plain pixels, so nothing of it is decoded on the host."""

import colorsys
import fcntl
import os
import struct
import zlib

from hermes_bwrap.display.geometry import Picture, Size
from hermes_bwrap.display.wayland_gate.surfaces import Pixels

ARGB8888 = 0
MAX_SIDE = 128
MAX_SOURCE_SIDE = 4096

_PADLOCK = (
    "                ",
    "                ",
    "      ####      ",
    "     ##  ##     ",
    "     #    #     ",
    "     #    #     ",
    "     #    #     ",
    "    ########    ",
    "    ########    ",
    "    ###  ###    ",
    "    ###  ###    ",
    "    ###  ###    ",
    "    ########    ",
    "    ########    ",
    "                ",
    "                ",
)


def read_picture(untrusted: Pixels) -> Picture | None:
    """Return the pixels, downsampled to at most MAX_SIDE, or None if they are not what they claim."""
    file, offset, (width, height), stride, pixel_format = untrusted
    if file is None or pixel_format != ARGB8888 or min(width, height) < 1 or max(width, height) > MAX_SOURCE_SIDE:
        return None
    step = -(-max(width, height) // MAX_SIDE)
    try:
        fcntl.fcntl(file.number, fcntl.F_GET_SEALS)  # only memory has seals; a read of anything else could block
        rows = [os.pread(file.number, 4 * width, offset + y * stride) for y in range(0, height, step)]
    except OSError:
        return None
    if any(len(row) != 4 * width for row in rows):
        return None
    pixels = b"".join(memoryview(row).cast("I")[::step].tobytes() for row in rows)
    return Picture(Size(-(-width // step), len(rows)), pixels)


def with_straight_alpha(picture: Picture) -> Picture:
    """Undo premultiplied alpha: Wayland's colours are multiplied by their alpha, and a window manager's are not."""
    pixels = bytearray(picture.pixels)
    for start, alpha in zip(range(0, len(pixels), 4), pixels[3::4], strict=True):
        if 0 < alpha < 255:
            pixels[start : start + 3] = (min(value * 255 // alpha, 255) for value in pixels[start : start + 3])
    return Picture(picture.size, bytes(pixels))


def padlock(name: str) -> Picture:
    """Return the icon for an app that sets none: a padlock on a colour derived from `name`."""
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(zlib.crc32(name.encode()) / 2**32, 0.7, 0.7))
    colours = {" ": struct.pack("4B", blue, green, red, 255), "#": b"\xff" * 4}
    return Picture(Size(48, 48), b"".join(b"".join(colours[cell] * 3 for cell in row) * 3 for row in _PADLOCK))
