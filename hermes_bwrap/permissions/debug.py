"""Debugging: a process may trace another of its own sandbox, as strace, gdb and the sanitisers do."""

from hermes_bwrap.permissions.permission import Grantee, Permission
from hermes_bwrap.permissions.reporting import switch_reports
from hermes_bwrap.profile import values
from hermes_bwrap.profile.keys import ON_OFF, Key
from hermes_bwrap.sandbox.plan import TRACING, PlanFragment

KEY = Key(
    "{role}.debug",
    values.switch,
    False,
    ON_OFF,
    "Let strace, gdb and sanitisers trace within this sandbox.",
    title="Debuggers",
    risk="Its programs can read each other's memory.",
)
_WORDS = "debug: trace its own processes and read their memory, and no others"


def fragment(grantee: Grantee) -> PlanFragment:
    """Allow the calls. No process outside has a number in the sandbox's PID namespace, so none can be named."""
    return PlanFragment(system_calls=(TRACING,) if KEY.value(grantee.profile, grantee.role) else ())


PERMISSION = Permission(
    fragment, keys=(KEY,), agent_use="strace, gdb and sanitisers", reports=lambda: switch_reports(KEY, _WORDS)
)
