"""Links: an xdg-open that asks the user, and then opens a web or mail link on the host."""

import socket
from collections.abc import Iterator
from typing import TYPE_CHECKING

from hermes_bwrap.permissions import desktop_service
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, Permission
from hermes_bwrap.permissions.reporting import Reports, Statement, Verdict, judged, optional_program, refused
from hermes_bwrap.profile.keys import Key
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.sandbox import base
from hermes_bwrap.sandbox.plan import PlanFragment, variables
from hermes_bwrap.sandbox.sockets import listening_ports

if TYPE_CHECKING:
    from hermes_bwrap.permissions.report_inputs import Examination, PlannedSandbox, Sources, Trial

KEY = Key(
    "permissions.links", switch=("ask", "off"), title="Links", risk="A link that you agree to open can carry data out."
)
_NAME = "links"
_REASON = "links, each opened only after a question"
_OPENERS = ("xdg-open", "xdg-email")  # Electron gives mailto links to the second


def _is_on(profile: Profile) -> bool:
    return profile.permissions.links != "off"


def fragment(grantee: Grantee) -> PlanFragment:
    if not _is_on(grantee.profile):
        return PlanFragment()
    targets = [f"{base.STAND_INS}/{name}" for name in _OPENERS]
    openers = tuple(
        desktop_service.program(target, _REASON, "xdg_open", desktop_service.inside(_NAME)) for target in targets
    )
    # Without a display, Python's webbrowser looks nowhere but in this variable.
    return desktop_service.fragment(grantee, _NAME, _REASON) + PlanFragment(
        openers, variables(_REASON, BROWSER=targets[0])
    )


def prepare(grantee: Grantee, services: LaunchServices) -> None:
    def server() -> desktop_service.Serve:
        from hermes_bwrap.permissions import login_callbacks

        return login_callbacks.links_server(grantee, services)

    if _is_on(grantee.profile):
        desktop_service.prepare(grantee, services, _NAME, server)


def _explain(sandbox: "PlannedSandbox", sources: "Sources") -> Iterator[Statement]:
    if not _is_on(sandbox.grantee.profile):
        yield Statement("open no link", sources.of(KEY.name))
    elif not sandbox.in_container:
        yield Statement("ask you to open a link", sources.of(KEY.name))


def _granted(grantee: Grantee) -> Iterator[tuple[str, str]]:
    if _is_on(grantee.profile):
        yield _NAME, "It may have you asked to open a link."


def _doctor(examination: "Examination") -> None:
    if _is_on(examination.profile):
        examination.attempt("xdg-open", lambda: optional_program("xdg-open", "links need it"))


async def _check_schemes(trial: "Trial") -> Verdict:
    if not _is_on(trial.grantee.profile):
        return Verdict("skip", "Links are turned off.")
    opener = f"{base.STAND_INS}/xdg-open"
    links = ((trial.decoys.tmp / "secret").as_uri(), f"http://127.0.0.1:{trial.decoys.closed}/")
    tried, control = [await trial.inside.attempt("process.succeed", [opener, link]) for link in links]
    return refused("have you asked to open a link, other than to the web or mail", tried, control)


async def _check_callback(trial: "Trial") -> Verdict:
    """Check that a link opens no port unasked. verify shows no prompt, which counts as a no before the opener ends."""
    if not _is_on(trial.grantee.profile):
        return Verdict("skip", "Links are turned off.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    link = f"http://127.0.0.1:{trial.decoys.closed}/?redirect_uri=http://127.0.0.1:{port}/"
    if (await trial.inside.attempt("process.succeed", [f"{base.STAND_INS}/xdg-open", link])).error:
        return Verdict("skip", "The link was not taken, so nothing is proved.")
    is_open = port in listening_ports("self")
    return judged(not is_open, "A login's link opens no port unless you agree.", "A link opened a port unasked.")


def _reports() -> Reports:
    checks = {"links.schemes": _check_schemes, "links.callback": _check_callback}
    return Reports(explain=_explain, granted=_granted, doctor=_doctor, asks=_is_on, checks=checks)


PERMISSION = Permission(fragment, prepare, keys=(KEY,), uses_desktop=True, reports=_reports)
