"""A browser inside: the namespaces from which Chromium builds its own sandbox, and a `chromium` that uses them."""

import os
from pathlib import Path

from hermes_bwrap.permissions.base import Holder, Permission
from hermes_bwrap.profile import places
from hermes_bwrap.sandbox import base
from hermes_bwrap.sandbox.plan import NAMESPACES, Piece, Text, in_place, variables

# No .env may change these. With CI set, agent-browser would turn the sandbox off in a Chromium of Hermes's own.
VARIABLES = ("AGENT_BROWSER_ARGS", "AGENT_BROWSER_EXECUTABLE_PATH", "CI")

_REASON = "a browser with its own sandbox on"
_STARTER = f"{base.STAND_INS}/chromium"
# Where Hermes's older installer has Playwright or agent-browser put one.
_DOWNLOADS = (".cache/ms-playwright/chromium-*/chrome-linux*/chrome", ".agent-browser/browsers/*/chrome")
# The new-tab page and the check for a signed-in user call hosts that a user may want to visit too, so the proxy could
# not tell those calls from a request. Port 1 is one that Chromium refuses to call.
_QUIET = ("--gaia-url=http://127.0.0.1:1", "--disable-background-networking", "about:blank")
# agent-browser adds --no-sandbox wherever it takes the machine for a container.
_SCRIPT = """#!/bin/sh
for word do
    shift
    [ "$word" = --no-sandbox ] || set -- "$@" "$word"
done
exec {} "$@"
"""


def find_program() -> Path | None:
    """Return the system's Chromium or its kin, or else the newest that was downloaded for Hermes."""
    from hermes_bwrap.agent.client import find_browser
    from hermes_bwrap.profile import bundles

    if installed := find_browser():
        return installed
    downloads = bundles.unlinked([path for pattern in _DOWNLOADS for path in Path.home().resolve().glob(pattern)])
    usable = [path for path in downloads if path.is_file() and not places.is_shared(path.parent)]
    return max(usable, key=os.path.getmtime, default=None)


def piece(holder: Holder) -> Piece:
    if not holder.settings.browser:
        return Piece()
    import shlex

    from hermes_bwrap.profile import bundles

    # Hermes adds --no-sandbox on some systems, unless this variable is set.
    found = Piece(variables=variables(_REASON, AGENT_BROWSER_ARGS=",".join(_QUIET)), system_calls=(NAMESPACES,))
    if (program := find_program()) is None:
        return found
    script = Text(_STARTER, _REASON, _SCRIPT.format(shlex.quote(str(program))), 0o555)
    files = [in_place(path, _REASON) for path in bundles.contents(program) if not path.is_relative_to("/usr")]
    return found + Piece((script, *files), variables(_REASON, AGENT_BROWSER_EXECUTABLE_PATH=_STARTER))


PERMISSION = Permission(piece)
