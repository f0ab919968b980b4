"""Feed the named pipe that ALSA's file plugin records from, and ask for the microphone only while it is read.

The plugin has no clock, and takes a short read for a full one. So each write must be exactly as long as the app's
reads, which Chromium makes 480 or 1024 frames. The plugin echoes what the app got into a second pipe, from which that
length is measured.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import select
import socket
import sys
import termios
import time

from . import microphone_pipes, services
from .samples import BYTES_PER_SECOND

STALE_BYTES = BYTES_PER_SECOND // 5
QUIET_SECONDS = 0.5
RETRY_SECONDS = 0.25
_WIPE = bytes(4096)
_MARK = b"\3\0\5\0"  # one frame, too faint to hear


class Recording:
    """One recording by the app. Its private methods raise BrokenPipeError once the app has ended it."""

    def __init__(self, pipe: int, echo: int) -> None:
        self._pipe, self._echo = pipe, echo
        self._silence = b""  # as long as one of the app's reads
        os.set_blocking(echo, False)

    def feed(self, launcher: str) -> None:
        with contextlib.suppress(OSError):
            self._silence = bytes(self._measure_reads())
            while True:
                try:
                    with services.connect(launcher) as connection:
                        self._relay(connection)
                except EOFError:
                    self._do_without_microphone()
                if self._is_behind():
                    self._await_reader()
        os.close(self._pipe)
        os.close(self._echo)

    def _measure_reads(self) -> int:
        """Return the length of the app's reads, as the distance between two single frames in the echo.

        Each lone frame comes back padded with what the app's buffer held, which may be an earlier recording.
        """
        echoed = self._try_out(_WIPE)
        while echoed.count(_MARK) < 2:
            echoed += self._try_out(_MARK)
        return len(_MARK + echoed.split(_MARK)[1])

    def _try_out(self, samples: bytes) -> bytes:
        os.write(self._pipe, samples)
        echoed, pause = self._echoed(), 0.0005
        while self._unread():
            time.sleep(pause := min(pause * 2, 0.1))
            echoed += self._echoed()
        return echoed

    def _relay(self, connection: socket.socket) -> None:
        samples, size = b"", len(self._silence)
        while not self._is_behind():
            if not select.select([connection], [], [], QUIET_SECONDS)[0]:
                self._give(self._silence)  # the app cannot end a recording while it waits in a read
                continue
            if not (part := connection.recv(size - len(samples))):
                raise EOFError
            if len(samples := samples + part) == size:
                self._give(samples)
                samples = b""

    def _do_without_microphone(self) -> None:
        """Give silence at recording speed until the next try: the launcher has refused, or the host has no input."""
        due = started = time.monotonic()
        while due < started + RETRY_SECONDS and not self._is_behind():
            self._give(self._silence)
            due += len(self._silence) / BYTES_PER_SECOND
            time.sleep(max(due - time.monotonic(), 0))

    def _await_reader(self) -> None:
        """Discard what the app left unread, which would be stale by the time it goes on, and wait for its next read."""
        unread = os.open(f"/proc/self/fd/{self._pipe}", os.O_RDONLY | os.O_NONBLOCK)
        with contextlib.suppress(BlockingIOError):
            os.read(unread, 1 << 20)
        os.close(unread)
        self._give(self._silence)
        select.select([self._echo], [], [])
        self._echoed()

    def _give(self, samples: bytes) -> None:
        self._echoed()
        os.write(self._pipe, samples)

    def _echoed(self) -> bytes:
        try:
            if not (echoed := os.read(self._echo, 1 << 20)):
                raise BrokenPipeError
        except BlockingIOError:
            return b""
        return echoed

    def _unread(self) -> int:
        return int.from_bytes(fcntl.ioctl(self._pipe, termios.FIONREAD, bytes(4)), sys.byteorder)

    def _is_behind(self) -> bool:
        return self._unread() > STALE_BYTES


def main(pipe_path: str, echo_path: str, launcher: str) -> None:
    microphone_pipes.renew(pipe_path, echo_path)
    microphone_pipes.serve(pipe_path, echo_path, launcher)
