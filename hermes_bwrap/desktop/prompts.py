"""Ask the user a question, within a limit on how many are asked, and keep those that were missed."""

import contextlib
import itertools
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NamedTuple

from hermes_bwrap import event_loop
from hermes_bwrap.errors import LaunchError

if TYPE_CHECKING:
    import asyncio

ANSWER_SECONDS = 30
MOST_OPEN = 3
MOST_PER_MINUTE = 10
MOST_MISSED = 20

LateAnswer = Callable[[str], Awaitable[object]]
KeepOnTop = Callable[[int], AbstractContextManager[object]]  # takes the id of an X window


class Question(NamedTuple):
    """What the user is shown. All of it is plain text."""

    summary: str
    body: str
    choices: Mapping[str, str]  # the buttons' labels, by key. The last one refuses
    untrusted_reason: str = ""  # the agent's own words


class Prompts:
    """One launch's questions. `changed` is called when one comes, is missed or goes."""

    def __init__(self, app_name: str = "the app", changed: Callable[[], None] = lambda: None) -> None:
        self.app_name = app_name
        self._changed = changed
        self._keep_on_top: KeepOnTop = contextlib.nullcontext
        self._numbers = itertools.count(1)
        self._asked: deque[float] = deque(maxlen=MOST_PER_MINUTE)
        self._open: dict[int, tuple[Question, asyncio.Future[str | None]]] = {}
        self._missed: dict[int, tuple[Question, LateAnswer]] = {}
        self._late_work: set[asyncio.Task[None]] = set()

    def show_with(self, keep_on_top: KeepOnTop) -> None:
        """Have each question's window kept above the app's by this."""
        self._keep_on_top = keep_on_top

    def is_busy(self) -> bool:
        """Return whether a question would be dropped for being one too many."""
        too_often = len(self._asked) == MOST_PER_MINUTE and time.monotonic() - self._asked[0] < 60
        return too_often or len(self._open) >= MOST_OPEN

    async def ask(
        self,
        summary: str,
        body: str,
        choices: Mapping[str, str],
        *,
        untrusted_reason: str = "",
        late: LateAnswer | None = None,
        seconds: int | None = None,
    ) -> str | None:
        """Ask a question, and return the key of the chosen label.

        No answer, a dismissal, a desktop that cannot ask, and too many questions all return None. But for the last, the
        question then waits in the panel if there is a `late`, which gets the answer.
        """
        if self.is_busy():
            return None
        from hermes_bwrap.desktop import prompt_delivery

        number, question = next(self._numbers), Question(summary, body, choices, untrusted_reason)
        self._asked.append(time.monotonic())
        self._missed = {key: entry for key, entry in self._missed.items() if entry[0][:2] != question[:2]}
        answered, earlier = event_loop.running().create_future(), [future for _, future in self._open.values()]
        self._open[number] = question, answered
        self._changed()
        try:
            choice = await prompt_delivery.ask(
                question, seconds or ANSWER_SECONDS, answered, earlier, self._keep_on_top
            )
            if choice is None and late:
                self._missed = dict([*self._missed.items(), (number, (question, late))][-MOST_MISSED:])
            return choice
        finally:
            del self._open[number]
            answered.cancel()  # if it has no result, so that the next one is shown
            self._changed()

    def withdraw(self, late: LateAnswer) -> None:
        """Forget the missed questions whose answer would go to this function."""
        self._missed = {number: entry for number, entry in self._missed.items() if entry[1] != late}
        self._changed()

    def waiting(self) -> list[dict[str, object]]:
        """Return the questions that can be answered, the oldest first."""
        return [
            {"number": number, "missed": number in self._missed, **question._asdict()}
            for number, (question, _) in sorted({**self._open, **self._missed}.items())
        ]

    def answer(self, number: int, choice: str) -> bool:
        """Take the user's answer from the panel."""
        entry = self._open.get(number) or self._missed.get(number)
        if entry is None or choice not in entry[0].choices:
            raise LaunchError("That question is no longer waiting, or has no such answer.", "Look at the list again.")
        if number in self._open:
            event_loop.finish(self._open[number][1], choice)
        else:
            self._late_work.add(task := event_loop.running().create_task(_done(self._missed.pop(number)[1](choice))))
            task.add_done_callback(self._late_work.remove)
            self._changed()
        return True


async def _done(work: Awaitable[object]) -> None:
    await work
