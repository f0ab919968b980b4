"""An interactive shell in the agent's or the app's sandbox: the running one, or else one started for it."""

import os
import signal
import sys
from collections.abc import Callable

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import cast, control, folders, plans
from hermes_bwrap.launch.command import run_attached
from hermes_bwrap.launch.stage import Stage
from hermes_bwrap.launch.terminal import own_terminal
from hermes_bwrap.permissions.availability import available, with_exchange_made
from hermes_bwrap.permissions.base import Holder
from hermes_bwrap.permissions.catalogue import check
from hermes_bwrap.profile.model import Profile, Role
from hermes_bwrap.sandbox.bwrap import Streams
from hermes_bwrap.sandbox.plan import Plan


def open_shell(profile: Profile, role: Role, say: Callable[[str], None]) -> int:
    """The shell's exit status."""
    if role == "agent" and profile.agent and profile.agent.mode != "sandbox":
        raise LaunchError(
            f"The agent of {profile.name} has no sandbox to open a shell in: its mode is {profile.agent.mode}.",
            'Use --app for the app\'s, or set agent.mode to "sandbox" for a while.',
        )
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that the user's terminal is put back in order
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    if folders.is_in_use(profile.name):
        with own_terminal() as terminal:
            if (status := _join(profile, role, terminal)) is not None:
                return status
    return _start(profile, role, say)


def _start(profile: Profile, role: Role, say: Callable[[str], None]) -> int:
    profile, left_out = available(profile)
    check(profile)
    tenant = cast.find_agent(profile, say) if role == "agent" else cast.find_app(profile, say)
    for grant in left_out:
        say(grant.notice)
    profile = with_exchange_made(profile, say)

    def plan(stage: Stage, holder: Holder) -> Plan:
        stage.move_in(stage.layout.agent_home if role == "agent" else stage.layout.app_home)
        return plans.shell_plan(holder, tenant, stage.layout)

    with own_terminal() as terminal:
        streams = Streams(terminal, terminal, terminal, is_own_terminal=True)
        return run_attached(profile, role, plan, streams, say)


def _join(profile: Profile, role: Role, terminal: int) -> int | None:
    """None if the sandbox is not running."""
    ours, theirs = os.pipe()
    with open(ours, "rb", buffering=0) as report:
        try:
            joined = control.tell(profile.name, "shell", [terminal, theirs], role=role)
        finally:
            os.close(theirs)
        if not joined:
            return None
        if untrusted_status := report.read(1):
            return untrusted_status[0]
    raise LaunchError("The launch ended, and the shell with it.", "Start the shell again.")
