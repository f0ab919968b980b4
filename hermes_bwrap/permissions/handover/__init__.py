"""Hand-overs: what the user chooses in a dialog, drops or pastes is given to the running launch.

`ledger` lists what has been given. `giver` does the giving, after `review`; `saves` brings saved files out, and
`dialogs` serves the sandboxes' requests for a file dialog.
"""

import socket
from collections.abc import Iterator
from typing import TYPE_CHECKING

from hermes_bwrap.permissions import desktop_service
from hermes_bwrap.permissions.handover.ledger import FOLDER, KEY, Ledger
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, Permission
from hermes_bwrap.permissions.reporting import Reports, Statement
from hermes_bwrap.profile.builtin import COMMAND
from hermes_bwrap.sandbox.plan import PlanFragment, ReadOnly, variables

if TYPE_CHECKING:
    from hermes_bwrap.permissions.handover.dialogs import Dialogs
    from hermes_bwrap.permissions.report_inputs import PlannedSandbox, Sources

SOCKET = "dialogs"
_REASON = "the files that you choose, drop or paste"


def is_on(grantee: Grantee) -> bool:
    profile = grantee.profile
    is_in_bwrap = grantee.role == "app" or (profile.agent and profile.agent.mode == "sandbox")
    return bool(is_in_bwrap and profile.name != COMMAND.name and KEY.value(profile))


def fragment(grantee: Grantee) -> PlanFragment:
    if not is_on(grantee):
        return PlanFragment()
    inside = desktop_service.inside(SOCKET)
    common = desktop_service.fragment(grantee, SOCKET, _REASON)
    common += PlanFragment((ReadOnly(FOLDER, _REASON, grantee.sockets / Ledger.NAME),))
    if grantee.role == "agent":
        return common + PlanFragment(variables=variables(_REASON, HERMES_BWRAP_DIALOGS=inside))
    return common + desktop_service.on_bus("file_chooser", inside)


def prepare(grantee: Grantee, services: LaunchServices) -> None:
    async def serve(connection: socket.socket) -> None:
        await dialog_server(services).serve(connection, is_app=grantee.role == "app")

    if is_on(grantee):
        services.shared(Ledger).start(grantee)
        desktop_service.prepare(grantee, services, SOCKET, lambda: serve)


def dialog_server(services: LaunchServices) -> "Dialogs":
    """Return the launch's server of dialogs, with its `giver`. Most launches never need either."""
    from hermes_bwrap.permissions.handover.dialogs import Dialogs

    return services.shared(Dialogs)


async def give_uri_list(services: LaunchServices, uri_list: bytes, gesture: str) -> bytes:
    """Give the files in a dropped or pasted list, and return the list that the app is to get."""
    if not services.shared(Ledger).is_on:
        services.announce(f"No file was given, since {KEY.name} is off. To change that: hermes-bwrap grant handover")
        return b""
    return await dialog_server(services).giver.give_uri_list(uri_list, gesture)


def _explain(sandbox: "PlannedSandbox", sources: "Sources") -> Iterator[Statement]:
    """Describe hand-overs, unless they and the clipboard are both on: its line then says it."""
    profile = sandbox.grantee.profile
    if sandbox.grantee.role == "app" and not KEY.value(profile):
        yield Statement(f"not have {_REASON}", sources.of(KEY.name))
    elif sandbox.grantee.role == "app" and profile.permissions.clipboard == "off":
        yield Statement("have the files that you choose or drop", sources.of(KEY.name))


PERMISSION = Permission(fragment, prepare, keys=(KEY,), reports=lambda: Reports(explain=_explain))
