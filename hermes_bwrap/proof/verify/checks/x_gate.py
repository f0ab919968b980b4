"""Check what a Weston that the app has taken over could do on the desktop."""

import functools
import socket
from dataclasses import dataclass

from hermes_bwrap.display import xvfb
from hermes_bwrap.display.x11_gate.gate import XGate
from hermes_bwrap.permissions.reporting import Outcome, Verdict, refused
from hermes_bwrap.proof.verify.private_screen import PrivateScreen
from hermes_bwrap.proof.verify.results import CheckGroup
from hermes_bwrap.proof.verify.trial import SandboxTrial


@dataclass(frozen=True)
class WestonTrial:
    """A probe in Weston's sandbox, and the private screen that it tries to reach."""

    trial: SandboxTrial
    screen: PrivateScreen
    listener: socket.socket  # of the socket that the probe has in Weston's place


CHECKS = CheckGroup[WestonTrial]({})


async def _through_a_gate(setup: WestonTrial, request_name: str) -> Outcome:
    """Make one attempt through a new gate with the real one's terms, since a gate serves only one connection."""
    terms = setup.screen.gate_terms
    gate: XGate = XGate(setup.listener, setup.screen.address.connect(), terms, lambda _offence: gate.release())
    try:
        return await setup.trial.inside.attempt("x11.ask", xvfb.SOCKET, request_name)
    finally:
        gate.release()


async def _barred(request_name: str, what: str, setup: WestonTrial) -> Verdict:
    control = await setup.trial.outside.attempt("x11.ask", setup.screen.ungated_x11, request_name)
    return refused(what, await _through_a_gate(setup, request_name), control)


for _name, _attempt in {
    "x11.screen": ("screen", "read the screen"),
    "x11.windows": ("windows", "list other windows"),
    "x11.keys": ("keys", "see which keys are down"),
    "x11.input": ("XTEST", "fake keys and clicks"),
    "x11.clipboard": ("selection", "ask about the clipboard"),
}.items():
    CHECKS.checks[_name] = functools.partial(_barred, *_attempt)
