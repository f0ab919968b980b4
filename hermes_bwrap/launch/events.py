"""What has happened in a launch, for `status` and for the control socket's stream."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from hermes_bwrap.launch.logs import TIME_FORMAT

MOST_EVENTS = 1000
MOST_REFUSED = 10

Event = dict[str, Any]


class Events:
    """The latest events, numbered from 1. Any thread may use it, and a slow reader costs nothing but its own events."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: deque[Event] = deque(maxlen=MOST_EVENTS)
        self._count = 0
        self._refused: dict[tuple[str, str, int], str] = {}  # when each role was last refused a host and port
        self._subscribers: list[Callable[[], object]] = []

    def publish(self, kind: str, details: Mapping[str, Any]) -> None:
        with self._lock:
            self._count += 1
            now = time.strftime(TIME_FORMAT)
            self._latest.append({"number": self._count, "time": now, "kind": kind, **details})
            if kind == "network" and not details["allowed"]:
                self._refused.pop(key := (details["part"], details["host"], details["port"]), None)
                self._refused = dict([*self._refused.items(), (key, now)][-MOST_REFUSED:])
            for wake in self._subscribers:
                wake()

    def after(self, number: int) -> list[Event]:
        """Return the events that came after that one and are still kept."""
        with self._lock:
            return [event for event in self._latest if event["number"] > number]

    def refused(self) -> list[dict[str, object]]:
        """Return the hosts and ports that were refused last, each once, the latest first."""
        with self._lock:
            entries = list(self._refused.items())[::-1]
        return [{"part": part, "host": host, "port": port, "time": when} for (part, host, port), when in entries]

    @contextlib.contextmanager
    def subscribed(self, wake: Callable[[], object]) -> Iterator[None]:
        """Call `wake` after each event during the block, on the thread that published it. It must not block."""
        with self._lock:
            self._subscribers.append(wake)
        try:
            yield
        finally:
            with self._lock:
                self._subscribers.remove(wake)
