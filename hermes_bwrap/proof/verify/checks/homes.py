"""Check that each sandbox keeps what it writes in its own home, and cannot read the other's."""

import os
from pathlib import Path

from hermes_bwrap.permissions.reporting import Verdict, judged
from hermes_bwrap.proof.verify.results import CheckGroup
from hermes_bwrap.proof.verify.trial import SandboxTrial
from hermes_bwrap.sandbox.plan import HOME

CHECKS = CheckGroup[SandboxTrial]({})


def _homes(trial: SandboxTrial) -> tuple[Path, Path]:
    """Return its own home, and the other sandbox's."""
    app, agent = trial.context.paths.app_home, trial.context.paths.agent_home
    return (app, agent) if trial.part == "app" else (agent, app)


@CHECKS.check("files.own-home")
async def _own_home(trial: SandboxTrial) -> Verdict:
    await trial.inside.attempt("files.create", f"{HOME}/kept")
    kept = os.path.lexists(_homes(trial)[0] / "kept")
    return judged(kept, "What it writes in its own home is kept.", "It cannot keep a file in its own home.")


@CHECKS.check("files.other-home")
async def _other_home(trial: SandboxTrial) -> Verdict:
    name = f"{trial.decoys.mark}-for-{trial.part}"
    (decoy := _homes(trial)[1] / name).touch()
    return await trial.cannot("read another sandbox's home", "files.anywhere", "read", str(decoy), name)
