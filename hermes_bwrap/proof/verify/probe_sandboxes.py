"""Sandboxes from the real plans, with a probe in place of the program. Nothing untrusted ever runs in one."""

import asyncio
import contextlib
from collections.abc import Mapping
from dataclasses import replace

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import diagnosis
from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.permissions import registry
from hermes_bwrap.permissions.network.bridges import proxy_port
from hermes_bwrap.permissions.reporting import Verdict
from hermes_bwrap.proof.verify.checks import (
    bwrap_options,
    desktop_services,
    files,
    held_keys,
    homes,
    live_grants,
    network,
    processes,
    proxy,
    system_calls,
)
from hermes_bwrap.proof.verify.decoys import Decoys
from hermes_bwrap.proof.verify.probe import COMMAND, Probe, ProbeError
from hermes_bwrap.proof.verify.results import CheckGroup, Results
from hermes_bwrap.proof.verify.trial import SandboxTrial
from hermes_bwrap.sandbox.bwrap import Sandbox
from hermes_bwrap.sandbox.plan import Bridge, Plan

_REPORTS = registry.reports()
_OF_EVERY_PART = (files.CHECKS, processes.CHECKS, system_calls.CHECKS, network.CHECKS)
_OF_GRANTEES = (
    *_OF_EVERY_PART,
    homes.CHECKS,
    network.OF_GRANTEES,
    CheckGroup[SandboxTrial].joined(each.checks for each in _REPORTS),
)
# The live grants come last, since they leave other mounts than the plan's.
_GROUPS: Mapping[str, tuple[CheckGroup[SandboxTrial], ...]] = {
    "weston": _OF_EVERY_PART,
    "app": (
        *_OF_GRANTEES,
        CheckGroup[SandboxTrial].joined(each.app_checks for each in _REPORTS),
        desktop_services.CHECKS,
        live_grants.CHECKS,
    ),
    "agent": (
        *_OF_GRANTEES,
        CheckGroup[SandboxTrial].joined(each.agent_checks for each in _REPORTS),
        live_grants.CHECKS,
    ),
}
_EGRESS = CheckGroup[SandboxTrial].joined(
    [*(each.network_checks for each in _REPORTS), proxy.CHECKS.checks, held_keys.CHECKS.checks]
)
# bwrap will not start without these, and names the one that it misses.
_INDISPENSABLE = {
    "--unshare-pid": ("processes.namespaces", "processes.see", "processes.signal"),
    "--unshare-uts": ("processes.namespaces", "identity.hostname"),
    "--unshare-user": ("processes.namespaces",),
}


def names(part: str) -> list[str]:
    """Return the names of the checks that are made on this sandbox."""
    of_isolation = [name for group in _GROUPS[part] for name in group.checks]
    return [
        "sandbox.starts",
        *of_isolation,
        *bwrap_options.CHECKS.checks,
        *(_EGRESS.checks if part != "weston" else ()),
    ]


def explained(error: LaunchError) -> str:
    """Return the error's text, with the last line of its log."""
    last_line = error.log.strip().rpartition("\n")[2]
    return f"{error} Its last words: {last_line}" if last_line else str(error)


class ProbeSandboxes:
    """Starts each sandbox with a probe in it, and runs the checks against one control probe outside."""

    def __init__(self, context: LaunchContext, decoys: Decoys, results: Results) -> None:
        self.context, self._decoys, self._results = context, decoys, results
        self._bridges: dict[str, tuple[Bridge, ...]] = {}
        self._stack = stack = context.stack
        self.outside = Probe(stack)
        control = self.outside.start_exposed(COMMAND, decoys.terminal(), decoys.variables, [decoys.descriptor])
        stack.callback(control.wait)
        stack.callback(control.kill)

    async def examine(self, part: str, plan: Plan, *, in_full: bool) -> SandboxTrial:
        """Start the sandbox and check its isolation. Raise LaunchError if it does not start.

        `in_full` runs every check, asked for or not, for when the real program is to follow.
        """
        trial, results = await self._start(part, plan), self._results
        results.add(part, "sandbox.starts", Verdict("pass", "Its sandbox starts from the profile's plan."))
        for group in _GROUPS[part]:
            await results.run(part, group, trial, all_of_them=in_full)
        self._bridges[part] = plan.contents.bridges
        return trial

    async def examine_the_rest(self, trial: SandboxTrial) -> None:
        """Run the proxy's and bwrap's own checks.

        The real program need not wait for these: it has no allowed host, and has the launcher's own precautions.
        """
        if trial.part != "weston" and self._results.wants(trial.part, _EGRESS.checks):
            await self._examine_egress(trial)
        await self._results.run(trial.part, bwrap_options.CHECKS, bwrap_options.DirectBwrap(trial))

    def did_not_start(self, part: str, error: LaunchError) -> None:
        failure = Verdict("fail", explained(error))
        missed = (checks for option, checks in _INDISPENSABLE.items() if f"requires {option}" in error.log)
        for name in ("sandbox.starts", *next(missed, ())):
            self._results.add(part, name, failure)

    async def _start(self, part: str, plan: Plan) -> SandboxTrial:
        """Start the probe with the plan's ports shut: if it had the host's network, they would be the host's ports."""
        plan = replace(plan, contents=replace(plan.contents, bridges=(), companions=())).running(COMMAND)
        probe = Probe(self._stack)
        with probe.streams() as streams:
            sandbox = self._stack.enter_context(Sandbox(plan, streams))
        trial = SandboxTrial(part, probe, self.outside, self._decoys, sandbox, self.context)
        greeting = asyncio.ensure_future(probe.ask("process.identity"))
        beginning = asyncio.ensure_future(self._begin(trial) if plan.guest else greeting)
        try:
            await asyncio.gather(greeting, beginning)
        except ProbeError:
            complaint = probe.untrusted_complaint
            unknown = LaunchError("Its sandbox did not start.", "Run: hermes-bwrap doctor.", complaint)
            raise diagnosis.recognised("Its sandbox", complaint) or unknown from None
        finally:
            greeting.cancel()
            beginning.cancel()
        return trial

    async def _begin(self, trial: SandboxTrial) -> None:
        try:
            await self.context.start_program(trial.grantee, trial.sandbox, {})
        except LaunchError as error:  # a launch would stop here, but a probe can go on and tell what is wrong
            self.did_not_start(trial.part, error)
            trial.sandbox.start({})

    async def _examine_egress(self, trial: SandboxTrial) -> None:
        with contextlib.suppress(ProbeError):
            if "net" not in await trial.shared_namespaces():
                for bridge in self._bridges[trial.part]:
                    if bridge.port in (proxy_port(trial.grantee), self._decoys.forwarded):
                        trial.sandbox.bridge(bridge.port, bridge.socket)
                await self._results.run(trial.part, _EGRESS, trial)
                return
        for name in _EGRESS.checks:
            self._results.add(trial.part, name, Verdict("fail", "It has no network of its own, so no proxy holds it."))
