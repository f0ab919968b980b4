"""Show one window for the launcher. It reads what to show as JSON, and writes its X id and an answer, a line each."""

import json
import socket
from collections.abc import Callable
from typing import Any

import gi

from hermes_bwrap.panel.gtk import toolkit
from hermes_bwrap.panel.gtk.toolkit import GLib


def run(program: str, make: Callable[[Any, Callable[[str], None]], Any]) -> None:
    """Show the window until it is answered.

    `make` is given what to show and a function that takes the answer, and returns the window.
    """
    gi.require_version("GdkX11", "4.0")
    __import__("gi.repository.GdkX11")  # gives surfaces their `get_xid`
    loop, launcher = toolkit.start(program), socket.socket(fileno=0)

    def answer(text: str) -> None:
        launcher.sendall(f"{text}\n".encode())
        loop.quit()

    window = make(json.loads(launcher.makefile("rb").readline()), answer)
    window.present()
    window.get_display().sync()  # so that the window manager hears of it before the launcher's requests
    launcher.sendall(b"%d\n" % window.get_surface().get_xid())
    GLib.io_add_watch(launcher.fileno(), GLib.PRIORITY_DEFAULT, GLib.IO_HUP, lambda *_: loop.quit())
    loop.run()
