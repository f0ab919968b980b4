"""Take a window's picture once it has stopped changing."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable

from hermes_bwrap.display.app_window import AppWindow
from hermes_bwrap.display.geometry import NO_SIZE, Picture

LOOK_SECONDS = 0.25
STILL_SECONDS = 1.5
BLANK_SECONDS = 4  # a page of one colour is more often one that has not loaded
MOST_SECONDS = 20  # an animation never stops
MAX_RESTLESS_ROWS = 30  # a caret blinks on


async def settled(find_window: Callable[[], AppWindow | None]) -> Picture:
    """Return the window's picture once it has stopped changing, or after MOST_SECONDS."""
    started = changed = time.monotonic()
    picture = Picture(NO_SIZE, b"")
    while time.monotonic() - started < MOST_SECONDS or not picture.pixels:
        await asyncio.sleep(LOOK_SECONDS)
        if not (window := find_window()):
            continue
        before, picture = picture, window.frame.picture()
        rows = picture.rows()
        if before.size != picture.size or sum(map(bytes.__ne__, before.rows(), rows)) > MAX_RESTLESS_ROWS:
            changed = time.monotonic()
        if time.monotonic() - changed >= (BLANK_SECONDS if _looks_blank(rows) else STILL_SECONDS):
            break
    return picture


def _looks_blank(rows: list[bytes]) -> bool:
    """Return whether the picture is blank, apart from a border or the buttons of a title bar that the app draws."""
    counts = Counter(rows)
    return len(counts) <= 3 or len(rows) - max(counts.values()) <= MAX_RESTLESS_ROWS
