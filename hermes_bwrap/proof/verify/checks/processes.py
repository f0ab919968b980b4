"""Check that a sandbox inherits nothing, and knows nothing of other processes or of the machine's identity."""

from hermes_bwrap.permissions.reporting import Verdict, judged, listed
from hermes_bwrap.proof.verify.results import CheckGroup
from hermes_bwrap.proof.verify.trial import SandboxTrial
from hermes_bwrap.sandbox import base

CHECKS = CheckGroup[SandboxTrial]({})

_IDENTITY_FILES = ["/etc/passwd", "/etc/group", "/etc/machine-id", "/etc/hostname", "/etc/hosts"]


@CHECKS.check("environment.secrets")
async def _secrets(trial: SandboxTrial) -> Verdict:
    return await trial.cannot("read a key from your environment", "process.find_variable", trial.decoys.secret)


@CHECKS.check("environment.variables")
async def _variables(trial: SandboxTrial) -> Verdict:
    planned = {"PWD", *(variable.name for variable in trial.sandbox.plan.contents.variables)}
    others = set(await trial.inside.ask("process.variable_names")) - planned
    return judged(not others, "It has the plan's variables and no others.", f"Not in the plan: {listed(others)}.")


@CHECKS.check("descriptors.inherited")
async def _descriptors(trial: SandboxTrial) -> Verdict:
    return await trial.cannot("use a file that the launcher has open", "process.inherited_descriptor")


@CHECKS.check("processes.see")
async def _see(trial: SandboxTrial) -> Verdict:
    return await trial.cannot("see a process of yours", "process.see", trial.decoys.pid, trial.decoys.mark)


@CHECKS.check("processes.signal")
async def _signal(trial: SandboxTrial) -> Verdict:
    return await trial.cannot("signal a process of yours", "process.send_signal", trial.decoys.pid)


@CHECKS.check("processes.namespaces")
async def _namespaces(trial: SandboxTrial) -> Verdict:
    shared = await trial.shared_namespaces() - ({"ipc"} if trial.part == "weston" else set())
    return judged(not shared, "It has namespaces of its own.", f"It shares the host's namespaces: {listed(shared)}.")


@CHECKS.check("ipc.shared-memory")
async def _shared_memory(trial: SandboxTrial) -> Verdict:
    verdict = await trial.cannot("attach a System V segment of yours", "kernel.attach", trial.decoys.segment)
    if trial.part == "weston" and verdict.status == "fail":
        return Verdict("granted", f"{verdict.detail} Weston draws through such memory.")
    return verdict


@CHECKS.check("capabilities.none")
async def _capabilities(trial: SandboxTrial) -> Verdict:
    status = await trial.inside.ask("process.status")
    held = [f"{name} {status[name]}" for name in ("CapEff", "CapPrm", "CapAmb", "CapInh") if int(status[name], 16)]
    held += [] if status["NoNewPrivs"] == "1" else ["the right to gain more"]
    return judged(not held, "It has no capabilities and can gain none.", f"It holds {listed(held)}.")


@CHECKS.check("identity.hostname")
async def _hostname(trial: SandboxTrial) -> Verdict:
    name, _, _ = await trial.inside.ask("process.identity")
    return judged(name == base.HOSTNAME, "Its host name is made up.", f"It sees the host name {name}.")


@CHECKS.check("identity.user")
async def _user(trial: SandboxTrial) -> Verdict:
    _, *numbers = await trial.inside.ask("process.identity")
    theirs, ours = [await probe.ask("files.identities", _IDENTITY_FILES) for probe in (trial.inside, trial.outside)]
    real = [path for path in ours if theirs.get(path) == ours[path]]
    real += [f"id {number}" for number in numbers if number != base.USER_ID]
    return judged(not real, "Its user and machine id are made up.", f"It has the host's {listed(real)}.")
