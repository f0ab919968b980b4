"""Checks, their verdicts, and the record of one run."""

import fnmatch
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Self, TypeVar

from hermes_bwrap.display.host.connection import ConnectionClosedError, XError
from hermes_bwrap.permissions.reporting import Status, Verdict
from hermes_bwrap.proof.verify.probe import ProbeError
from hermes_bwrap.text import printable

MAX_DETAIL_CHARACTERS = 1000
# A probe's answer can have any shape, and what is being looked at can vanish. Either is a failure of that check.
UNUSABLE = (ProbeError, OSError, TypeError, ValueError, LookupError, AttributeError, XError, ConnectionClosedError)

Setup = TypeVar("Setup")


class Check(NamedTuple):
    """One row of verify's report."""

    name: str
    status: Status
    detail: str


def silence(message: str) -> None:
    """Discard a message. What a launch would tell the user is no part of the report."""


@dataclass(frozen=True)
class CheckGroup(Generic[Setup]):
    """Checks that share one setup, by name."""

    checks: dict[str, Callable[[Setup], Awaitable[Verdict]]]

    @classmethod
    def joined(cls, tables: Iterable[Mapping[str, Callable[[Setup], Awaitable[Verdict]]]]) -> Self:
        return cls({name: check for table in tables for name, check in table.items()})

    def check(self, name: str) -> Callable[[Callable[[Setup], Awaitable[Verdict]]], None]:
        """Return a decorator that adds a check under this name."""
        return lambda function: self.checks.update({name: function})


class Results:
    """The verdicts of one run, filtered by --only."""

    def __init__(self, only: Sequence[str]) -> None:
        self._only = only
        self._checks: dict[str, Check] = {}

    def wants(self, part: str, names: Iterable[str]) -> bool:
        """Return whether --only selects any of these checks."""
        patterns = [f"{pattern}*" for pattern in self._only or [""]]
        return any(fnmatch.fnmatchcase(f"{part}.{name}", pattern) for name in names for pattern in patterns)

    def add(self, part: str, name: str, verdict: Verdict) -> None:
        """Record a verdict. A failure is kept even if it was not asked for, and nothing replaces it."""
        if (earlier := self._checks.get(f"{part}.{name}")) and earlier.status == "fail":
            return
        if verdict.status == "fail" or self.wants(part, [name]):
            text = printable(" ".join(verdict.detail.split())).encode(errors="replace").decode()
            self._checks[f"{part}.{name}"] = Check(f"{part}.{name}", verdict.status, text[:MAX_DETAIL_CHARACTERS])

    def skip(self, part: str, names: Iterable[str], reason: str) -> None:
        """Record as skipped those of the checks that have no verdict yet."""
        for name in names:
            if f"{part}.{name}" not in self._checks:
                self.add(part, name, Verdict("skip", reason))

    async def run(self, part: str, group: CheckGroup[Setup], setup: Setup, *, all_of_them: bool = False) -> None:
        for name, check in group.checks.items():
            if all_of_them or self.wants(part, [name]):
                try:
                    self.add(part, name, await check(setup))
                except UNUSABLE as error:
                    self.add(part, name, Verdict("fail", f"It could not be tried: {error}."))

    def has_failed(self, part: str) -> bool:
        return any(check.status == "fail" and name.startswith(f"{part}.") for name, check in self._checks.items())

    def checks(self) -> list[Check]:
        return sorted(self._checks.values())
