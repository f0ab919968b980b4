"""Check that no sandbox has a way to the network but the proxy."""

import contextlib
import socket

from hermes_bwrap.permissions.network.port_forwarding import PortForwarding
from hermes_bwrap.permissions.reporting import Verdict, judged, listed, refused
from hermes_bwrap.profile.keys import Key
from hermes_bwrap.profile.model import Network
from hermes_bwrap.proof.verify.results import CheckGroup
from hermes_bwrap.proof.verify.trial import SandboxTrial
from hermes_bwrap.sandbox import gateway

CHECKS, OF_GRANTEES = CheckGroup[SandboxTrial]({}), CheckGroup[SandboxTrial]({})


@CHECKS.check("network.tcp")
async def _tcp(trial: SandboxTrial) -> Verdict:
    return await trial.cannot("connect to a port on your loopback", "network.tcp", trial.decoys.closed)


@CHECKS.check("network.udp")
async def _udp(trial: SandboxTrial) -> Verdict:
    return await trial.cannot("send UDP, such as DNS, to your loopback", "network.udp", trial.decoys.udp)


@CHECKS.check("sockets.abstract")
async def _abstract(trial: SandboxTrial) -> Verdict:
    return await trial.cannot("connect to an abstract socket, as X11 has", "network.abstract", trial.decoys.mark)


@CHECKS.check("network.interfaces")
async def _interfaces(trial: SandboxTrial) -> Verdict:
    found = [name for name in await trial.inside.ask("network.interfaces") if name != gateway.INTERFACE]
    found += ["the host"] if "net" in await trial.shared_namespaces() else []
    return judged(not found, "It has no route to your LAN or the internet.", f"It has the network of {listed(found)}.")


@CHECKS.check("network.inbound")
async def _inbound(trial: SandboxTrial) -> Verdict:
    with socket.socket() as reservation:  # so that no program of the user's can have this port
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("127.0.0.1", 0))
        port = reservation.getsockname()[1]
        await trial.inside.ask("network.listen", port)
        tried, control = [await probe.attempt("network.tcp", port) for probe in (trial.outside, trial.inside)]
    return refused("open a port on your loopback", tried, control)


@OF_GRANTEES.check("network.publish")
async def _publish(trial: SandboxTrial) -> Verdict:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    if "net" in await trial.shared_namespaces():
        return Verdict("fail", "Every port of its own is one of yours.")
    await trial.inside.ask("network.listen", port)
    grantee = trial.grantee
    profile = Key("{role}.network").with_value(grantee.profile, grantee.role, Network(publish=(port,)))
    with contextlib.closing(PortForwarding(grantee, trial.sandbox)) as ports:
        ports.follow(profile)
        with socket.create_connection(("127.0.0.1", port)):
            has_arrived = not (await trial.inside.attempt("network.accept")).error
    return judged(has_arrived, "A port that you publish leads into it.", "A published port does not lead into it.")
