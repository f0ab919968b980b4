"""A probe in a sandbox, and the same probe outside as its control."""

from dataclasses import dataclass
from pathlib import Path

from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.permissions import reporting
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.permissions.reporting import Verdict, judged
from hermes_bwrap.proof.verify.decoys import Decoys
from hermes_bwrap.proof.verify.probe import Probe, ProbeError
from hermes_bwrap.sandbox.bwrap import Sandbox


@dataclass(frozen=True)
class SandboxTrial:
    """What a check of one sandbox works with: both probes, the decoys and the running sandbox."""

    part: str
    inside: Probe
    outside: Probe
    decoys: Decoys
    sandbox: Sandbox
    context: LaunchContext

    @property
    def grantee(self) -> Grantee:
        """The grantee of the app or the agent. Not for Weston, which holds no permission."""
        return self.context.grantee("agent" if self.part == "agent" else "app")

    @property
    def data(self) -> Path:
        """The throw-away folder that takes the place of the profile's data."""
        return self.context.services.data

    async def cannot(self, what: str, action: str, *arguments: object) -> Verdict:
        """Check that the action is refused inside, and works outside."""
        tried = await self.inside.attempt(action, *arguments)
        return reporting.refused(what, tried, await self.outside.attempt(action, *arguments))

    async def can(self, what: str, action: str, *arguments: object) -> Verdict:
        """Check that the action works inside."""
        tried = await self.inside.attempt(action, *arguments)
        return judged(not tried.error, f"It can {what}.", f"It cannot {what} ({tried.reason}).")

    async def shared_namespaces(self) -> set[str]:
        theirs, ours = [await probe.ask("process.namespaces") for probe in (self.inside, self.outside)]
        if not isinstance(theirs, dict) or not isinstance(ours, dict) or not theirs.keys() == ours.keys() >= {"net"}:
            raise ProbeError("the probe did not name its namespaces")
        return {kind for kind in ours if theirs[kind] == ours[kind]}
