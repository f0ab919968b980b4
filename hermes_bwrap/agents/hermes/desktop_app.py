"""The app that talks to the agent: Hermes Desktop, or else the agent's dashboard in a browser's app mode."""

import os
import re
from pathlib import Path

from hermes_bwrap.agents.hermes import FACTS
from hermes_bwrap.agents.hermes.installation import checkouts
from hermes_bwrap.agents.hermes.server import HELPERS, PORT
from hermes_bwrap.sandbox.plan import PlanFragment, bridged, variables

TOKEN_VARIABLE = FACTS.app_token_variable
URL = f"http://127.0.0.1:{PORT}"

_DESKTOP_NAMES = ("Hermes", "hermes", "Hermes Agent", "Hermes Light")
_APPIMAGE = re.compile(r"hermes([ -]?(light|bundled|agent))?([-_]\d.*)?\.appimage", re.IGNORECASE)


def find_desktop() -> Path | None:
    """Return Hermes Desktop as built in a checkout, as its deb or rpm installs it in /opt, or as an AppImage."""
    releases = [checkout / "apps/desktop/release" for checkout in checkouts()]
    folders = [folder for release in releases for folder in release.glob("linux*-unpacked")]
    folders += [parent / name for parent in (Path("/opt"), Path.home() / "Applications") for name in _DESKTOP_NAMES]
    found = (folder / name for folder in folders for name in _DESKTOP_NAMES if os.path.isdir(folder / "resources"))
    return next((path for path in found if os.path.isfile(path)), None) or _newest_appimage(releases)


def _newest_appimage(releases: list[Path]) -> Path | None:
    """Return the newest AppImage. Not from Downloads: it gets the token, and any web page can put a file there."""
    folders = [*releases, *(Path.home() / name for name in ("Applications", "AppImages", ".local/bin")), Path("/opt")]
    images = [path for folder in folders for path in folder.glob("[Hh]ermes*") if _APPIMAGE.fullmatch(path.name)]
    return max(filter(os.path.isfile, images), key=os.path.getmtime, default=None)


# Desktop 0.20.4 and later choose from a list, and would install an agent of their own if ours were not on it.
CONNECTION = PlanFragment((HELPERS,), preparations=(("hermes_helpers.connections", str(PORT), TOKEN_VARIABLE),))


def fragment(agent_socket: Path) -> PlanFragment:
    return bridged(PORT, agent_socket, "the agent") + PlanFragment(
        variables=variables("the agent", HERMES_DESKTOP_REMOTE_URL=URL, HERMES_DESKTOP_DISABLE_GPU="1"),
        # After a crash, Hermes Desktop may leave itself this note, and restart without Chromium's sandbox.
        leftovers=(".config/*/windows-sandbox-fallback.json",),
    )


DASHBOARD = PlanFragment(
    arguments=(
        f"--app={URL}/chat",
        *("--no-first-run", "--no-default-browser-check", "--hide-crash-restore-bubble", "--window-size=1280,860"),
        *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    )
)
