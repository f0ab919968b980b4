"""The findings of one run. Whatever a check raises, the next one is still made."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.reporting import Advisory
from hermes_bwrap.text import escaped

MOST_LOG_LINES = 4


@dataclass(frozen=True)
class Finding:
    """One row of `doctor`."""

    name: str
    status: Literal["pass", "note", "fail", "skip"]
    detail: str
    fix: str = ""
    log: str = ""


@dataclass
class Report:
    """Runs checks, and collects and formats their findings."""

    findings: list[Finding] = field(default_factory=list)

    @property
    def can_run(self) -> bool:
        return all(finding.status != "fail" for finding in self.findings)

    def attempt(self, name: str, check: Callable[[], str], needs: Sequence[str] = ()) -> None:
        """Run `check`, which says what it found or raises. Skip it if one of `needs` failed, as it would mislead."""
        if obstacle := self.obstacle(*needs):
            self.skip(name, obstacle)
            return
        with self.catching(name):
            self._add_once(Finding(name, "pass", check()))

    @contextlib.contextmanager
    def catching(self, name: str) -> Iterator[None]:
        try:
            yield
        except LaunchError as error:
            self.add(name, error)
        except Exception as error:
            cause = f"The check itself failed with {type(error).__name__}: {error}."
            self.add(name, LaunchError(cause, "Put that right, or report it as a fault of hermes-bwrap."))

    def add(self, name: str, error: LaunchError) -> None:
        log = "\n".join(error.log.splitlines()[-MOST_LOG_LINES:])
        self._add_once(Finding(name, "note" if isinstance(error, Advisory) else "fail", error.cause, error.fix, log))

    def _add_once(self, finding: Finding) -> None:
        if finding not in self.findings:
            self.findings.append(finding)

    def skip(self, name: str, obstacle: str) -> None:
        self.findings.append(Finding(name, "skip", f"not checked, as it needs: {obstacle}"))

    def obstacle(self, *names: str) -> str | None:
        """Return the first of these checks that failed or was skipped, if any."""
        broken = (each.name for each in self.findings if each.status in ("fail", "skip"))
        return next((name for name in broken if name in names), None)

    def lines(self) -> Iterator[str]:
        width = max(len(finding.name) for finding in self.findings)
        for finding in self.findings:
            status = finding.status.upper() if finding.status == "fail" else finding.status
            yield escaped(f"{status}  {finding.name:{width}}  {finding.detail}")
            further = [*(f"| {line}" for line in finding.log.splitlines()), finding.fix]
            yield from (escaped(" " * (width + 8) + line) for line in further if line)
