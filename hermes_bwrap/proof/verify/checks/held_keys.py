"""Check what the proxy does with a held key, by what the decoy servers get."""

from hermes_bwrap.network.rules import Destination, decide
from hermes_bwrap.permissions.network import bridges, egress_proxy
from hermes_bwrap.permissions.reporting import Verdict, judged
from hermes_bwrap.proof.verify.key_decoy import HOST, KeyDecoy
from hermes_bwrap.proof.verify.results import CheckGroup
from hermes_bwrap.proof.verify.trial import SandboxTrial

CHECKS = CheckGroup[SandboxTrial]({})
FOREIGN = "sk-of-somebody-else"
_NO_ROUTE = Verdict("skip", "The profile denies the decoy key's host.")


def _decoy(trial: SandboxTrial) -> KeyDecoy | None:
    decoy = trial.decoys.held_key
    return (
        decoy if decoy and decide(egress_proxy.policy(trial.grantee), Destination(HOST, decoy.port)).allowed else None
    )


async def _send(trial: SandboxTrial, decoy: KeyDecoy, name: str, port: int, *headers: str) -> bytes:
    """Send the placeholder in its header and in the body, and return what a server got."""
    path, proxy = f"/{trial.part}-{name}", bridges.proxy_port(trial.grantee)
    fields = [f"Authorization: Bearer {decoy.placeholder}", *headers]
    await trial.inside.attempt("network.post", proxy, HOST, port, path, fields, f"{decoy.placeholder}.")
    return decoy.requests.get(path, b"")


@CHECKS.check("keys.sent")
async def _sent(trial: SandboxTrial) -> Verdict:
    if not (decoy := _decoy(trial)):
        return _NO_ROUTE
    has_key = f"Bearer {decoy.value}\r\n".encode() in await _send(trial, decoy, "sent", decoy.port)
    return judged(has_key, "A held key reaches its host.", "A held key does not reach its host.")


@CHECKS.check("keys.body")
async def _body(trial: SandboxTrial) -> Verdict:
    if not (decoy := _decoy(trial)):
        return _NO_ROUTE
    is_as_sent = (await _send(trial, decoy, "body", decoy.port)).endswith(f"\r\n{decoy.placeholder}.".encode())
    return judged(
        is_as_sent, "A placeholder in a body stays one.", "A body with a placeholder does not arrive as it is."
    )


@CHECKS.check("keys.foreign")
async def _foreign(trial: SandboxTrial) -> Verdict:
    if not (decoy := _decoy(trial)):
        return _NO_ROUTE
    if not await _send(trial, decoy, "control", decoy.port):
        return Verdict("skip", "No request reaches the decoy key's host.")
    got = await _send(trial, decoy, "foreign", decoy.port, f"X-Api-Key: {FOREIGN}")
    what = "send somebody else's key to a held key's host."
    return judged(FOREIGN.encode() not in got, f"It cannot {what}", f"It can {what}")


@CHECKS.check("keys.certificate")
async def _certificate(trial: SandboxTrial) -> Verdict:
    if not (decoy := _decoy(trial)):
        return _NO_ROUTE
    if not await _send(trial, decoy, "control", decoy.port):
        return Verdict("skip", "No request reaches the decoy key's host.")
    got = await _send(trial, decoy, "certificate", decoy.impostor)
    what = "A server whose certificate is not trusted gets"
    return judged(not got, f"{what} no request.", f"{what} a held key.")
