"""What a permission tells `explain`, `doctor`, `verify` and `grant`. `report_inputs` has what they give it."""

import errno
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile.keys import Key
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.records import Record
from hermes_bwrap.sandbox.programs import require

if TYPE_CHECKING:
    from hermes_bwrap.permissions.permission import Grantee
    from hermes_bwrap.permissions.report_inputs import Check, Examination, PlannedSandbox, Sources, Trial, WindowTrial
    from hermes_bwrap.profile.editor import Edit

ALWAYS = "always"  # the source of a statement that no key changes
MOST_LISTED = 8
_NONE: Mapping[str, Any] = {}
Status = Literal["pass", "fail", "granted", "skip"]


class Reports(Record):
    """One permission's hooks for `explain`, `grant`, `doctor` and `verify`. Every field is optional."""

    explain: "Callable[[PlannedSandbox, Sources], Iterable[Statement]]" = lambda sandbox, sources: ()
    # Sentences for after a grant or a revoke that does less than the user might expect.
    caveats: "Callable[[Grantee, Sequence[Edit]], Iterable[str]]" = lambda grantee, edits: ()

    doctor: "Callable[[Examination], None]" = lambda examination: None
    notifies: Callable[[Profile], bool] = lambda profile: False  # `doctor` then looks for a notification server
    asks: Callable[[Profile], bool] = lambda profile: False  # and for its buttons

    # The name and the sentence of each row that `verify` shows as granted.
    granted: "Callable[[Grantee], Iterable[tuple[str, str]]]" = lambda grantee: ()
    checks: "Mapping[str, Check[Trial]]" = _NONE  # of `verify`, by name, in the app's sandbox and the agent's
    app_checks: "Mapping[str, Check[Trial]]" = _NONE  # in the app's alone
    agent_checks: "Mapping[str, Check[Trial]]" = _NONE  # in the agent's alone
    network_checks: "Mapping[str, Check[Trial]]" = _NONE  # in both, once the proxy's port is open
    window_checks: "Mapping[str, Check[WindowTrial]]" = _NONE  # in the app's, with a window


def switch_reports(key: Key, words: str, granted_words: str = "", **more: Any) -> Reports:
    """Return the reports of a permission that is one switch. The words go on from "It can" and "It may"."""

    def is_on(grantee: "Grantee") -> bool:
        return (grantee.role == "app" or "{role}" in key.name) and key.value(grantee.profile, grantee.role)

    def explain(sandbox: "PlannedSandbox", sources: "Sources") -> "list[Statement]":
        return [Statement(words, sources.of(key.dotted(sandbox.grantee.role)))] if is_on(sandbox.grantee) else []

    def granted(grantee: "Grantee") -> list[tuple[str, str]]:
        return [(key.short_name, f"It may {granted_words or words}.")] if is_on(grantee) else []

    return Reports(explain=explain, granted=granted, **more)


class Statement(NamedTuple):
    """One line of `explain`."""

    words: str
    source: str = ""
    names: tuple[str, ...] = ()  # listed below it


class Advisory(LaunchError):
    """A finding of `doctor` in spite of which the target runs."""


def left_out(cause: str, fix: str) -> Advisory:
    """Return the Advisory for a grant that a launch would start without."""
    return Advisory(f"{cause} A launch starts without that grant.", fix)


def optional_program(name: str, loss: str) -> str:
    """Return the path of a program for `doctor`, or raise an Advisory if it is missing."""
    try:
        return str(require(name))
    except LaunchError as error:
        raise Advisory(f"The program {name} was not found; only {loss}.", error.fix) from None


class Outcome(NamedTuple):
    """The result of a probe's attempt: an errno, or 0 and a value."""

    error: int
    untrusted_value: Any

    @property
    def reason(self) -> str:
        return errno.errorcode.get(self.error, "an unknown error")


class Verdict(NamedTuple):
    """The result of one check of `verify`, with the sentence to show."""

    status: Status
    detail: str


def judged(holds: object, promise: str, breach: str) -> Verdict:
    """Return a pass that says `promise` if `holds` is true, and otherwise a failure that says `breach`."""
    return Verdict("pass", promise) if holds else Verdict("fail", breach)


def listed(items: Iterable[object]) -> str:
    words = sorted(map(str, items))
    return ", ".join(words[:MOST_LISTED]) + (f" and {len(words) - MOST_LISTED} more" if words[MOST_LISTED:] else "")


def refused(what: str, tried: Outcome, control: Outcome) -> Verdict:
    """Judge an attempt that must be refused. It proves nothing unless the control succeeded."""
    if not tried.error:
        return Verdict("fail", f"It can {what}{f': {tried.untrusted_value}' if tried.untrusted_value else ''}.")
    if control.error:
        return Verdict("skip", f"The control could not {what} either ({control.reason}), so nothing is proved.")
    if tried.error == errno.ETIMEDOUT:
        return Verdict("fail", f"An attempt to {what} was neither refused nor answered.")
    return Verdict("pass", f"It cannot {what} ({tried.reason}).")
