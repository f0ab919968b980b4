"""The bwrap command line of each sandbox, as a shell would read it."""

import os
import shlex
import shutil
from collections.abc import Iterator

from hermes_bwrap.display import weston
from hermes_bwrap.display.host.settings import Settings, read_settings
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch.kept_files import with_copies
from hermes_bwrap.permissions.files.paths import shown
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.proof.explain.preview import SOCKETS, Preview
from hermes_bwrap.proof.host_display import ask_display
from hermes_bwrap.sandbox import options
from hermes_bwrap.sandbox.plan import Plan

DESCRIPTOR = "FD"


def argv(profile: Profile) -> Iterator[str]:
    preview = Preview(profile)
    try:  # the desktop decides which of the user's themes are mounted
        settings, screen = ask_display(lambda server: (read_settings(server.address), server.address.screen))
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
    yield from (f"# {shown(note)}" for note in preview.notes)
    for plan in plans:
        yield from ("", f"# {plan.part}", _command(with_copies(plan, SOCKETS)))
        if plan.guest:
            yield f"# Its guest is then told to start: {' '.join(map(_quoted, plan.command))}"


def _command(plan: Plan) -> str:
    """One option to a line."""
    program = shutil.which("bwrap")
    lines = [[os.path.realpath(program) if program else "bwrap"]]
    for word in options.outline(plan, DESCRIPTOR):
        if word.startswith("--") and lines[-1][0] != "--":
            lines.append([])
        lines[-1].append(word)
    return " \\\n  ".join(" ".join(map(_quoted, line)) for line in lines)


def _quoted(word: str) -> str:
    """A sandbox chooses the names inside a grant, so nothing that a terminal would obey is printed as it is."""
    if word.isprintable():
        return shlex.quote(word)
    plain = bytes(range(32, 127)).translate(None, b"'\\")
    return "$'" + "".join(chr(byte) if byte in plain else f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"
