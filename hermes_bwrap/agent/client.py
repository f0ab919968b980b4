"""The app that talks to the agent: Hermes Desktop, or else the agent's dashboard in a browser's app mode."""

import os
import re
from pathlib import Path

from hermes_bwrap.agent.installation import checkouts
from hermes_bwrap.agent.server import PORT
from hermes_bwrap.profile import places
from hermes_bwrap.sandbox.plan import Piece, bridged, variables

TOKEN_VARIABLE = "HERMES_DESKTOP_REMOTE_TOKEN"
URL = f"http://127.0.0.1:{PORT}"
UPSTREAM = "https://github.com/NousResearch/hermes-agent/tree/main/apps/desktop"

_DESKTOP_NAMES = ("Hermes", "hermes", "Hermes Agent", "Hermes Light")
_APPIMAGE = re.compile(r"hermes([ -]?(light|bundled|agent))?([-_]\d.*)?\.appimage", re.IGNORECASE)
_BROWSERS = (
    "/usr/lib/chromium/chromium",
    "/usr/lib64/chromium-browser/chromium-browser",
    "/usr/lib64/chromium/chrome",
    "/opt/google/chrome/chrome",
    "/opt/brave.com/brave/brave",
    "/opt/microsoft/msedge/msedge",
)
_BROWSER_NAMES = frozenset({"google-chrome", "brave-browser", "microsoft-edge", *(Path(b).name for b in _BROWSERS)})


def find_desktop() -> Path | None:
    """As built in a checkout, as its deb or rpm installs it in /opt, or as an AppImage."""
    releases = [checkout / "apps/desktop/release" for checkout in checkouts()]
    folders = [folder for release in releases for folder in release.glob("linux*-unpacked")]
    folders += [parent / name for parent in (Path("/opt"), Path.home() / "Applications") for name in _DESKTOP_NAMES]
    found = (folder / name for folder in folders for name in _DESKTOP_NAMES if os.path.isdir(folder / "resources"))
    return next((path for path in found if os.path.isfile(path)), None) or _newest_appimage(releases)


def _newest_appimage(releases: list[Path]) -> Path | None:
    """Not in Downloads: whatever is found gets the agent's token, and any web page can put a file there."""
    folders = [*releases, *(Path.home() / name for name in ("Applications", "AppImages", ".local/bin")), Path("/opt")]
    images = [path for folder in folders for path in folder.glob("[Hh]ermes*") if _APPIMAGE.fullmatch(path.name)]
    return max(filter(os.path.isfile, images), key=os.path.getmtime, default=None)


def find_browser() -> Path | None:
    """Ubuntu's chromium is a snap, which cannot start inside another sandbox. It has no resources.pak beside it."""
    candidates = [Path(os.path.realpath(path)) for path in (*_BROWSERS, places.which("chromium")) if path]
    return next((path for path in candidates if path.is_file() and path.with_name("resources.pak").is_file()), None)


def is_browser(executable: Path) -> bool:
    return executable.name in _BROWSER_NAMES


# Desktop 0.20.4 and later choose from a list, and would install an agent of their own if ours were not on it.
CONNECTION = Piece(preparations=(("connections", str(PORT), TOKEN_VARIABLE),))


def piece(agent_socket: Path) -> Piece:
    return bridged(PORT, agent_socket, "the agent") + Piece(
        variables=variables("the agent", HERMES_DESKTOP_REMOTE_URL=URL, HERMES_DESKTOP_DISABLE_GPU="1"),
        # After a crash, Hermes Desktop may leave itself this note, and restart without Chromium's sandbox.
        leftovers=(".config/*/windows-sandbox-fallback.json",),
    )


DASHBOARD = Piece(
    arguments=(
        f"--app={URL}/chat",
        *("--no-first-run", "--no-default-browser-check", "--hide-crash-restore-bubble", "--window-size=1280,860"),
        *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    )
)
