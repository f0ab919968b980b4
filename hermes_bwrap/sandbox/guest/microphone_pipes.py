"""Keep named pipes ready for the app's next recording. Most never record, so `microphone` is imported only then."""

from __future__ import annotations

import _thread
import os


def prepare(_guest: object, pipe_path: str, echo_path: str, launcher: str) -> None:
    renew(pipe_path, echo_path)
    _thread.start_new_thread(serve, (pipe_path, echo_path, launcher))


def renew(pipe_path: str, echo_path: str) -> None:
    """Make new pipes, as two recordings on one pipe would each get half."""
    for path in (echo_path, pipe_path):
        os.mkfifo(f"{path}.next")
        os.rename(f"{path}.next", path)


def serve(pipe_path: str, echo_path: str, launcher: str) -> None:
    while True:
        pipe, echo = os.open(pipe_path, os.O_WRONLY), os.open(echo_path, os.O_RDONLY)  # both wait for the app
        renew(pipe_path, echo_path)
        _thread.start_new_thread(_feed, (pipe, echo, launcher))


def _feed(pipe: int, echo: int, launcher: str) -> None:
    from .microphone import Recording

    Recording(pipe, echo).feed(launcher)
