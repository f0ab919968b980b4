"""The entry points of the two programs."""

from __future__ import annotations

import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn


def hermes_bwrap() -> None:
    _main(is_desktop=False)


def hermes_desktop_sandboxed() -> None:
    _main(is_desktop=True)


def _main(*, is_desktop: bool) -> None:
    """Have `fast_path` run the command line, or else the click commands in `main`."""
    _open_closed_streams()
    _delay_garbage_collection()
    _show_if_running(["run", "hermes", *sys.argv[1:]] if is_desktop else sys.argv[1:])
    from hermes_bwrap.cli import fast_path

    recognise = fast_path.hermes_desktop_sandboxed if is_desktop else fast_path.hermes_bwrap
    if command := recognise(sys.argv[1:]):
        _finish(command)
    from hermes_bwrap.cli import main

    (main.hermes_desktop_sandboxed if is_desktop else main.hermes_bwrap)()


def _show_if_running(arguments: list[str]) -> None:
    """Exit if this is a click on the menu entry of a running profile. It spares the imports of a launch."""
    if arguments[:1] == ["run"] and arguments[2:] in ([], ["--link"], ["--"]) and arguments[1:]:
        from hermes_bwrap.launch.single_instance import shown_at_once

        if "_HERMES_DESKTOP_SANDBOXED_COMPLETE" not in os.environ and shown_at_once(arguments[1]):
            os._exit(0)


def _open_closed_streams() -> None:
    """Put /dev/null in place of each closed standard stream, or a socket or file of ours would get its number."""
    while (number := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(number, True)
        stream = os.fdopen(number, "w" if number else "r", errors="backslashreplace", closefd=False)
        setattr(sys, ("stdin", "stdout", "stderr")[number], stream)
    os.close(number)


def _delay_garbage_collection() -> None:
    """Put off the first garbage collection until about the end of the imports, which make objects and no garbage."""

    def as_usual(*_: object) -> None:
        gc.set_threshold(*usual)

    usual = gc.get_threshold()
    gc.set_threshold(50_000)
    gc.callbacks.append(as_usual)


def _finish(command: Callable[[], None]) -> NoReturn:
    """Run the command and exit at once. It cleans up after itself, and finalising modules takes 10 ms."""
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
