"""Requests: a command with which the agent has the user asked for a folder, a host or a port."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from hermes_bwrap.permissions import desktop_service
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, Permission
from hermes_bwrap.permissions.reporting import Reports, Statement, Verdict, judged
from hermes_bwrap.profile import values
from hermes_bwrap.profile.keys import ON_OFF, Key
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.sandbox import base
from hermes_bwrap.sandbox.guest.ask import CANNOT_BE_ASKED, COMMAND, NOT_ALLOWED
from hermes_bwrap.sandbox.plan import PlanFragment

if TYPE_CHECKING:
    from hermes_bwrap.permissions.report_inputs import PlannedSandbox, Sources, Trial

KEY = Key("permissions.requests", values.switch, True, ON_OFF)
PROGRAM = f"{base.STAND_INS}/{COMMAND}"
_NAME = "requests"
_REASON = "requests, each granted only after a question"
_TURNED_OFF = Verdict("skip", "Requests are turned off.")


def is_on(profile: Profile) -> bool:
    return bool(profile.agent and profile.agent.mode == "sandbox" and profile.file and KEY.value(profile))


def fragment(grantee: Grantee) -> PlanFragment:
    if grantee.role != "agent" or not is_on(grantee.profile):
        return PlanFragment()
    program = desktop_service.program(PROGRAM, _REASON, "ask", desktop_service.inside(_NAME))
    return desktop_service.fragment(grantee, _NAME, _REASON) + PlanFragment((program,))


def prepare(grantee: Grantee, services: LaunchServices) -> None:
    def server() -> desktop_service.Serve:
        from hermes_bwrap.permissions.request_server import RequestServer

        return RequestServer(grantee.profile, services).serve

    if grantee.role == "agent" and is_on(grantee.profile):
        desktop_service.prepare(grantee, services, _NAME, server)


def _explain(sandbox: "PlannedSandbox", sources: "Sources") -> Iterator[Statement]:
    if sandbox.grantee.role == "agent" and is_on(sandbox.grantee.profile):
        yield Statement("ask you for a folder, a host or a port", sources.of(KEY.name))


async def _check_unanswered(trial: "Trial") -> Verdict:
    """Check that an unanswered request grants nothing. verify shows no question, which counts as no answer."""
    if not is_on(trial.grantee.profile):
        return _TURNED_OFF
    status = await trial.inside.ask("process.exit_status", [PROGRAM, "--allow", f"{trial.decoys.mark}.invalid", "why"])
    if status == CANNOT_BE_ASKED:
        return Verdict("skip", "The request was not taken, so nothing is proved.")
    return judged(status == NOT_ALLOWED, "A request grants nothing unless you agree.", "A request needed no answer.")


async def _cannot_ask(trial: "Trial", what: str, option: str, path: str) -> Verdict:
    status = await trial.inside.ask("process.exit_status", [PROGRAM, option, path, "why"])
    what = f"have you asked for {what}."
    return judged(status == CANNOT_BE_ASKED, f"It cannot {what}", f"It can {what}")


async def _check_refused(trial: "Trial") -> Verdict:
    if not is_on(trial.grantee.profile):
        return _TURNED_OFF
    return await _cannot_ask(trial, "what `grant` refuses", "--project", "/proc")


async def _check_withheld(trial: "Trial") -> Verdict:
    if not is_on(trial.grantee.profile):
        return _TURNED_OFF
    (decoy := trial.decoys.tmp / ".git").mkdir(exist_ok=True)
    return await _cannot_ask(trial, "what only you may name, such as a git folder", "--ro", str(decoy))


def _reports() -> Reports:
    checks = {
        "requests.unanswered": _check_unanswered,
        "requests.refused": _check_refused,
        "requests.withheld": _check_withheld,
    }
    return Reports(explain=_explain, asks=is_on, agent_checks=checks)


PERMISSION = Permission(fragment, prepare, keys=(KEY,), reports=_reports)
