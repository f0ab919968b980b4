"""Where the two programs begin.

click takes longer to import than a sandbox takes to start. So the plain forms of the commands that start one are
recognised here, and click gets every other command line, with its help and its errors.
"""

from __future__ import annotations

import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn


def hermes_bwrap() -> None:
    _open_closed_streams()
    _spare_the_collector()
    from hermes_bwrap.cli import starting

    match sys.argv[1:]:
        case ["exec", *words] if parsed := plain_exec(words):
            _finish(lambda: starting.execute(*parsed))
        case ["run", target] | ["run", target, "--link"] if not target.startswith("-"):
            _finish(lambda: starting.run(target))
        case ["run", target, "--", *args] if not target.startswith("-"):
            _finish(lambda: starting.run(target, args))
    from hermes_bwrap.cli import main

    main.hermes_bwrap()


def hermes_desktop_sandboxed() -> None:
    _open_closed_streams()
    _spare_the_collector()
    from hermes_bwrap.cli import starting

    if sys.argv[1:] in ([], ["--"]) and "_HERMES_DESKTOP_SANDBOXED_COMPLETE" not in os.environ:
        _finish(starting.run_hermes)
    from hermes_bwrap.cli import main

    main.hermes_desktop_sandboxed()


def plain_exec(words: list[str]) -> tuple[list[str], dict[str, list[str]]] | None:
    """The command and the grants, if the words are pairs of a grant's flag and its value, then --, then a command."""
    options: dict[str, list[str]] = {}
    position = 0
    while position + 1 < len(words) and words[position] != "--":
        from hermes_bwrap.cli.grant_flags import GRANTS

        grant = next((grant for grant in GRANTS if grant.flag == words[position]), None)
        if grant is None:
            return None
        options.setdefault(grant.name, []).append(words[position + 1])
        position += 2
    return (words[position + 1 :], options) if words[position + 1 :] else None


def _open_closed_streams() -> None:
    """Put /dev/null in place of each closed standard stream, or a socket or file of ours would get its number."""
    while (number := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(number, True)
        stream = os.fdopen(number, "w" if number else "r", errors="backslashreplace", closefd=False)
        setattr(sys, ("stdin", "stdout", "stderr")[number], stream)
    os.close(number)


def _spare_the_collector() -> None:
    """Imports make many objects and no garbage, so the first collection is put off until about their end."""

    def as_usual(*_: object) -> None:
        gc.set_threshold(*usual)

    usual = gc.get_threshold()
    gc.set_threshold(50_000)
    gc.callbacks.append(as_usual)


def _finish(command: Callable[[], None]) -> NoReturn:
    """Everything that it made is gone when it returns, so Python need not take its modules apart."""
    status = 0
    try:
        command()
    except SystemExit as ending:
        if not isinstance(ending.code, int):
            raise
        status = ending.code
    except KeyboardInterrupt:
        print("\nAborted!", file=sys.stderr, flush=True)  # as click has it
        status = 1
    except BrokenPipeError:  # quietly, as click has it
        status = 1
    os._exit(status)
