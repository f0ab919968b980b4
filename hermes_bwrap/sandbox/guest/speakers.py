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
RETRY_SECONDS = 1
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


def main(launcher: str) -> None:
    stream = Stream()
    with contextlib.suppress(EOFError):
        while True:
            packet = _skip_silence(stream)
            try:
                with services.connect(launcher) as connection:
                    _play(packet, stream, connection)
            except OSError:  # the host has no speakers
                for _ in range(round(RETRY_SECONDS / PACKET_SECONDS)):
                    stream.next_packet()
                    time.sleep(PACKET_SECONDS)


def _skip_silence(stream: Stream) -> bytes:
    """Drop silence at playback speed, so that the host's sound card may sleep, and return the first other packet."""
    due = time.monotonic()
    while (packet := stream.next_packet()) == _SILENCE:
        now = time.monotonic()
        due = max(due, now - 5 * PACKET_SECONDS) + PACKET_SECONDS
        time.sleep(max(due - now, 0))
    return packet


def _play(packet: bytes, stream: Stream, connection: socket.socket) -> None:
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, PIPE_BYTES)
    silent_seconds = 0.0
    while silent_seconds < IDLE_SECONDS:
        connection.sendall(packet)
        if not stream.goes_on():
            return
        packet = stream.next_packet()
        silent_seconds = silent_seconds + PACKET_SECONDS if packet == _SILENCE else 0
