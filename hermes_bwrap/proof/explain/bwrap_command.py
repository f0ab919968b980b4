"""The bwrap command line of each sandbox, as a shell would read it."""

import os
import shlex
from collections.abc import Iterator

from hermes_bwrap.display import weston
from hermes_bwrap.display.host.query import read_desktop
from hermes_bwrap.display.host.settings import Settings
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch.code_snapshot import with_copies
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.proof.explain.preview import SOCKETS, PlanPreview
from hermes_bwrap.sandbox import argv
from hermes_bwrap.sandbox.plan import Plan
from hermes_bwrap.text import escaped

DESCRIPTOR = "FD"


def command_lines(profile: Profile) -> Iterator[str]:
    preview = PlanPreview(profile)
    try:  # the desktop decides which of the user's themes are mounted
        settings, screen = read_desktop()
    except LaunchError as error:
        settings, screen = Settings(), 0
        preview.notes.append(f"{error.cause} The desktop's themes are left out here.")
    plans = [part.plan for part in preview.parts(settings) if not part.in_container]
    if profile.agent and profile.agent.mode != "sandbox":
        preview.notes.append(f'The agent has no bwrap, as agent.mode is "{profile.agent.mode}".')
    try:
        plans.append(weston.plan(SOCKETS / "x11", screen))
    except LaunchError as error:
        preview.notes.append(f"{error.cause} Its sandbox is left out here.")
    yield f"# {DESCRIPTOR} stands for a descriptor's number, and {SOCKETS} for the launch's folder of sockets."
    yield from (f"# {escaped(note)}" for note in preview.notes)
    for plan in plans:
        yield from ("", f"# {plan.part}", _command(with_copies(plan, SOCKETS)))
        if plan.guest:
            yield f"# Its guest is then told to start: {' '.join(map(_quoted, plan.command))}"


def _command(plan: Plan) -> str:
    """Return the plan's bwrap command, with one option to a line."""
    program = directories.which("bwrap")
    lines = [[os.path.realpath(program) if program else "bwrap"]]
    for word in argv.outline(plan, DESCRIPTOR):
        if word.startswith("--") and lines[-1][0] != "--":
            lines.append([])
        lines[-1].append(word)
    return " \\\n  ".join(" ".join(map(_quoted, line)) for line in lines)


def _quoted(word: str) -> str:
    """Quote a word for a shell, escaping what a terminal would interpret: a sandbox chooses the names in a grant."""
    if word.isprintable():
        return shlex.quote(word)
    plain = bytes(range(32, 127)).translate(None, b"'\\")
    return "$'" + "".join(chr(byte) if byte in plain else f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"
