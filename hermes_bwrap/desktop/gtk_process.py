"""Start one of the programs in `panel/gtk/`. They run under the system's Python, which has the system's PyGObject."""

import contextlib
import os
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

from hermes_bwrap.sandbox.distributions import install_fix
from hermes_bwrap.sandbox.programs import GUEST_PYTHON

_ROOT = str(Path(__file__).parents[2])
_CHECK_SECONDS = 20


def _command(code: str) -> list[str]:
    return [GUEST_PYTHON, "-I", "-c", f"import sys; sys.path.append({_ROOT!r}); {code}"]


@contextlib.contextmanager
def started(name: str, channel: socket.socket, **variables: str) -> Iterator[subprocess.Popen[bytes]]:
    """Start a program with `channel` as its standard input, and end it with the block. It also ends at a hang-up."""
    # With no GPU renderer these small windows open sooner, and also where GL is broken.
    environment = {"GSK_RENDERER": "cairo", **os.environ, **variables}
    command = _command(f"from hermes_bwrap.panel.gtk.{name} import main; main()")
    with channel:
        process = subprocess.Popen(command, stdin=channel.fileno(), stderr=subprocess.DEVNULL, env=environment, cwd="/")
    with process:
        try:
            yield process
        finally:
            process.kill()


def is_installed() -> bool:
    """Return whether GTK 4, libadwaita 1.2 and PyGObject are there."""
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        command = _command("import hermes_bwrap.panel.gtk.toolkit")
        return subprocess.run(command, capture_output=True, timeout=_CHECK_SECONDS, cwd="/").returncode == 0
    return False


def fix() -> str:
    return install_fix("PyGObject", "GTK 4", "libadwaita")
