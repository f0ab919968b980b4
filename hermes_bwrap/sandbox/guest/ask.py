"""The command with which the agent passes a request to the launcher, which checks it and asks the user."""

from __future__ import annotations

import os
import sys

from . import services

COMMAND = "hermes-bwrap-ask"
OPTIONS = {
    "--project": "DIR",
    "--ro": "PATH",
    "--allow": "HOST[:PORT]",
    "--forward": "PORT",
    "--publish": "PORT",
}
GRANTED, NOT_ALLOWED, CANNOT_BE_ASKED, NOT_IN_FORCE = range(4)
USAGE = f"{COMMAND} ({' | '.join(map(' '.join, OPTIONS.items()))}) 'REASON'"


def main(launcher: str) -> None:
    if len(sys.argv) < 4 or sys.argv[1] not in OPTIONS:
        print(f"Usage: {USAGE}", file=sys.stderr)
        sys.exit(CANNOT_BE_ASKED)
    _, option, value, *reason = sys.argv
    if OPTIONS[option] in ("DIR", "PATH"):
        value = os.path.abspath(os.path.expanduser(value))
    try:
        answer = services.ask(launcher, os.fsencode("\0".join((option, value, " ".join(reason))))).decode()
    except OSError:
        answer = ""
    print(answer[1:] or "The launcher did not take the request.")
    sys.exit(int(answer[:1] or CANNOT_BE_ASKED))
