"""Check that sound and notifications are refused to an app with no grant, and work with one.

A decoy takes the place of the host's end, so nothing is ever played, recorded or shown.
"""

import asyncio
import contextlib
import functools
import socket

from hermes_bwrap.permissions import desktop_service, microphone, service_switch
from hermes_bwrap.permissions.reporting import Verdict, judged, refused
from hermes_bwrap.proof.verify.results import CheckGroup
from hermes_bwrap.proof.verify.trial import SandboxTrial

_ACTIONS = {"microphone": "get a recorded sample", "speakers": "play a sample", "notifications": "show a notification"}
_SAMPLES = "????"
_NO_SOCKET = Verdict("skip", "The host lacks what it needs, so the app has no socket for it.")
_HEARING_SECONDS = 2


class _Decoy:
    """Sends samples to each connection, and notes when it is sent some."""

    def __init__(self) -> None:
        self.has_heard = asyncio.Event()

    async def __call__(self, connection: socket.socket) -> None:
        with contextlib.suppress(BrokenPipeError):  # a short sound is over by now
            connection.send(_SAMPLES.encode() * 2048)
        if _SAMPLES.encode() in await asyncio.get_running_loop().sock_recv(connection, 4096):
            self.has_heard.set()


def _switch(name: str, trial: SandboxTrial) -> service_switch.Switch | None:
    if (switch := trial.context.services.shared(service_switch.switches).get(name)) and not switch.decoy:
        switch.decoy = _Decoy()
    return switch


async def _is_refused(name: str, trial: SandboxTrial) -> Verdict:
    if not (switch := _switch(name, trial)):
        return _NO_SOCKET
    setting, path = switch.setting, desktop_service.inside(name)
    tried = await trial.inside.attempt("network.echo", path)
    if setting and not tried.error:
        return Verdict("granted", f"It can {_ACTIONS[name]}.")
    switch.set(True)
    control = await trial.inside.attempt("network.echo", path)
    switch.set(setting)
    return refused(_ACTIONS[name], tried, control)


async def _works(name: str, trial: SandboxTrial) -> Verdict:
    if not (switch := _switch(name, trial)):
        return _NO_SOCKET
    assert isinstance(switch.decoy, _Decoy)
    setting, has_worked = switch.setting, False
    switch.set(True)
    if name == "microphone":
        has_worked = await trial.inside.ask("desktop.record", microphone.PIPE, microphone.ECHO, _SAMPLES)
    else:
        action = ("desktop.play", f"{desktop_service.HELPERS}/{name}") if name == "speakers" else ("desktop.notify",)
        await trial.inside.ask(*action, _SAMPLES)
        with contextlib.suppress(TimeoutError):
            has_worked = await asyncio.wait_for(switch.decoy.has_heard.wait(), _HEARING_SECONDS)
    switch.set(setting)
    return judged(
        has_worked, f"Once allowed, it can {_ACTIONS[name]}.", f"Even if allowed, it cannot {_ACTIONS[name]}."
    )


CHECKS = CheckGroup[SandboxTrial](
    {f"desktop.{name}": functools.partial(_is_refused, name) for name in _ACTIONS}
    | {f"allowed.{name}": functools.partial(_works, name) for name in _ACTIONS}
)


@CHECKS.check("desktop.hidden-microphone")
async def _while_hidden(trial: SandboxTrial) -> Verdict:
    if not (switch := _switch("microphone", trial)):
        return _NO_SOCKET
    setting, path = switch.setting, desktop_service.inside("microphone")
    switch.set(True)
    control = await trial.inside.attempt("network.echo", path)
    microphone.suspend(trial.context.services, True)
    tried = await trial.inside.attempt("network.echo", path)
    microphone.suspend(trial.context.services, False)
    switch.set(setting)
    return refused("record while it is hidden, even if allowed", tried, control)
