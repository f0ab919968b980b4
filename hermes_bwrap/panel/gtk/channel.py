"""The panel's end of its connection to `panel/backend.py`, which has the format."""

import itertools
import json
import socket
from collections.abc import Callable
from typing import Any

from hermes_bwrap.panel.gtk.toolkit import GLib


class Channel:
    """Sends actions to the backend, and dispatches its results and topics.

    `tell` is given what an action has said, and whether it has failed. `closed` is called at a hang-up.
    """

    def __init__(self, tell: Callable[[str, bool], None], closed: Callable[[], None]) -> None:
        self._socket, self._tell, self._closed = socket.socket(fileno=0), tell, closed
        self._unread = bytearray()
        self._numbers = itertools.count()
        self._calls: dict[int, Callable[[dict[str, Any]], None]] = {}
        self._topics: dict[str, list[Callable[[Any], None]]] = {}
        GLib.io_add_watch(0, GLib.PRIORITY_DEFAULT_IDLE, GLib.IO_IN | GLib.IO_HUP, self._read)  # after drawing

    def follow(self, topic: str, show: Callable[[Any], None]) -> None:
        self._topics.setdefault(topic, []).append(show)

    def call(
        self,
        action: str,
        done: Callable[[Any], object] = lambda _: None,
        busy: Any = None,
        failed: Callable[[], object] = lambda: None,
        **arguments: object,
    ) -> None:
        """Have an action carried out. The widget `busy` is disabled meanwhile, and `done` gets the result."""

        def finish(outcome: dict[str, Any]) -> None:
            if busy:
                busy.set_sensitive(True)
            if "error" in outcome:
                failed()
            else:
                done(outcome["result"])

        if busy:
            busy.set_sensitive(False)
        self._calls[number := next(self._numbers)] = finish
        self._socket.sendall(json.dumps([number, action, arguments]).encode() + b"\n")

    def _read(self, *_: object) -> bool:
        if not (data := self._socket.recv(1 << 20)):
            self._closed()
            return False
        self._unread += data
        if b"\n" in data:
            *lines, self._unread = self._unread.split(b"\n")
            for line in lines:
                self._take(*json.loads(line))
        return True

    def _take(self, subject: int | str, outcome: dict[str, Any]) -> None:
        if lines := [*outcome.get("said", ()), *([outcome["error"]] if "error" in outcome else ())]:
            self._tell("\n".join(lines), "error" in outcome)
        if isinstance(subject, int):
            self._calls.pop(subject)(outcome)
        elif "result" in outcome:
            for show in self._topics[subject]:
                show(outcome["result"])
