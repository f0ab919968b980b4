"""Run one of the programs in `inside`, in a sandbox that has the store and at most one folder."""

import marshal
import os
from collections.abc import Callable
from pathlib import Path

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile import directories
from hermes_bwrap.projects.checkpoints import catalog
from hermes_bwrap.projects.checkpoints.inside import protocol, take
from hermes_bwrap.sandbox import base, programs, run_tool
from hermes_bwrap.sandbox.distributions import install_fix
from hermes_bwrap.sandbox.plan import Mount, PlanFragment, ReadOnly, Text
from hermes_bwrap.text import escaped, one_line

# Importing `take` here also saves its bytecode, which the sandbox cannot.
CODE = ReadOnly("/sandbox/inside", "the programs that keep checkpoints", Path(take.__file__).parent)
SECONDS = 3600
_MOST_ANSWER_BYTES = 256 << 20
_START = "import sys; sys.path.append('/sandbox'); import inside.{0}; inside.protocol.serve(inside.{0}.{1})"
_NARROWER = "Deny its largest folders, or grant a smaller one."


def require_git() -> str:
    """Return the path of the system's git, which is the one that a sandbox has."""
    if not (found := directories.which("git", base.SYSTEM_PATH)):
        raise LaunchError("The program git was not found, and checkpoints need it.", install_fix("git"))
    return found


def identity(folder: str) -> tuple[int, int]:
    """Return the folder's device and inode, for the program to confirm. Raise if a link has taken a folder's place."""
    try:
        descriptor = os.open(folder, os.O_PATH | os.O_DIRECTORY)
    except OSError as error:
        cause = f"{escaped(folder)} cannot be opened: {error.strerror}."
        raise LaunchError(cause, "Put the folder back, or make an empty one there.") from None
    try:
        if os.readlink(f"/proc/self/fd/{descriptor}") != folder:
            raise LaunchError(f"{escaped(folder)} now leads through a link.", "Put a real folder in its place.")
        status = os.fstat(descriptor)
        return status.st_dev, status.st_ino
    finally:
        os.close(descriptor)


def run(
    function: str, request: dict[str, object], mounts: list[Mount], store: Path, heed: Callable[[list[str]], None]
) -> list[list[str]]:
    """Return the lines of the answer, as untrusted fields. `heed` gets each at once, and may raise to cancel."""
    require_git()
    lines, size = list[list[str]](), 0

    def hear(untrusted_line: bytes) -> None:
        nonlocal size
        if (size := size + len(untrusted_line) + 64) > _MOST_ANSWER_BYTES:
            raise LaunchError("There are too many changes to show.", "Leave out --diff, or name a later checkpoint.")
        lines.append([protocol.unquoted(field) for field in os.fsdecode(untrusted_line).split("/")])
        heed(lines[-1])

    text = Text(protocol.REQUEST, "what to do", marshal.dumps(request, protocol.MARSHAL_VERSION).hex())
    command = (programs.GUEST_PYTHON, "-I", "-S", "-X", "utf8", "-c", _START.format(*function.split(".")))
    has_ended = run_tool.run(command, PlanFragment((*mounts, text)), hear, SECONDS)
    for line in lines:
        if line[0] == "failure" and len(line) == 3:
            raise _error(line[1], one_line(line[2], 500), store)
    if not has_ended:
        log = "\n".join(one_line("/".join(line), 300) for line in lines[-5:])
        raise LaunchError("The sandbox that keeps checkpoints failed.", "Run: hermes-bwrap doctor.", log)
    return lines


def _error(kind: str, detail: str, store: Path) -> LaunchError:
    match kind:
        case "full":
            return LaunchError(f"The disk that holds {escaped(store)} is full.", "Free some space.")
        case "damaged":
            return catalog.damaged(store, detail)
        case "many":
            return LaunchError(f"The folder holds more than {detail} files, or fewer with long paths.", _NARROWER)
        case "large":
            cause = "The folder's files would fill more than half of the store of checkpoints."
            return LaunchError(cause, f"Raise projects.store_limit in the profile. Or: {_NARROWER}")
    return LaunchError(f"The system refused: {detail}.", "Put that right and try again.")
