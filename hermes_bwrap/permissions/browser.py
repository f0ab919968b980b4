"""A browser inside: the namespaces from which Chromium builds its own sandbox, and a `chromium` that uses them."""

import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hermes_bwrap.agents.registry import AGENT
from hermes_bwrap.permissions.permission import Grantee, Permission
from hermes_bwrap.permissions.reporting import switch_reports
from hermes_bwrap.profile import app_formats, directories, values
from hermes_bwrap.profile.browsers import find_browser
from hermes_bwrap.profile.keys import ON_OFF, Key
from hermes_bwrap.sandbox import base
from hermes_bwrap.sandbox.plan import NAMESPACES, PlanFragment, Text, in_place, variables

if TYPE_CHECKING:
    from hermes_bwrap.profile.editor import Edit

KEY = Key(
    "{role}.browser",
    values.switch,
    False,
    ON_OFF,
    "Let a browser make its own sandbox.",
    title="Browser tool",
    risk="It can make namespaces, which exposes more of the kernel.",
)
_WORDS = "run a browser with its own sandbox, and so make namespaces, which exposes more of the kernel"
# No .env may change these. With CI set, agent-browser would turn the sandbox off in a Chromium of the agent's own.
_PINNED = ("AGENT_BROWSER_ARGS", "AGENT_BROWSER_EXECUTABLE_PATH", "CI")

_REASON = "a browser with its own sandbox on"
_STARTER = f"{base.STAND_INS}/chromium"
# Where Playwright and agent-browser put one.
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
    """Return the system's Chromium-based browser, or else the newest that was downloaded for an agent."""
    if installed := find_browser():
        return installed
    downloads = app_formats.unlinked([path for pattern in _DOWNLOADS for path in Path.home().resolve().glob(pattern)])
    usable = [path for path in downloads if path.is_file() and not directories.is_shared(path.parent)]
    return max(usable, key=os.path.getmtime, default=None)


def fragment(grantee: Grantee) -> PlanFragment:
    if not KEY.value(grantee.profile, grantee.role):
        return PlanFragment()
    # The agent adds --no-sandbox on some systems, unless this variable is set.
    found = PlanFragment(
        variables=variables(_REASON, AGENT_BROWSER_ARGS=",".join(_QUIET)), system_calls=(NAMESPACES,), pinned=_PINNED
    )
    if (program := find_program()) is None:
        return found
    script = Text(_STARTER, _REASON, _SCRIPT.format(shlex.quote(str(program))), 0o555)
    files = [in_place(path, _REASON) for path in app_formats.contents(program) if not path.is_relative_to("/usr")]
    return found + PlanFragment((script, *files), variables(_REASON, AGENT_BROWSER_EXECUTABLE_PATH=_STARTER))


def _caveats(grantee: Grantee, edits: Sequence["Edit"]) -> Iterator[str]:
    if any(edit.key == KEY.dotted(grantee.role) and edit.value for edit in edits) and not find_program():
        yield f"No Chromium was found. Unless {AGENT.name} has one among its own tools, install Chromium or Chrome."


PERMISSION = Permission(
    fragment, keys=(KEY,), agent_use="the browser tool", reports=lambda: switch_reports(KEY, _WORDS, caveats=_caveats)
)
