"""Send the samples on standard input to the launcher. ALSA's file plugin starts this for each stream that is played.

That plugin has no clock: the app plays as fast as this reads.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import select
import socket
import time

from . import services
from .samples import PACKET_BYTES, PACKET_SECONDS

PIPE_BYTES = 4096  # the least that a pipe can hold. What waits in one is latency.
IDLE_SECONDS = 2
RETRY_SECONDS = 0.25
_SILENCE = bytes(PACKET_BYTES)


class Stream:
    """The app's samples on standard input, read one packet at a time."""

    def __init__(self) -> None:
        self._taken = b""
        # The app has filled the pipe by now, and only a pipe that is nearly empty can be made smaller.
        for _ in range(16):
            with contextlib.suppress(OSError):
                fcntl.fcntl(0, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
                break
            self._taken += os.read(0, 1 << 16)

    def goes_on(self) -> bool:
        """Return whether there is more to read within IDLE_SECONDS."""
        return len(self._taken) >= PACKET_BYTES or bool(select.select([0], [], [], IDLE_SECONDS)[0])

    def next_packet(self) -> bytes:
        while len(self._taken) < PACKET_BYTES:
            if not (part := os.read(0, PACKET_BYTES - len(self._taken))):
                raise EOFError
            self._taken += part
        packet, self._taken = self._taken[:PACKET_BYTES], self._taken[PACKET_BYTES:]
        return packet


class _Clock:
    """Stands in for the sound card's pace while packets are dropped."""

    def __init__(self) -> None:
        self._due = time.monotonic()

    def count_packet(self) -> None:
        """Move on by one packet, but stay near the present: a real sound card's clock drifts."""
        now = time.monotonic()
        self._due = min(max(self._due, now - 5 * PACKET_SECONDS), now + 10 * PACKET_SECONDS) + PACKET_SECONDS

    def await_packet(self) -> None:
        self.count_packet()
        time.sleep(max(self._due - time.monotonic(), 0))


def main(launcher: str) -> None:
    stream, clock = Stream(), _Clock()
    with contextlib.suppress(EOFError):
        while True:
            while (packet := stream.next_packet()) == _SILENCE:  # so that the host's sound card may sleep
                clock.await_packet()
            try:
                with services.connect(launcher) as connection:
                    _play(packet, stream, connection, clock)
            except OSError:  # the launcher has refused, or the host has no speakers
                for _ in range(round(RETRY_SECONDS / PACKET_SECONDS)):
                    stream.next_packet()
                    clock.await_packet()


def _play(packet: bytes, stream: Stream, connection: socket.socket, clock: _Clock) -> None:
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, PIPE_BYTES)
    silent_seconds = 0.0
    while silent_seconds < IDLE_SECONDS:
        clock.count_packet()  # a refusal shows only after a few, and a video would run fast without them
        connection.sendall(packet)
        if not stream.goes_on():
            return
        packet = stream.next_packet()
        silent_seconds = silent_seconds + PACKET_SECONDS if packet == _SILENCE else 0
