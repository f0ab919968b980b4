"""Track when the user last pressed a key or a button in one of the app's windows."""

import math
import time

RECENT_SECONDS = 2


class RecentInput:
    """The time of the user's last input, by the monotonic clock and by the X server's."""

    def __init__(self) -> None:
        self.last = -math.inf
        self._server_time = 0
        self._unclaimed = -math.inf

    def note(self, server_time: int) -> None:
        self.last, self._server_time = time.monotonic(), server_time

    def forget(self) -> None:
        self.last = self._unclaimed = -math.inf

    def note_press(self) -> None:
        self._unclaimed = time.monotonic()

    def claim(self, seconds: float) -> bool:
        """Return whether there was a press within this time. Each counts only once."""
        pressed, self._unclaimed = self._unclaimed, -math.inf
        return time.monotonic() - pressed <= seconds

    def is_recent(self) -> bool:
        return time.monotonic() - self.last <= RECENT_SECONDS

    def recent_time(self) -> int:
        """Return the X server's time of the last input if it is recent, or else 0."""
        return self._server_time if self.is_recent() else 0
