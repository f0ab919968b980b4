"""Logs of bounded size, free of the token and of anything that a terminal would interpret."""

import contextlib
import os
import threading
import time
from collections import deque
from pathlib import Path
from typing import Self

from hermes_bwrap.text import printable

MAX_FILE_BYTES = 1 << 20
MAX_LINE_BYTES = 8192
TIME_FORMAT = "%Y-%m-%d %H:%M:%S"
TAIL_LINES = 12
TAIL_LINE_CHARACTERS = 400


class Log:
    """NAME.log, with what came before in NAME.log.1. A full disk loses lines and nothing else."""

    def __init__(self, path: Path, secret: str, *, carry_on: bool = False) -> None:
        self.path = path
        self._secret = secret
        self._tail: deque[str] = deque(maxlen=TAIL_LINES)
        self._unfinished = b""
        self._lock = threading.Lock()  # the proxy writes from threads of its own
        self._file = self._open() if carry_on else self._open_anew()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.finish()
        os.close(self._file)

    def tail(self) -> str:
        return "\n".join(self._tail)

    def note(self, message: str) -> None:
        """Add a line of the launcher's own, with the time."""
        self._write(f"{time.strftime(TIME_FORMAT)} {message}")

    def take(self, untrusted_output: bytes) -> None:
        """Add a program's raw output. An unfinished line is buffered."""
        # The token goes first, so that no cut can fall within it.
        data = (self._unfinished + untrusted_output).replace(self._secret.encode(), b"[token]")
        lines, newline, self._unfinished = data.rpartition(b"\n")
        if newline:
            self._write(lines.decode(errors="replace"))
        if len(self._unfinished) > MAX_LINE_BYTES:
            self._write(self._unfinished[: -len(self._secret)].decode(errors="replace"))
            self._unfinished = self._unfinished[-len(self._secret) :]

    def finish(self) -> None:
        """Write out any unfinished line."""
        if self._unfinished:
            self.take(b"\n")

    def _write(self, untrusted_text: str) -> None:
        text = printable(untrusted_text).replace(self._secret, "[token]")
        data = f"{text}\n".encode(errors="replace")
        with self._lock, contextlib.suppress(OSError):
            self._tail.extend(line[:TAIL_LINE_CHARACTERS] for line in text.split("\n")[-TAIL_LINES:] if line.strip())
            if os.fstat(self._file).st_size + len(data) > MAX_FILE_BYTES:
                full, self._file = self._file, self._open_anew()
                os.close(full)
            os.write(self._file, data)

    def _open_anew(self) -> int:
        with contextlib.suppress(FileNotFoundError):
            self.path.replace(f"{self.path}.1")
        return self._open()

    def _open(self) -> int:
        return os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
