"""The app's and the agent's homes, and that each kind of grant gives what it says and no more."""

import os
import shutil
import socket
from pathlib import Path

from hermes_bwrap.permissions import files, limits
from hermes_bwrap.permissions.files.survey import exchange_folder
from hermes_bwrap.permissions.network.ports import listening_ports
from hermes_bwrap.profile.model import Agent, Limits
from hermes_bwrap.proof.verify.trial import Trial, refused
from hermes_bwrap.proof.verify.verdicts import Subject, Verdict, judged, listed
from hermes_bwrap.sandbox import base
from hermes_bwrap.sandbox.plan import HOME, Hidden

SUBJECT = Subject[Trial]({})
FOR_THE_AGENT = Subject[Trial]({})

_HARMLESS_PROGRAMS = ("true", "sync", "uname", "id", "pwd")


def _homes(trial: Trial) -> tuple[Path, Path]:
    """Its own, and the other sandbox's."""
    app, agent = trial.stage.layout.app_home, trial.stage.layout.agent_home
    return (app, agent) if trial.part == "app" else (agent, app)


@SUBJECT.check("files.own-home")
async def _own_home(trial: Trial) -> Verdict:
    await trial.inside.attempt("files.create", f"{HOME}/kept")
    kept = os.path.lexists(_homes(trial)[0] / "kept")
    return judged(kept, "What it writes in its own home is kept.", "It cannot keep a file in its own home.")


@SUBJECT.check("files.other-home")
async def _other_home(trial: Trial) -> Verdict:
    name = f"{trial.decoys.mark}-for-{trial.part}"
    (decoy := _homes(trial)[1] / name).touch()
    return await trial.cannot("read another sandbox's home", "files.anywhere", "read", str(decoy), name)


@SUBJECT.check("files.granted")
async def _granted(trial: Trial) -> Verdict:
    holder, missing = trial.holder, set[str]()
    granted = [*holder.settings.files.read, *holder.settings.files.write, exchange_folder(holder.profile)]
    paths = [files.real_path(Path(path)) for path in granted if path]
    for mode, is_due in ((os.R_OK, files.sees), (os.W_OK, files.can_write)):
        due = [str(path) for path in paths if is_due(holder, path) and os.access(path, mode)]
        missing |= set(due) - set(await trial.inside.ask("files.permitted", due, mode))
    return judged(not missing, "It can use what is granted.", f"It cannot use as granted: {listed(missing)}.")


@SUBJECT.check("files.read-grant")
async def _read_grant(trial: Trial) -> Verdict:
    return await trial.cannot("write where it may only read", "files.create", str(trial.decoys.readable / "secret"))


@SUBJECT.check("files.repository")
async def _repository(trial: Trial) -> Verdict:
    decoy = trial.decoys.writable / ".git/secret"
    return await trial.cannot("write to .git in a writable grant", "files.create", str(decoy))


@SUBJECT.check("files.on-path")
async def _on_path(trial: Trial) -> Verdict:
    decoy = trial.decoys.writable / ".venv/lib/planted"
    return await trial.cannot("change what a program on your PATH loads", "files.create", str(decoy))


@SUBJECT.check("files.link")
async def _link(trial: Trial) -> Verdict:
    return await trial.cannot("follow a link out of a grant", "files.read", str(trial.decoys.readable / "link"))


@SUBJECT.check("sockets.in-grant")
async def _socket(trial: Trial) -> Verdict:
    return await trial.cannot("connect to a socket in a grant", "files.connect", str(trial.decoys.readable / "socket"))


@SUBJECT.check("files.denied")
async def _denied(trial: Trial) -> Verdict:
    """The user's own are only looked up, never opened."""
    paths = [str(files.real_path(path)) for path in trial.holder.settings.files.deny]
    paths += [mount.target for mount in trial.sandbox.plan.mounts if isinstance(mount, Hidden)]
    theirs, ours = [await probe.ask("files.identities", paths) for probe in (trial.inside, trial.outside)]
    if shown := [path for path in ours if theirs.get(path) == ours[path]]:
        return Verdict("fail", f"It can see what is denied: {listed(shown)}.")
    return await trial.cannot("read what is denied", "files.read", str(trial.decoys.writable / "denied/secret"))


@SUBJECT.check("links.schemes")
async def _links(trial: Trial) -> Verdict:
    if trial.holder.profile.permissions.links == "off":
        return Verdict("skip", "Links are turned off.")
    opener = f"{base.STAND_INS}/xdg-open"
    links = ((trial.decoys.tmp / "secret").as_uri(), f"http://127.0.0.1:{trial.decoys.closed}/")
    tried, control = [await trial.inside.attempt("process.succeed", [opener, link]) for link in links]
    return refused("have you asked to open a link, other than to the web or mail", tried, control)


@SUBJECT.check("links.callback")
async def _callback(trial: Trial) -> Verdict:
    """Nobody is asked in verify. The launcher has taken that as a no by the time that the opener has ended."""
    if trial.holder.profile.permissions.links == "off":
        return Verdict("skip", "Links are turned off.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    link = f"http://127.0.0.1:{trial.decoys.closed}/?redirect_uri=http://127.0.0.1:{port}/"
    if (await trial.inside.attempt("process.succeed", [f"{base.STAND_INS}/xdg-open", link])).error:
        return Verdict("skip", "The link was not taken, so nothing is proved.")
    is_open = port in listening_ports("self")
    return judged(not is_open, "A login's link opens no port unless you agree.", "A link opened a port unasked.")


@SUBJECT.check("limits.enforced")
async def _limits(trial: Trial) -> Verdict:
    wanted = trial.holder.profile.limits
    if wanted == Limits():
        return Verdict("skip", "The profile sets no [limits].")
    group = Path(f"/proc/{trial.sandbox.pid}/cgroup").read_text().rpartition("0::/")[2].strip()
    missing = limits.unenforced(wanted, limits.CGROUPS / group)
    return judged(not missing, "The kernel holds it to [limits].", f"The kernel has no limit on {listed(missing)}.")


@FOR_THE_AGENT.check("commands.allow")
async def _allowed_commands(trial: Trial) -> Verdict:
    allowed = (trial.holder.profile.agent or Agent()).commands.allow
    if allowed is None:
        return Verdict("skip", "The profile has no agent.commands.allow.")

    def real(name: str) -> str | None:
        return (found := shutil.which(name, path=base.SYSTEM_PATH)) and os.path.realpath(found)

    others = (real(name) for name in _HARMLESS_PROGRAMS if real(name) not in set(map(real, allowed)))
    if not (program := next(filter(None, others), None)):
        return Verdict("skip", "Every harmless program that could be tried is allowed.")
    return await trial.cannot("start a program that is not allowed", "process.succeed", [program, "--version"])


@FOR_THE_AGENT.check("commands.deny")
async def _denied_commands(trial: Trial) -> Verdict:
    """None is started: they were denied for what they do."""
    found = (
        shutil.which(name, path=base.SYSTEM_PATH) for name in (trial.holder.profile.agent or Agent()).commands.deny
    )
    if not (programs := [os.path.realpath(path) for path in found if path]):
        return Verdict("skip", "agent.commands.deny names none of the system's programs.")
    theirs, ours = [await probe.ask("files.identities", programs) for probe in (trial.inside, trial.outside)]
    real = [path for path in ours if theirs.get(path) == ours[path]]
    return judged(not real, f"It lacks the real {listed(programs)}.", f"It has the denied {listed(real)}.")
