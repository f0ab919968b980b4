"""Ask the user a question, within a limit on how many are asked."""

import time
from collections import deque
from collections.abc import Mapping

from hermes_bwrap.desktop import bus

ANSWER_SECONDS = 30
MOST_OPEN = 3
MOST_PER_MINUTE = 10


class Prompts:
    """Asks questions as desktop notifications, and limits how many are open and how many come each minute."""

    def __init__(self) -> None:
        self._open = 0
        self._asked: deque[float] = deque(maxlen=MOST_PER_MINUTE)

    def is_busy(self) -> bool:
        """Return whether a question would be dropped for being one too many."""
        too_often = len(self._asked) == MOST_PER_MINUTE and time.monotonic() - self._asked[0] < 60
        return too_often or self._open >= MOST_OPEN

    async def ask(self, summary: str, body: str, choices: Mapping[str, str]) -> str | None:
        """Ask a question, and return the key of the chosen label.

        No answer, a dismissal, a desktop that cannot ask, and too many questions all return None.
        """
        if self.is_busy() or not (address := bus.address()):
            return None
        from hermes_bwrap.desktop import prompt_notification

        self._asked.append(time.monotonic())
        self._open += 1
        try:
            return await prompt_notification.ask(address, summary, body, choices, ANSWER_SECONDS)
        except Exception:  # whatever the bus or the server does, only this question fails
            return None
        finally:
            self._open -= 1
