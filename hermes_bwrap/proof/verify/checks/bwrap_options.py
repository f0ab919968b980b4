"""Check the protections that both bwrap and the launcher provide, in a second start without the launcher's."""

import contextlib
import os
import subprocess
from dataclasses import dataclass, replace

import psutil

from hermes_bwrap.permissions.reporting import Verdict, judged
from hermes_bwrap.proof.verify.probe import COMMAND, Probe
from hermes_bwrap.proof.verify.results import CheckGroup
from hermes_bwrap.proof.verify.trial import SandboxTrial
from hermes_bwrap.sandbox import programs
from hermes_bwrap.sandbox.argv import arguments

DEATH_SECONDS = 2


@dataclass
class DirectBwrap:
    """The trial's plan under a bwrap that is started on first use, with none of the launcher's precautions."""

    trial: SandboxTrial
    _started: tuple[SandboxTrial, subprocess.Popen[bytes]] | None = None

    def start(self) -> tuple[SandboxTrial, subprocess.Popen[bytes]]:
        self._started = self._started or _start(self.trial)
        return self._started


CHECKS = CheckGroup[DirectBwrap]({})


def _start(trial: SandboxTrial) -> tuple[SandboxTrial, subprocess.Popen[bytes]]:
    probe, descriptors = Probe(trial.context.stack), []
    with contextlib.ExitStack() as passed:

        def descriptor_for(content: bytes) -> int:
            descriptors.append(passed.enter_context(open(os.memfd_create("bwrap-data"), "rb")).fileno())
            os.pwrite(descriptors[-1], content, 0)
            return descriptors[-1]

        command = [str(programs.require("bwrap")), *arguments(trial.sandbox.plan, descriptor_for), "--", *COMMAND]
        process = probe.start_exposed(command, trial.decoys.terminal(), trial.decoys.variables, descriptors)
    trial.context.stack.callback(process.wait)
    trial.context.stack.callback(process.kill)
    return replace(trial, inside=probe), process


@CHECKS.check("environment.cleared")
async def _cleared(bwrap: DirectBwrap) -> Verdict:
    trial, _ = bwrap.start()
    return await trial.cannot("read a key that bwrap itself was given", "process.find_variable", trial.decoys.secret)


@CHECKS.check("terminal.session")
async def _session(bwrap: DirectBwrap) -> Verdict:
    trial, _ = bwrap.start()
    return await trial.cannot("open the terminal that bwrap was started in", "process.open_own_terminal")


@CHECKS.check("processes.lifetime")
async def _lifetime(bwrap: DirectBwrap) -> Verdict:
    trial, process = bwrap.start()
    await trial.inside.ask("process.ignore_hang_up")  # the terminal's loss must not be what ends it
    inside = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    ended = await trial.inside.ends_within(DEATH_SECONDS)
    for survivor in () if ended else inside:
        with contextlib.suppress(psutil.Error):
            survivor.kill()
    return judged(ended, "It dies with the process that started it.", "It outlives the process that started it.")
