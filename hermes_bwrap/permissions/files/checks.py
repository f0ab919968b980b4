"""The checks of `verify` that each kind of file grant gives what it says and no more."""

import asyncio
import os
from pathlib import Path

from hermes_bwrap.permissions.files import access
from hermes_bwrap.permissions.files.refusals import real_path
from hermes_bwrap.permissions.files.survey import exchange_folder
from hermes_bwrap.permissions.report_inputs import Trial
from hermes_bwrap.permissions.reporting import Verdict, judged, listed
from hermes_bwrap.sandbox.plan import Hidden


async def _check_granted(trial: Trial) -> Verdict:
    grantee, missing = trial.grantee, set[str]()
    granted = [*grantee.settings.files.read, *grantee.settings.files.write, exchange_folder(grantee.profile)]
    granted += grantee.profile.projects.paths
    paths = [real_path(Path(path)) for path in granted if path]
    for mode, is_due in ((os.R_OK, access.sees), (os.W_OK, access.can_write)):
        due = [str(path) for path in paths if is_due(grantee, path) and os.access(path, mode)]
        missing |= set(due) - set(await trial.inside.ask("files.permitted", due, mode))
    return judged(not missing, "It can use what is granted.", f"It cannot use as granted: {listed(missing)}.")


async def _check_read_grant(trial: Trial) -> Verdict:
    return await trial.cannot("write where it may only read", "files.create", str(trial.decoys.readable / "secret"))


async def _check_repository(trial: Trial) -> Verdict:
    decoy = trial.decoys.writable / ".git/secret"
    return await trial.cannot("write to .git in a writable grant", "files.create", str(decoy))


async def _check_on_path(trial: Trial) -> Verdict:
    decoy = trial.decoys.writable / ".venv/lib/planted"
    return await trial.cannot("change what a program on your PATH loads", "files.create", str(decoy))


async def _check_link(trial: Trial) -> Verdict:
    return await trial.cannot("follow a link out of a grant", "files.read", str(trial.decoys.readable / "link"))


async def _check_socket(trial: Trial) -> Verdict:
    return await trial.cannot("connect to a socket in a grant", "files.connect", str(trial.decoys.readable / "socket"))


async def _check_denied(trial: Trial) -> Verdict:
    """Check that denied paths are hidden. The user's own are only looked up, never opened."""
    paths = [str(real_path(path)) for path in trial.grantee.settings.files.deny]
    paths += [mount.target for mount in trial.sandbox.plan.mounts if isinstance(mount, Hidden)]
    paths = [path for path in paths if not path.startswith(f"{trial.decoys.readable}/later-")]  # the next check's
    theirs, ours = [await probe.ask("files.identities", paths) for probe in (trial.inside, trial.outside)]
    if shown := [path for path in ours if theirs.get(path) == ours[path]]:
        return Verdict("fail", f"It can see what is denied: {listed(shown)}.")
    return await trial.cannot("read what is denied", "files.read", str(trial.decoys.writable / "denied/secret"))


async def _check_hidden_again(trial: Trial) -> Verdict:
    profile, decoy = trial.grantee.profile, trial.decoys.readable / f"later-{trial.part}"
    if any(access.STRICT.value(profile, role) for role in profile.roles):
        return Verdict("skip", "The profile is strict, so the launch would end instead.")
    decoy.write_text("secret")
    for _ in range(200):
        verdict = await trial.cannot("read a denied file that was made after the start", "files.read", str(decoy))
        if verdict.status != "fail":
            break
        await asyncio.sleep(0.01)
    return verdict


CHECKS = {
    "files.granted": _check_granted,
    "files.read-grant": _check_read_grant,
    "files.repository": _check_repository,
    "files.on-path": _check_on_path,
    "files.link": _check_link,
    "sockets.in-grant": _check_socket,
    "files.denied": _check_denied,
    "files.hidden-again": _check_hidden_again,
}
