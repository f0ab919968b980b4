"""An interactive shell in the agent's or the app's sandbox: the running one, or else one started for it."""

import os
import signal
import sys
from collections.abc import Callable

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import control_client, folders, plans, resolve
from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.launch.exec_command import run_with_streams
from hermes_bwrap.launch.pty_relay import own_terminal
from hermes_bwrap.permissions.availability import available, with_exchange_made
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.permissions.registry import check
from hermes_bwrap.profile.model import Profile, Role
from hermes_bwrap.sandbox.bwrap import Streams
from hermes_bwrap.sandbox.plan import Plan


def open_shell(profile: Profile, role: Role, say: Callable[[str], None]) -> int:
    """Run a shell in that role's sandbox, and return its exit status."""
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
    code = resolve.find_agent(profile, say) if role == "agent" else resolve.find_app(profile, say)
    for grant in left_out:
        say(grant.notice)
    profile = with_exchange_made(profile, say)

    def plan(context: LaunchContext, grantee: Grantee) -> Plan:
        context.lock_homes(context.paths.agent_home if role == "agent" else context.paths.app_home)
        return plans.for_shell(grantee, code, context.paths)

    with own_terminal() as terminal:
        streams = Streams(terminal, terminal, terminal, is_own_terminal=True)
        return run_with_streams(profile, role, plan, streams, say)


def _join(profile: Profile, role: Role, terminal: int) -> int | None:
    """Run a shell in the running sandbox and return its exit status, or None if the sandbox is not running."""
    ours, theirs = os.pipe()
    with open(ours, "rb", buffering=0) as report:
        try:
            joined = control_client.tell(profile.name, "shell", [terminal, theirs], role=role)
        finally:
            os.close(theirs)
        if not joined:
            return None
        if untrusted_status := report.read(1):
            return untrusted_status[0]
    raise LaunchError("The launch ended, and the shell with it.", "Start the shell again.")
