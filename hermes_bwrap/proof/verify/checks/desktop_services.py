"""Check that the launcher refuses sound and notifications to an app that has their sockets and no grant.

A decoy takes the place of the host's end, so nothing is ever played, recorded or shown.
"""

import functools
import socket

from hermes_bwrap.desktop import socket_server
from hermes_bwrap.permissions import desktop_service, service_switch
from hermes_bwrap.permissions.reporting import Verdict, refused
from hermes_bwrap.proof.verify.results import CheckGroup
from hermes_bwrap.proof.verify.trial import SandboxTrial

_ACTIONS = {"microphone": "get a recorded sample", "speakers": "play a sample", "notifications": "show a notification"}


async def _echo(connection: socket.socket) -> None:
    connection.send(await socket_server.request(connection, 1))


async def _check(name: str, trial: SandboxTrial) -> Verdict:
    if not (switch := trial.context.services.shared(service_switch.switches).get(name)):
        return Verdict("skip", "The host lacks what it needs, so the app has no socket for it.")
    switch.decoy = _echo
    setting, path = switch.setting, desktop_service.inside(name)
    tried = await trial.inside.attempt("network.echo", path)
    if setting and not tried.error:
        return Verdict("granted", f"It can {_ACTIONS[name]}.")
    switch.set(True)
    control = await trial.inside.attempt("network.echo", path)
    switch.set(setting)
    return refused(_ACTIONS[name], tried, control)


CHECKS = CheckGroup[SandboxTrial]({f"desktop.{name}": functools.partial(_check, name) for name in _ACTIONS})
