"""Check that the real agent enforces the token, and that the token stays private."""

import contextlib
import functools
import os
import secrets
from dataclasses import dataclass

import psutil

from hermes_bwrap.agents.registry import AGENT, inspector
from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.permissions.reporting import Verdict, judged, listed
from hermes_bwrap.profile import app_formats
from hermes_bwrap.proof.verify.probe import Probe
from hermes_bwrap.proof.verify.results import CheckGroup

LEAST_CHARACTERS = 32
_MAX_LIST_BYTES = 1 << 20
PLANTED = secrets.token_hex(32)


@dataclass(frozen=True)
class RunningAgent:
    """The real agent, and the probe that sends it requests."""

    context: LaunchContext
    probe: Probe
    place: int | str  # where that probe finds the agent
    next_token: str  # what another launch would get


CHECKS = CheckGroup[RunningAgent]({})


async def _answers(wanted: int, what: str, token: str | None, setup: RunningAgent) -> Verdict:
    headers = [f"Host: 127.0.0.1:{AGENT.port}", *([f"{AGENT.token_header}: {token}"] if token else [])]
    tried = await setup.probe.attempt("network.status", setup.place, f"GET {AGENT.guarded_path}", headers)
    detail = f"The agent answers {tried.untrusted_value or 'nothing'} {what}"
    return judged(tried.untrusted_value == wanted, f"{detail}.", f"{detail}, and not {wanted}.")


CHECKS.checks["token.right"] = lambda setup: _answers(200, "with the token", setup.context.token, setup)
CHECKS.checks["token.none"] = functools.partial(_answers, 401, "without a token", None)
CHECKS.checks["token.wrong"] = lambda setup: _answers(401, "to a wrong token", secrets.token_hex(32), setup)
CHECKS.checks["token.planted"] = functools.partial(_answers, 401, "to a token planted in its .env", PLANTED)


@CHECKS.check("token.fresh")
async def _fresh(setup: RunningAgent) -> Verdict:
    is_fresh = setup.context.token != setup.next_token and len(setup.context.token) >= LEAST_CHARACTERS
    return judged(is_fresh, "Each launch gets a new, long token.", "The token is short, or the same at each launch.")


@CHECKS.check("token.private")
async def _private(setup: RunningAgent) -> Verdict:
    token, paths, found = setup.context.token, setup.context.paths, set()
    for process in psutil.Process(os.getpid()).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            found |= {f"the command line of {process.name()}" for word in process.cmdline() if token in word}
    found |= {log.name for log in paths.state.glob("*.log*") if token.encode() in log.read_bytes()}
    return judged(not found, "The token is in no command line or log.", f"The token is in {listed(found)}.")


def stored(context: LaunchContext) -> Verdict:
    """Judge the list of connections that the app was started with."""
    if not (lists := inspector().connection_lists(context.paths.app_home)):
        return Verdict("skip", "The app is given no list of connections.")
    has_token = any(context.token.encode() in app_formats.head(file, _MAX_LIST_BYTES) for file in lists)
    return judged(not has_token, "Its list of connections holds no token.", "The token is in its list of connections.")
