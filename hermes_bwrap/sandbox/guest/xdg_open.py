"""The sandbox's xdg-open and xdg-email: pass one link to the launcher, which checks it and asks the user."""

from __future__ import annotations

import os
import sys

from . import services

SYNTAX_ERROR, FAILED = 1, 4  # xdg-open's own


def main(launcher: str) -> None:
    if len(sys.argv) != 2:
        print("Usage: xdg-open URL", file=sys.stderr)
        sys.exit(SYNTAX_ERROR)
    try:
        answer = services.ask(launcher, os.fsencode(sys.argv[1])).decode()
    except OSError:
        answer = ""
    if answer != "ok":
        print(f"The sandbox refused the link: {answer or 'the launcher did not take it'}.", file=sys.stderr)
        sys.exit(FAILED)
