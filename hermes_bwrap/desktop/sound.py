"""Play and record on the host: one pacat for each stream, which sees only raw samples of a fixed format."""

import asyncio
import contextlib
import os
import select
import socket
import subprocess
import time
from collections.abc import Callable, Iterator

from hermes_bwrap.desktop import child_processes
from hermes_bwrap.desktop.rate_limit import RateLimit
from hermes_bwrap.sandbox.guest.samples import CHANNELS, PACKET_BYTES, RATE

PLAYBACK_MILLISECONDS = 40
RECORDING_MILLISECONDS = 20
STALL_SECONDS = 1
STARTS_PER_SECOND = 8
PAUSE_SECONDS = 1  # after pacat has failed
SERVER_SECONDS = 2
_QUEUED_PACKETS = 8  # the kernel doubles this, and counts its own overhead against it


async def has_server() -> bool:
    """Return whether a sound server answers on the host."""
    quiet = subprocess.DEVNULL
    with (
        contextlib.suppress(OSError),  # which includes the time running out
        subprocess.Popen(["pactl", "info"], cwd="/", stdin=quiet, stdout=quiet, stderr=quiet) as pactl,
    ):
        try:
            return await asyncio.wait_for(child_processes.exit_status(pactl), SERVER_SECONDS) == 0
        finally:
            pactl.kill()
    return False


class Sound:
    """Serves a sandbox's playback and recording connections, and limits how often they start pacat."""

    def __init__(self, profile_name: str, say: Callable[[str], None]) -> None:
        self._name = profile_name
        self._say = say
        self._starts = RateLimit(STARTS_PER_SECOND, 1)
        self._complaints = RateLimit(1, 60)
        self._paused_until = 0.0

    async def play(self, connection: socket.socket) -> None:
        """Play the samples that come on a connection.

        pacat reads the connection itself, so the sound card sets the pace and a busy launcher causes no gap.
        """
        connection.shutdown(socket.SHUT_WR)
        connection.setblocking(True)
        options = ("--playback", "--stream-name=Speakers", f"--latency-msec={PLAYBACK_MILLISECONDS}")
        with self._pacat(options, connection.fileno(), subprocess.DEVNULL) as pacat:
            if await child_processes.exit_status(pacat):
                self._complain("play sound")

    async def record(self, connection: socket.socket) -> None:
        """Send the microphone's samples to a connection, and drop those that the app does not read in time.

        The connection is not handed to pacat, which would keep without limit whatever the app does not read.
        """
        connection.shutdown(socket.SHUT_RD)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _QUEUED_PACKETS * PACKET_BYTES)
        options = ("--record", "--stream-name=Microphone", f"--latency-msec={RECORDING_MILLISECONDS}")
        with self._pacat(options, subprocess.DEVNULL, subprocess.PIPE) as pacat, select.epoll() as events:
            assert pacat.stdout is not None
            source, pending, taken = pacat.stdout.fileno(), b"", time.monotonic()
            events.register(source, select.EPOLLIN)
            events.register(connection, 0)  # only a hang-up, which must close a microphone that sends no samples too
            while True:
                await child_processes.readable(events.fileno())
                if source not in (ready := dict(events.poll(0))) or connection.fileno() in ready:
                    return
                if not (samples := os.read(source, 1 << 16)):
                    self._complain("record")
                    return
                pending += samples
                while len(pending) >= PACKET_BYTES:
                    packet, pending = pending[:PACKET_BYTES], pending[PACKET_BYTES:]
                    try:
                        connection.send(packet)  # so small that it goes whole or not at all
                        taken = time.monotonic()
                    except BlockingIOError:
                        if time.monotonic() - taken > STALL_SECONDS:
                            return

    @contextlib.contextmanager
    def _pacat(self, options: tuple[str, ...], source: int, sink: int) -> Iterator[subprocess.Popen[bytes]]:
        if time.monotonic() < self._paused_until or not self._starts.take():
            raise ConnectionRefusedError
        command = ["setpriv", "--pdeathsig", "KILL", "pacat", *options, f"--client-name=[sandboxed] {self._name}"]
        command += ["--raw", "--format=s16le", f"--rate={RATE}", f"--channels={CHANNELS}"]
        with subprocess.Popen(
            command, cwd="/", stdin=source, stdout=sink, stderr=subprocess.DEVNULL, start_new_session=True
        ) as pacat:
            try:
                yield pacat
            finally:
                pacat.kill()

    def _complain(self, action: str) -> None:
        self._paused_until = time.monotonic() + PAUSE_SECONDS
        if self._complaints.take():
            self._say(
                f"The app could not {action}, because pacat failed. Check that `pactl info` finds a sound server."
            )
