"""Programs for short-lived child processes, so that their libraries never take the launcher's memory.

Each is one file that imports nothing of this package. It reads its arguments as JSON, and prints its answer as JSON.
"""

import contextlib
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hermes_bwrap.errors import LaunchError

# Read at the import, so that a launch keeps the code that it started with.
_SOURCES = {name: Path(__file__).with_name(f"{name}.py").read_text() for name in ("authority", "secret_service")}


@contextlib.contextmanager
def started(name: str, **arguments: object) -> Iterator[subprocess.Popen[bytes]]:
    """Start a program, and end it with the block. Its errors are dropped, since they could quote a key."""
    command, pipe = [sys.executable, "-P", "-c", _SOURCES[name]], subprocess.PIPE
    with subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, cwd="/") as child:
        try:
            assert child.stdin is not None
            with contextlib.suppress(BrokenPipeError):
                child.stdin.write(json.dumps(arguments).encode() + b"\n")
            yield child
        finally:
            child.kill()


def answer(child: subprocess.Popen[bytes], seconds: float, failure: LaunchError) -> Any:
    """Wait for the program's answer, and raise `failure` if there is none."""
    try:
        return json.loads(child.communicate(timeout=seconds)[0])
    except (ValueError, subprocess.TimeoutExpired):
        raise failure from None
