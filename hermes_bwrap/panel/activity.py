"""Follow a profile's launch for the panel: whether it runs, its questions, and a row for each host and notice."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from hermes_bwrap import api
from hermes_bwrap.text import one_line

MOST_ROWS = 10_000
BATCH_SECONDS = 0.1
_TOO_MANY = f"Only {MOST_ROWS:,} rows are shown. `hermes-bwrap logs --network` has the later ones."

Row = dict[str, object]


class Activity:
    """Follows the events of a launch, and keeps the rows for them.

    `changed` is called when `look` has news, and `show` with new and changed rows, at most ten times a second.
    """

    def __init__(self, target: str, changed: Callable[[], None], show: Callable[[dict[str, Row]], None]) -> None:
        self._target, self._changed, self._show = target, changed, show
        self._followed = 0  # the launch's pid
        self._counts: Counter[str] = Counter()
        self._unsent: dict[str, Row] = {}
        self._has_rows = threading.Condition()
        threading.Thread(target=self._send_rows, daemon=True).start()

    def look(self) -> dict[str, object] | None:
        """Return the state of the running launch, if there is one, and follow its events from now on."""
        if not (found := api.launches(self._target)):
            return None
        if (launch := found[0])["pid"] != self._followed:
            self._followed = launch["pid"]
            threading.Thread(target=self._follow, daemon=True).start()
        return {
            "megabytes": launch["memory"] >> 20,
            "has_agent": any(part["name"] == "agent" for part in launch["parts"]),
            "is_paused": api.is_paused(self._target),
            "questions": api.questions(self._target),
        }

    def _follow(self) -> None:
        with contextlib.suppress(api.LaunchError, OSError):
            for event in api.events(self._target):
                self.take(event)
        self._changed()

    def take(self, event: dict[str, Any]) -> None:
        if event["kind"] == "network":
            key = f"{event['part']} {event['host']} {event['port']}"
            row: Row = {
                "title": event["host"] if event["port"] == 443 else f"{event['host']}, port {event['port']}",
                "detail": f"The {event['part']}: {event['reason']}",
                "status": "Allowed" if event["allowed"] else "Refused",
                "style": "success" if event["allowed"] else "error",
                "grant": event.get("rule") and {"name": "allow", "value": event["rule"], "app": event["part"] == "app"},
            }
            if row["grant"] and event["host"] not in event["rule"]:  # a name that leads to a private address
                row["warning"] = f"{event['host']} leads to this address, which is on your own computer or network."
        elif event["kind"] == "message":
            key = one_line(event["text"], 1000)
            row = {"title": key, "detail": "A notice"}
        else:
            self._changed()
            return
        if key not in self._counts and len(self._counts) >= MOST_ROWS:
            key, row = _TOO_MANY, {"title": _TOO_MANY, "detail": "A notice"}
        self._counts[key] += 1
        times = f", {self._counts[key]:,} times" if self._counts[key] > 1 else ""
        with self._has_rows:
            self._unsent[key] = {**row, "detail": f"{row['detail']} ({event['time'].split()[-1]}{times})"}
            self._has_rows.notify()

    def _send_rows(self) -> None:
        while True:
            with self._has_rows:
                rows, self._unsent = self._has_rows.wait_for(lambda: self._unsent), {}
            self._show(rows)
            time.sleep(BATCH_SECONDS)
