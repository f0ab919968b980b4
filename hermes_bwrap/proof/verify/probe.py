"""The launcher's end of a probe: a small program, inside a sandbox or outside, that tries what it is told to."""

import asyncio
import contextlib
import fcntl
import json
import os
import socket
import subprocess
import termios
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hermes_bwrap.permissions.reporting import Outcome
from hermes_bwrap.sandbox.bwrap import Streams
from hermes_bwrap.sandbox.programs import GUEST_PYTHON

ANSWER_SECONDS = 20
MAX_ANSWER_BYTES = 1 << 20
MAX_COMPLAINT_BYTES = 4096


def _source(module: str) -> str:
    return (Path(__file__).with_name("inside") / f"{module}.py").read_text()


# Its code comes by argument and by socket, so that a plan needs no mount for it.
COMMAND = (GUEST_PYTHON, "-I", "-S", "-c", _source("loop"))


class ProbeError(Exception):
    """The probe is gone or stuck, or its answer is unusable."""


class Probe:
    """The connection to one probe, which takes one request at a time."""

    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._ours, self._theirs = map(stack.enter_context, socket.socketpair())
        self._ours.setblocking(False)
        self._complaints = os.memfd_create("probe-errors")
        stack.callback(os.close, self._complaints)
        self._sent: set[str] = set()
        self._turn = asyncio.Lock()
        self._is_lost = False

    @contextlib.contextmanager
    def streams(self) -> Iterator[Streams]:
        """Yield the streams to start the probe with, and then close the launcher's copy of the probe's end."""
        with self._theirs:
            yield Streams(self._theirs.fileno(), self._theirs.fileno(), self._complaints)

    def start_exposed(
        self, command: Sequence[str], terminal: int, environment: Mapping[str, str], descriptors: Sequence[int]
    ) -> subprocess.Popen[bytes]:
        """Start it without the launcher's precautions: with these variables, descriptors and controlling terminal."""
        with self.streams() as streams:
            return subprocess.Popen(
                command,
                env=environment,
                cwd="/",
                stdin=streams.input,
                stdout=streams.output,
                stderr=streams.error,
                pass_fds=descriptors,
                start_new_session=True,
                preexec_fn=lambda: fcntl.ioctl(terminal, termios.TIOCSCTTY, 0),
            )

    @property
    def untrusted_complaint(self) -> str:
        return os.pread(self._complaints, MAX_COMPLAINT_BYTES, 0).decode(errors="replace").strip()

    async def attempt(self, action: str, *arguments: object) -> Outcome:
        """Have the probe try `action`, a function in the folder `inside` such as "files.read"."""
        module, function = action.split(".")
        async with self._turn:
            if self._is_lost:
                raise ProbeError("the probe has stopped")
            request = [module, None if module in self._sent else _source(module), function, arguments]
            self._sent.add(module)
            self._is_lost = True  # until it answers: a late answer must not be taken for the next
            try:
                async with asyncio.timeout(ANSWER_SECONDS):
                    error, untrusted_value = json.loads(await self._round_trip(json.dumps(request).encode()))
                outcome = Outcome(int(error), untrusted_value)
            except (OSError, ValueError, TypeError, RecursionError, OverflowError):
                last_line = self.untrusted_complaint.rpartition("\n")[2]
                raise ProbeError(last_line or "the probe gave no usable answer") from None
            self._is_lost = False
            return outcome

    async def ask(self, action: str, *arguments: object) -> Any:
        """Return the value of an attempt that has no reason to fail. Raise ProbeError if it does."""
        outcome = await self.attempt(action, *arguments)
        if outcome.error:
            raise ProbeError(f"{action} failed with {outcome.reason}")
        return outcome.untrusted_value

    async def ends_within(self, seconds: float) -> bool:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                return not await asyncio.get_running_loop().sock_recv(self._ours, 1)
        return False

    async def _round_trip(self, request: bytes) -> bytes:
        loop, untrusted_answer = asyncio.get_running_loop(), b""
        await loop.sock_sendall(self._ours, request + b"\n")
        while not untrusted_answer.endswith(b"\n"):
            more = await loop.sock_recv(self._ours, 1 << 16)
            if not more or len(untrusted_answer := untrusted_answer + more) > MAX_ANSWER_BYTES:
                raise ConnectionResetError
        return untrusted_answer
