"""Variables that the user passes to a sandbox. They reach its program through the guest, in no command line."""

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from hermes_bwrap.agents.registry import AGENT
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.flags import ListFlag, ValueKind
from hermes_bwrap.permissions.permission import Grantee, Permission
from hermes_bwrap.permissions.reporting import Reports, Statement
from hermes_bwrap.profile import values
from hermes_bwrap.profile.keys import Key
from hermes_bwrap.sandbox.plan import Plan

if TYPE_CHECKING:
    from hermes_bwrap.permissions.report_inputs import PlannedSandbox, Sources

_OURS = r"HOME|PATH|XDG_\w+|\w*_(?i:proxy)|(WAYLAND_)?DISPLAY|DBUS_\w+"


def _entry(value: object) -> str:
    name = values.text(value).partition("=")[0]
    if not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("it must be NAME or NAME=VALUE")
    if re.fullmatch(_OURS, name) or name in (AGENT.token_variable, AGENT.app_token_variable):
        raise ValueError(f"{name} is set by the launcher")
    return str(value)


KEY = Key("{role}.env", values.list_of(_entry), default=())


def _names(grantee: Grantee) -> list[str]:
    return list(dict.fromkeys(entry.partition("=")[0] for entry in KEY.value(grantee.profile, grantee.role)))


def private_variables(grantee: Grantee) -> dict[str, str]:
    """Return the variables. The last entry for a name counts, and a bare name that the launcher lacks is left out."""
    entries = (entry.partition("=") for entry in KEY.value(grantee.profile, grantee.role))
    return {name: value if given else os.environ[name] for name, given, value in entries if given or name in os.environ}


def finish(grantee: Grantee, plan: Plan) -> Plan:
    for name in set(_names(grantee)).intersection(plan.contents.pinned):
        raise LaunchError(f"{KEY.dotted(grantee.role)} names {name}, which the launcher decides.", "Remove it.")
    return plan


def _explain(sandbox: "PlannedSandbox", sources: "Sources") -> Iterator[Statement]:
    for entry, source in sources.entries(KEY.dotted(sandbox.grantee.role)):
        yield Statement(f"read the variable {entry.partition('=')[0]}", source)


def _granted(grantee: Grantee) -> Iterator[tuple[str, str]]:
    if names := _names(grantee):
        yield "env", f"It may read the variables {', '.join(names)}."


PERMISSION = Permission(
    finish=finish,
    private_variables=private_variables,
    keys=(KEY,),
    flags=(ListFlag("--env", "env", ValueKind("NAME[=VALUE]", _entry, _entry, str), "Pass this variable."),),
    works_in_container=True,
    reports=lambda: Reports(explain=_explain, granted=_granted),
)
