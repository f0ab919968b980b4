"""What `explain`, `doctor` and `verify` say of checkpoints."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.checkpoints import checks, settings
from hermes_bwrap.permissions.files.survey import exchange_folder
from hermes_bwrap.permissions.reporting import Advisory, Reports, Statement
from hermes_bwrap.projects.checkpoints import helper

if TYPE_CHECKING:
    from hermes_bwrap.permissions.permission import Grantee
    from hermes_bwrap.permissions.report_inputs import Examination, PlannedSandbox, Sources

_WITHOUT = "change its projects and the exchange folder with no checkpoint to undo it from"


def _explain(sandbox: "PlannedSandbox", sources: "Sources") -> Iterator[Statement]:
    if not settings.SWITCH.value(sandbox.grantee.profile):
        yield Statement(_WITHOUT, sources.of(settings.SWITCH.name))


def _granted(grantee: "Grantee") -> Iterator[tuple[str, str]]:
    if not settings.SWITCH.value(grantee.profile):
        yield "no-checkpoints", f"It may {_WITHOUT}."


def _doctor(examination: "Examination") -> None:
    profile = examination.profile

    def find_git() -> str:
        try:
            return helper.require_git()
        except LaunchError as error:
            loss = "projects stay read-only" if profile.projects.paths else "the exchange folder has no checkpoints"
            raise Advisory(f"The program git was not found, so {loss}.", error.fix) from None

    if settings.SWITCH.value(profile) and (profile.projects.paths or exchange_folder(profile)):
        examination.attempt("checkpoints", find_git)


def reports() -> Reports:
    return Reports(
        explain=_explain, granted=_granted, doctor=_doctor, checks=checks.OF_BOTH, app_checks=checks.OF_THE_APP
    )
