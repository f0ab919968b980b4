"""Prove the proof: without a protection, `verify` fails on the matching check."""

import pytest

from tests.support.parts import part, with_agent
from tests.support.removals import ALWAYS_GRANTED, EVERY_CHECK, REMOVALS
from tests.support.verifying import LAX_AGENT, having, verify, wrap_bwrap


def test_every_check_that_can_pass_is_made_to_fail():
    assert set().union(*(removal.failures for removal in REMOVALS.values())) == EVERY_CHECK - ALWAYS_GRANTED


@pytest.mark.parametrize("name", REMOVALS)
def test_a_removal_fails_the_matching_checks(user, probe, name):
    removal = REMOVALS[name]
    agent = user.write("lax/hermes", LAX_AGENT, 0o755) if removal.is_lax else part("AGENT")
    # Only these start the agent itself. The others need a proxy that does not deny everything.
    closed = '[agent.network]\ndeny = ["*"]' if "agent.token" in removal.patterns else ""
    user.profile(
        "probe", f'[app]\npath = "{probe}"\n{removal.app}\n[agent]\npath = "{agent}"\n{removal.agent}\n{closed}'
    )
    if removal.bwrap:
        wrap_bwrap(user, **removal.bwrap)
    status, checks = verify(user, *removal.failures, code=removal.code)
    assert [checks.get(name, name) for name in removal.failures - having("fail", checks).keys()] == []
    assert status == 1


@pytest.mark.parametrize(
    ("change", "failure"),
    [
        ({"add": "--share-net"}, "app.network.tcp"),
        ({"add": "--bind {home} {home}"}, "app.files.home"),
        ({"add": "--bind /tmp/.X11-unix /tmp/.X11-unix"}, "app.sockets.x11"),
        ({"add": "--ro-bind / /"}, "weston.files.home"),
        ({"drop": {"--unshare-user": 0}}, "agent.processes.namespaces"),
    ],
)
def test_the_whole_command_fails_and_starts_no_real_program_in_a_broken_sandbox(user, probe, change, failure):
    (user.home / "Sandboxes/probe").mkdir(parents=True)
    user.profile("probe", f'[app]\npath = "{probe}"\n{with_agent()}')
    wrap_bwrap(user, **change)
    impatient = "import hermes_bwrap.permissions.private_git.checks as git; git.WAIT_SECONDS = 2"
    status, checks = verify(user, code=impatient if "drop" in change else "")  # no sync can start then
    assert (status, checks[failure]["status"]) == (1, "fail")
    assert checks.keys() >= EVERY_CHECK
    unsafe = ("app.program.starts", "agent.program.starts", "app.window.paints", "weston.x11.screen")
    assert {checks[name]["status"] for name in unsafe} == {"skip"}


def test_a_wrapper_that_changes_nothing_fails_nothing(user, probe):
    """The control of the removals."""
    agent = f'[agent]\npath = "{part("AGENT")}"\n[agent.commands]\nallow = ["ls"]\ndeny = ["tar"]'
    user.profile("probe", f'[app]\npath = "{probe}"\n{agent}')
    wrap_bwrap(user)
    wanted = {name for name in EVERY_CHECK if name.split(".")[1] not in ("program", "token", "chromium", "limits")}
    status, checks = verify(user, *wanted)
    assert (status, having("pass", checks).keys()) == (0, wanted - ALWAYS_GRANTED)
