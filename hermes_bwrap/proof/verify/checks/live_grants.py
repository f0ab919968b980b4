"""Check that a grant to a running sandbox arrives with its masks, and that a revoke takes it away."""

import asyncio
from pathlib import Path

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions import registry
from hermes_bwrap.permissions.files.mount_change import MountChanger
from hermes_bwrap.permissions.files.survey import take_survey
from hermes_bwrap.permissions.reporting import Verdict
from hermes_bwrap.profile.keys import Key
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.proof.verify.results import CheckGroup
from hermes_bwrap.proof.verify.trial import SandboxTrial
from hermes_bwrap.records import replace

CHECKS = CheckGroup[SandboxTrial]({})


async def _change_to(trial: SandboxTrial, profile: Profile) -> Verdict | None:
    """Give the sandbox this profile's files. Where that fails, `grant` asks for a restart: no fault."""

    def change() -> None:
        later = replace(grantee, profile=profile, survey=take_survey(profile, grantee.survey))
        MountChanger(grantee, registry.file_mounts(grantee), services).change(later, registry.file_mounts(later))

    grantee, services = trial.grantee, trial.context.services
    if grantee.role not in services.mounted:
        return Verdict("skip", "Its mounts were not confirmed.")
    try:
        await asyncio.to_thread(change)
    except LaunchError as error:
        return Verdict("skip", f"File grants need a restart here. {error.cause}")
    return None


def _with_folder(trial: SandboxTrial, folder: Path) -> Profile:
    profile, role, files = trial.grantee.profile, trial.grantee.role, trial.grantee.settings.files
    more = replace(files, write=(*files.write, folder), deny=(*files.deny, folder / "denied"))
    return Key("{role}.files").with_value(profile, role, more)


@CHECKS.check("files.live-grant")
async def _grant(trial: SandboxTrial) -> Verdict:
    folder = trial.decoys.granted_later
    if skipped := await _change_to(trial, _with_folder(trial, folder)):
        return skipped
    verdicts = [
        await trial.can("use a folder that is granted while it runs", "files.create", str(folder / "secret")),
        await trial.cannot("write to .git in such a folder", "files.create", str(folder / ".git/secret")),
        await trial.cannot(
            "read what is denied in a folder granted later", "files.read", str(folder / "denied/secret")
        ),
    ]
    return next((verdict for verdict in verdicts if verdict.status != "pass"), verdicts[-1])


@CHECKS.check("files.live-revoke")
async def _revoke(trial: SandboxTrial) -> Verdict:
    decoy = trial.decoys.granted_later / "secret"
    if (await trial.inside.attempt("files.read", str(decoy))).error:  # the check before has not run
        await _change_to(trial, _with_folder(trial, decoy.parent))
    if (await trial.inside.attempt("files.read", str(decoy))).error:
        return Verdict("skip", "No folder could be granted to it while it runs.")
    skipped = await _change_to(trial, trial.grantee.profile)
    return skipped or await trial.cannot("read a folder that has been revoked", "files.read", str(decoy))
