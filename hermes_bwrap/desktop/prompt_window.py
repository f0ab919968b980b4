"""Show a question in a window of our own, which `panel/gtk/question.py` draws in a process of its own."""

import asyncio
import contextlib
import json
import socket

from hermes_bwrap.desktop import gtk_process
from hermes_bwrap.desktop.prompts import KeepOnTop, Question

_MOST_ANSWER_BYTES = 1 << 24


async def ask(question: Question, keep_on_top: KeepOnTop) -> str | None:
    """Return the chosen key, or None if the window was closed. Raise OSError if none can be shown."""
    choice = await run("question", json.dumps(question._asdict()), keep_on_top)
    return choice if choice in question.choices else None


async def run(program: str, description: str, keep_on_top: KeepOnTop) -> str:
    """Return the answer of a program that uses `panel/gtk/answer_window.py`. Raise OSError if it shows no window."""
    ours, theirs = socket.socketpair()
    # Through X, since only there can the launcher keep it above the app's windows.
    with ours, theirs, gtk_process.started(program, theirs, GDK_BACKEND="x11"):
        reader, writer = await asyncio.open_unix_connection(sock=ours, limit=_MOST_ANSWER_BYTES)
        with contextlib.closing(writer):
            writer.write(description.encode() + b"\n")
            if not (window := await reader.readline()):
                raise OSError("GTK or the display is missing")
            with keep_on_top(int(window)):
                return (await reader.readline()).decode().strip()
