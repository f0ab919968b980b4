"""One running container: its output, its end, and its removal."""

import contextlib
import os
import subprocess
from collections.abc import Callable, Sequence
from typing import Self

from hermes_bwrap.launch.backends.container.engine import Engine
from hermes_bwrap.sandbox.guest.main import shell_status
from hermes_bwrap.sandbox.process_watch import ProcessWatch

REMOVAL_SECONDS = 15

# A container is not the launcher's descendant, so the kernel will not end it. The guest does, but it lives beside the
# agent. This waits outside, on a pipe that closes however the launcher ends.
_REMOVE = 'name=$1; shift; read -r _; "$@" kill "$name"; "$@" rm --force --volumes "$name"'


class RunningContainer:
    """Runs the engine's client, passes on its output and exit status, and removes the container at the end."""

    def __init__(
        self,
        engine: Engine,
        name: str,
        command: Sequence[str],
        output: Callable[[bytes], None],
        ended: Callable[[int], None],
    ) -> None:
        self._ended = ended
        with contextlib.ExitStack() as stack:
            remove = ["/bin/sh", "-c", _REMOVE, "remove-container", name, *engine.command]
            self._remover = _spawn(remove, subprocess.PIPE, subprocess.DEVNULL)
            stack.callback(self._remove)
            self._output, theirs = os.pipe()
            stack.callback(os.close, self._output)
            try:
                self._client = _spawn(command, subprocess.DEVNULL, theirs)
            finally:
                os.close(theirs)
            self._exit = os.pidfd_open(self._client.pid)
            stack.callback(os.close, self._exit)
            self._stack = stack.pop_all()
        self._watch = ProcessWatch(self._output, self._exit, output, self._on_exit)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._watch.stop()
        self._remove()
        _finish(self._client)
        self._stack.close()

    async def wait(self, seconds: float) -> bool:
        return await self._watch.wait(seconds)

    def _remove(self) -> None:
        assert self._remover.stdin is not None
        self._remover.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):  # a slow engine is left to finish the job
            self._remover.wait(REMOVAL_SECONDS)

    def _on_exit(self) -> None:
        code = self._client.wait()
        self._ended(shell_status(code))


def _spawn(command: Sequence[str], source: int, output: int) -> subprocess.Popen[bytes]:
    # Podman would report to systemd in the launcher's name. A session of its own keeps Ctrl+C from it.
    environment = {name: value for name, value in os.environ.items() if name != "NOTIFY_SOCKET"}
    return subprocess.Popen(
        command, env=environment, cwd="/", stdin=source, stdout=output, stderr=output, start_new_session=True
    )


def _finish(client: subprocess.Popen[bytes]) -> None:
    """Wait for the engine's client, or kill it. One that is still making the container gets time to remove it."""
    try:
        client.wait(REMOVAL_SECONDS)
    except subprocess.TimeoutExpired:
        client.kill()
        client.wait()
