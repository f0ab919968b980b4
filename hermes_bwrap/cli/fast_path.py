"""Recognise the plain forms of the commands that start a sandbox, without click, whose import takes 21 ms.

click gets every other command line, with its help and its errors. A test checks that both read these forms alike.
"""

import os
from collections.abc import Callable

from hermes_bwrap.cli import start
from hermes_bwrap.permissions.registry import FLAGS


def hermes_bwrap(arguments: list[str]) -> Callable[[], None] | None:
    """Return a function that runs this command line, or None if it is not a plain form."""
    match arguments:
        case ["exec", *words] if parsed := plain_exec(words):
            return lambda: start.execute(*parsed)
        case ["run", target] | ["run", target, "--link"] if not target.startswith("-"):
            return lambda: start.run(target)
        case ["run", target, "--", *args] if not target.startswith("-"):
            return lambda: start.run(target, args)
    return None


def hermes_desktop_sandboxed(arguments: list[str]) -> Callable[[], None] | None:
    is_plain = arguments in ([], ["--"]) and "_HERMES_DESKTOP_SANDBOXED_COMPLETE" not in os.environ
    return start.run_hermes if is_plain else None


def plain_exec(words: list[str]) -> tuple[list[str], dict[str, list[str]]] | None:
    """Return the command and the grants, if the words are pairs of a grant's flag and value, --, and a command."""
    options: dict[str, list[str]] = {}
    position = 0
    while position + 1 < len(words) and words[position] != "--":
        grant = next((grant for grant in FLAGS if grant.flag == words[position]), None)
        if grant is None:
            return None
        options.setdefault(grant.name, []).append(words[position + 1])
        position += 2
    return (words[position + 1 :], options) if words[position + 1 :] else None
