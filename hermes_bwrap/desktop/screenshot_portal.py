"""Take one picture of the screen, through the desktop's Screenshot portal."""

import contextlib
import os
import re
import secrets
import time
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

from jeepney import HeaderFields, MatchRule, message_bus

from hermes_bwrap.desktop import bus
from hermes_bwrap.desktop.bus_blocking import Connection
from hermes_bwrap.desktop.bus_messages import method_call, values
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile import directories

START_SECONDS = 30
ANSWER_SECONDS = 120  # the desktop may ask the user first

_PORTAL = "org.freedesktop.portal.Desktop"
_PATH = "/org/freedesktop/portal/desktop"
_REQUEST = "org.freedesktop.portal.Request"
_SUCCESS = 0
_INSTALL = "Install xdg-desktop-portal and your desktop's backend for it, and run this in the desktop's session."


def take_picture() -> Path:
    """Ask the desktop for a screenshot, and return the file in which it was saved."""
    if not (address := bus.address()):
        raise LaunchError("There is no session bus on which to ask for a screenshot.", _INSTALL)
    if "KDE" in os.environ.get("XDG_CURRENT_DESKTOP", "").split(":"):
        with contextlib.suppress(OSError):  # without this folder, KDE's portal answers as if the user had refused
            _pictures_folder().mkdir(exist_ok=True)
    try:
        with Connection(address, START_SECONDS) as connection:
            status, results = _ask(connection)
    except TimeoutError:
        raise LaunchError("The desktop gave no screenshot in time.", "Try again, and answer its question.") from None
    except Exception:  # a wrong reply can raise anything
        raise LaunchError("The desktop's Screenshot portal could not be reached.", _INSTALL) from None
    if status != _SUCCESS:
        raise LaunchError("The screenshot was cancelled or refused.", "Try again, and allow it when the desktop asks.")
    uri = str(results.get("uri", ("s", ""))[1])
    if not uri.startswith("file:///"):
        raise LaunchError("The Screenshot portal named no local file.", "Take the picture with another program.")
    return Path(os.fsdecode(unquote_to_bytes(uri.removeprefix("file://"))))


def _pictures_folder() -> Path:
    with contextlib.suppress(OSError):
        text = os.fsdecode((directories.user_config() / "user-dirs.dirs").read_bytes())
        if found := re.search(r'^XDG_PICTURES_DIR="(?:\$HOME/|(?=/))(.*)"$', text, re.MULTILINE):
            return Path.home() / found[1]
    return Path.home() / "Pictures"


def _ask(connection: Any) -> tuple[int, dict[str, tuple[str, object]]]:
    responses = MatchRule(type="signal", interface=_REQUEST, member="Response")
    options = {"handle_token": ("s", f"snap{secrets.token_hex(8)}"), "interactive": ("b", False)}
    call = method_call(_PORTAL, _PATH, "org.freedesktop.portal.Screenshot.Screenshot", "sa{sv}", "", options)
    with connection.filter(responses, bufsize=64) as signals:  # the response can come before the call returns
        connection.send_and_get_reply(message_bus.AddMatch(responses))
        reply = connection.send_and_get_reply(call)
        # Only the portal's own signal counts: anyone on the bus can send a signal of that name.
        expected = (reply.header.fields[HeaderFields.sender], *values(reply, "o"))
        deadline = time.monotonic() + ANSWER_SECONDS
        while True:
            signal = connection.recv_until_filtered(signals, timeout=max(deadline - time.monotonic(), 0))
            if (signal.header.fields[HeaderFields.sender], signal.header.fields[HeaderFields.path]) == expected:
                status, results = values(signal, "ua{sv}")
                return status, results
