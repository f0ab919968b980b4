"""Remember the user's answers about hosts until they expire. No I/O."""

import math
from dataclasses import dataclass

from hermes_bwrap.profile.hosts import HostRule

# One command makes many connections, so "once" cannot mean one of them.
ONCE_MINUTES = 5
_SILENCE_SECONDS = 60
_MOST_REMEMBERED = 1024


@dataclass(frozen=True)
class Answer:
    """The outcome of asking the user about a host."""

    reason: str  # a lower-case clause for the log
    rules: tuple[HostRule, ...] = ()  # what it allows beside the policy


NOT_ASKED = Answer("")


class Answers:
    """The remembered answers, by subject: the entry of `allow` that the question was about."""

    def __init__(self) -> None:
        self._remembered: dict[str, tuple[Answer, float]] = {}

    def standing(self, subject: str, now: float) -> Answer | None:
        """Return the answer about a subject, unless there is none or it has expired."""
        answer, end = self._remembered.get(subject, (None, now))
        return answer if now < end else None

    def allow_once(self, subject: str, rules: tuple[HostRule, ...], now: float) -> Answer:
        return self._keep(subject, Answer("the user allowed it once", rules), now + ONCE_MINUTES * 60)

    def deny(self, subject: str) -> Answer:
        return self._keep(subject, Answer("the user denied it"), math.inf)

    def silence(self, subject: str, now: float) -> Answer:
        """Record that the user did not answer, so that the question is not repeated at once."""
        return self._keep(subject, Answer("the user gave no answer"), now + _SILENCE_SECONDS)

    def _keep(self, subject: str, answer: Answer, end: float) -> Answer:
        if len(self._remembered) >= _MOST_REMEMBERED:
            del self._remembered[min(self._remembered, key=lambda kept: self._remembered[kept][1])]
        self._remembered[subject] = answer, end
        return answer
