"""The token contract, with the real agent."""

import contextlib
import functools
import os
import secrets
from dataclasses import dataclass
from pathlib import Path

import psutil

from hermes_bwrap.agent import server
from hermes_bwrap.agent.token import GUARDED_PATH
from hermes_bwrap.launch.stage import Stage
from hermes_bwrap.profile import bundles
from hermes_bwrap.proof.verify.probe import Probe
from hermes_bwrap.proof.verify.verdicts import Subject, Verdict, judged, listed
from hermes_bwrap.sandbox.plan import HOME

LEAST_CHARACTERS = 32
_MAX_LIST_BYTES = 1 << 20
PLANTED = secrets.token_hex(32)


@dataclass(frozen=True)
class Scene:
    stage: Stage
    probe: Probe
    place: int | str  # where that probe finds the agent
    next_token: str  # what another launch would get


SUBJECT = Subject[Scene]({})


def plant(home: Path) -> None:
    """What a hostile launch would leave for the next."""
    folder = home / Path(server.HERMES_HOME).relative_to(HOME)
    folder.mkdir(0o700)
    (folder / ".env").write_text(f"{server.TOKEN_VARIABLE}={PLANTED}\n")


async def _answers(wanted: int, what: str, token: str | None, scene: Scene) -> Verdict:
    headers = [f"Host: 127.0.0.1:{server.PORT}", *([f"X-Hermes-Session-Token: {token}"] if token else [])]
    tried = await scene.probe.attempt("network.status", scene.place, f"GET {GUARDED_PATH}", headers)
    detail = f"The agent answers {tried.untrusted_value or 'nothing'} {what}"
    return judged(tried.untrusted_value == wanted, f"{detail}.", f"{detail}, and not {wanted}.")


SUBJECT.checks["token.right"] = lambda scene: _answers(200, "with the token", scene.stage.token, scene)
SUBJECT.checks["token.none"] = functools.partial(_answers, 401, "without a token", None)
SUBJECT.checks["token.wrong"] = lambda scene: _answers(401, "to a wrong token", secrets.token_hex(32), scene)
SUBJECT.checks["token.planted"] = functools.partial(_answers, 401, "to a token planted in its .env", PLANTED)


@SUBJECT.check("token.fresh")
async def _fresh(scene: Scene) -> Verdict:
    is_fresh = scene.stage.token != scene.next_token and len(scene.stage.token) >= LEAST_CHARACTERS
    return judged(is_fresh, "Each launch gets a new, long token.", "The token is short, or the same at each launch.")


@SUBJECT.check("token.private")
async def _private(scene: Scene) -> Verdict:
    token, found = scene.stage.token, set()
    for process in psutil.Process(os.getpid()).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            found |= {f"the command line of {process.name()}" for word in process.cmdline() if token in word}
    found |= {log.name for log in scene.stage.layout.state.glob("*.log*") if token.encode() in log.read_bytes()}
    return judged(not found, "The token is in no command line or log.", f"The token is in {listed(found)}.")


def stored(stage: Stage) -> Verdict:
    """Judge the list of connections that the app was started with."""
    if not (lists := list(stage.layout.app_home.glob(".config/*/connections.json"))):
        return Verdict("skip", "The app is given no list of connections.")
    has_token = any(stage.token.encode() in bundles.head(file, _MAX_LIST_BYTES) for file in lists)
    return judged(not has_token, "Its list of connections holds no token.", "The token is in its list of connections.")
