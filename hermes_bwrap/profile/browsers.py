"""Find and recognise Chromium and the browsers that are built on it."""

import os
from pathlib import Path

from hermes_bwrap.profile import directories

_BROWSERS = (
    "/usr/lib/chromium/chromium",
    "/usr/lib64/chromium-browser/chromium-browser",
    "/usr/lib64/chromium/chrome",
    "/opt/google/chrome/chrome",
    "/opt/brave.com/brave/brave",
    "/opt/microsoft/msedge/msedge",
)
_BROWSER_NAMES = frozenset({"google-chrome", "brave-browser", "microsoft-edge", *(Path(b).name for b in _BROWSERS)})


def find_browser() -> Path | None:
    """Return an installed browser. Ubuntu's snap, which cannot start in a sandbox, has no resources.pak beside it."""
    candidates = [Path(os.path.realpath(path)) for path in (*_BROWSERS, directories.which("chromium")) if path]
    return next((path for path in candidates if path.is_file() and path.with_name("resources.pak").is_file()), None)


def is_browser(executable: Path) -> bool:
    return executable.name in _BROWSER_NAMES
