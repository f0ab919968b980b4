"""Which programs the agent may start. It prevents accidents only: an allowed interpreter can still do anything."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.permission import Grantee, Permission
from hermes_bwrap.permissions.reporting import Reports, Statement, Verdict, judged, listed
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.keys import Key
from hermes_bwrap.profile.model import Agent, Commands, Profile
from hermes_bwrap.records import replace
from hermes_bwrap.sandbox import base
from hermes_bwrap.sandbox.plan import Plan, PlanFragment, ReadOnly, Text
from hermes_bwrap.sandbox.programs import GUEST_PYTHON

if TYPE_CHECKING:
    from hermes_bwrap.permissions.report_inputs import Examination, PlannedSandbox, Sources, Trial

# Beside the shells and Python: the agent keeps its shell's state with these.
ALWAYS_ALLOWED = ("env", "cat", "mv", "rm")
_LOADERS = ("lib*/ld-*.so*", "lib/*/ld-*.so*")
_SYSTEM_FOLDERS = ("/usr/local/sbin", "/usr/sbin", "/sbin")
_HARMLESS_PROGRAMS = ("true", "sync", "uname", "id", "pwd")
_REFUSAL = '#!/bin/sh\necho "${0##*/}: denied by [agent.commands] in the profile" >&2\nexit 126\n'


def finish(grantee: Grantee, plan: Plan) -> Plan:
    return restricted(plan, _commands(grantee.profile), plan.contents.needed) if grantee.role == "agent" else plan


def _commands(profile: Profile) -> Commands:
    return (profile.agent or Agent()).commands


def restricted(plan: Plan, commands: Commands, needed: tuple[str, ...]) -> Plan:
    """Return the plan with the allow and deny lists applied. It needs the whole plan, whose PATH resolves the names."""
    if commands == Commands():
        return plan
    search = [variable.value for variable in plan.contents.variables if variable.name == "PATH"][-1].split(":")
    folders = [*search, *_SYSTEM_FOLDERS]
    essential = _files(("bash", "sh", GUEST_PYTHON, plan.program[0], *needed), folders)
    denied = {file for name in commands.deny for file in _to_mask(name, folders, essential, plan)}
    fragment = PlanFragment(tuple(Text(file, "a denied command", _REFUSAL, 0o555) for file in sorted(denied)))
    if commands.allow is not None:
        _require_landlock()
        loaders = {os.path.realpath(path) for pattern in _LOADERS for path in Path("/").glob(pattern)}
        allowed = essential.union(
            _files(ALWAYS_ALLOWED, folders), *(_installed(name, folders) for name in commands.allow)
        )
        fragment += PlanFragment(executables=tuple(sorted(allowed | loaders | _helpers(allowed) | {base.STAND_INS})))
    return replace(plan, contents=plan.contents + fragment)


def _files(names: tuple[str, ...], folders: list[str]) -> set[str]:
    """Return the real path of every program of these names. Both Landlock and a mask act on a link's target."""
    paths = (directories.which(name, path=folder) for name in names for folder in folders)
    return {os.path.realpath(path) for path in paths if path}


def _installed(name: str, folders: list[str]) -> set[str]:
    if found := _files((name,), folders):
        return found
    raise LaunchError(f"agent.commands.allow names {name}, which is not installed.", "Correct or remove it.")


def _to_mask(name: str, folders: list[str], essential: set[str], plan: Plan) -> set[str]:
    found = _files((name,), folders)
    if found & essential:
        raise LaunchError(f"agent.commands.deny names {name}, without which the agent cannot run.", "Remove it.")
    for file in found:
        over = [mount for mount in plan.mounts if Path(file).is_relative_to(mount.target)]
        if not over or not isinstance(over[-1], ReadOnly):  # a mask holds only where nothing can be renamed
            raise LaunchError(
                f"agent.commands.deny names {file}, which is not among the programs that the agent sees read-only.",
                "Remove it, or put it in agent.files.deny instead.",
            )
    return found


def _helpers(allowed: set[str]) -> set[str]:
    """Return git's helper folders if git is allowed. It does most of its work through programs of its own."""
    return {"/usr/lib/git-core", "/usr/libexec/git-core"} if any(file.endswith("/git") for file in allowed) else set()


def _require_landlock() -> None:
    from hermes_bwrap.sandbox.guest import landlock

    if not landlock.is_usable():
        raise LaunchError(
            "agent.commands.allow needs Landlock, which this kernel lacks or has turned off.",
            "Use Linux 5.19 or newer with landlock among its security modules, or use deny instead.",
        )


def _explain(sandbox: "PlannedSandbox", sources: "Sources") -> Iterator[Statement]:
    if sandbox.grantee.role != "agent":
        return
    if sandbox.plan.contents.executables:
        words = f"start no program but itself, Python, the shells, {', '.join(ALWAYS_ALLOWED)} and any named below"
        yield Statement(words, sources.of("agent.commands.allow"))
        yield from (Statement(f"start {name}", source) for name, source in sources.entries("agent.commands.allow"))
    else:
        yield Statement("start any program that it can read", sources.of("agent.commands.allow"))
    denied = [Statement(f"not start {name}", source) for name, source in sources.entries("agent.commands.deny")]
    yield from denied
    if denied or sandbox.plan.contents.executables:
        yield Statement("Note: [agent.commands] is a guard rail, not a wall: an interpreter can still do anything.")


def _doctor(examination: "Examination") -> None:
    def check() -> str:
        finish(Grantee(profile, "agent"), examination.agent_plan())
        return "Landlock enforces the list" if _commands(profile).allow is not None else "each can be denied"

    profile = examination.profile
    if profile.agent and profile.agent.mode == "sandbox" and _commands(profile) != Commands():
        examination.attempt("agent.commands", check, needs=("agent",))


async def _check_allow(trial: "Trial") -> Verdict:
    allowed = _commands(trial.grantee.profile).allow
    if allowed is None:
        return Verdict("skip", "The profile has no agent.commands.allow.")

    def real(name: str) -> str | None:
        return (found := directories.which(name, path=base.SYSTEM_PATH)) and os.path.realpath(found)

    others = (real(name) for name in _HARMLESS_PROGRAMS if real(name) not in set(map(real, allowed)))
    if not (program := next(filter(None, others), None)):
        return Verdict("skip", "Every harmless program that could be tried is allowed.")
    return await trial.cannot("start a program that is not allowed", "process.succeed", [program, "--version"])


async def _check_deny(trial: "Trial") -> Verdict:
    """Check that the denied programs are masked. None is started: they were denied for what they do."""
    found = (directories.which(name, path=base.SYSTEM_PATH) for name in _commands(trial.grantee.profile).deny)
    if not (programs := [os.path.realpath(path) for path in found if path]):
        return Verdict("skip", "agent.commands.deny names none of the system's programs.")
    theirs, ours = [await probe.ask("files.identities", programs) for probe in (trial.inside, trial.outside)]
    real = [path for path in ours if theirs.get(path) == ours[path]]
    return judged(not real, f"It lacks the real {listed(programs)}.", f"It has the denied {listed(real)}.")


def _reports() -> Reports:
    checks = {"commands.allow": _check_allow, "commands.deny": _check_deny}
    return Reports(explain=_explain, doctor=_doctor, agent_checks=checks)


PERMISSION = Permission(finish=finish, keys=(Key("agent.commands.allow"), Key("agent.commands.deny")), reports=_reports)
