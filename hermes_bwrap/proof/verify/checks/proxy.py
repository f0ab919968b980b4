"""Check that the proxy's own sandbox has no files of yours, and can use a socket only for what it was dialled to."""

import contextlib
import socket

from hermes_bwrap.permissions.network import proxy_process
from hermes_bwrap.permissions.reporting import Verdict, refused
from hermes_bwrap.proof.verify.probe import COMMAND, Probe
from hermes_bwrap.proof.verify.results import CheckGroup
from hermes_bwrap.proof.verify.trial import SandboxTrial
from hermes_bwrap.sandbox.bwrap import Sandbox

CHECKS = CheckGroup[SandboxTrial]({})


@CHECKS.check("proxy.confined")
async def _confined(trial: SandboxTrial) -> Verdict:
    plan, decoys = proxy_process.plan(trial.context.services.write_proxy_code()).running(COMMAND), trial.decoys
    read = ("files.anywhere", "read", str(decoys.home / "secret"), decoys.mark)
    connect = ("network.tcp", decoys.closed)
    with contextlib.ExitStack() as stack:
        probe, of_the_host = Probe(stack), stack.enter_context(socket.socket())
        with probe.streams() as streams:
            stack.enter_context(Sandbox(plan, streams._replace(error=of_the_host.fileno())))
        for what, attempt, control in (
            ("have its proxy read a file in your home", read, read),
            ("have its proxy connect to a port on your loopback", connect, connect),
            (
                "have its proxy point a socket of the launcher's at another address",
                ("network.redial", 2, decoys.closed),
                connect,
            ),
        ):
            verdict = refused(what, await probe.attempt(*attempt), await trial.outside.attempt(*control))
            if verdict.status != "pass":
                return verdict
    return Verdict("pass", "Its proxy runs in a sandbox with no home and no network of its own.")
