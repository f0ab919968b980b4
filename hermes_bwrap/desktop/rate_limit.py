"""Limit how often a sandbox may have something done."""

import time
from collections import deque


class RateLimit:
    """Allows at most `times` uses in any period of `seconds`."""

    def __init__(self, times: int, seconds: float) -> None:
        self._seconds = seconds
        self._taken: deque[float] = deque(maxlen=times)

    def take(self) -> bool:
        """Return whether one more use is allowed, and count it if so."""
        now = time.monotonic()
        if len(self._taken) == self._taken.maxlen and now - self._taken[0] < self._seconds:
            return False
        self._taken.append(now)
        return True
