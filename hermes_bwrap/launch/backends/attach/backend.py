"""Attach to an agent that is already running, at a Unix socket or a URL. Nothing here confines it."""

import os
import socket
import ssl
from collections.abc import Callable

from hermes_bwrap.agents.registry import AGENT, inspector
from hermes_bwrap.desktop import keyring
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch.backends.attach import settings, token_file
from hermes_bwrap.launch.backends.base import Backend
from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.launch.supervisor import LaunchSupervisor
from hermes_bwrap.network.endpoint import Endpoint, at_socket, at_url
from hermes_bwrap.network.reverse_proxy import ReverseProxy
from hermes_bwrap.network.rewrite import RewriteRules
from hermes_bwrap.permissions.files.view import Survey
from hermes_bwrap.permissions.registry import refuse_unenforceable
from hermes_bwrap.profile.model import Profile


def check(profile: Profile, survey: Survey | None = None) -> None:
    settings.table(profile)
    refuse_unenforceable(profile)


def prepare(profile: Profile, dashboard: bool, say: Callable[[str], None]) -> Backend:
    check(profile)
    attach = settings.table(profile)
    endpoint = at_socket(attach.socket) if attach.socket else at_url(attach.url or "", os.environ)
    token = _kept_token(profile)
    rules = _preflight(endpoint, token, dashboard, profile)

    async def start(context: LaunchContext, supervisor: LaunchSupervisor, for_app: socket.socket) -> None:
        note = context.log("agent").note
        note(f"Attached to {endpoint.name}. {settings.CAVEAT}")

        def changed(failure: OSError | None) -> None:
            news = f"cannot be reached ({_reason(failure)}); the launch goes on" if failure else "is back"
            for tell in (note, say):
                tell(f"The agent at {endpoint.name} {news}.")

        context.stack.enter_context(ReverseProxy(for_app, endpoint, rules, changed))

    return Backend(start, uses_home=False, token=token)


def _kept_token(profile: Profile) -> str:
    file = settings.table(profile).token_file
    text = token_file.read(file) if file else keyring.find(settings.keyring_entry(profile))
    if text is None:
        raise LaunchError(
            f"There is no token file {file}." if file else "The keyring has no token for this profile and agent.",
            f"Run: {settings.set_command(profile)}",
        )
    return settings.checked_token(text, f"The token in {file or 'the keyring'}")


def _preflight(endpoint: Endpoint, token: str, dashboard: bool, profile: Profile) -> RewriteRules | None:
    """Check the agent, and return how to rewrite the app's requests, or None if they can pass as they are."""
    host, origin = f"127.0.0.1:{AGENT.port}", f"http://127.0.0.1:{AGENT.port}"
    hosts = [endpoint.authority or host, host] if endpoint.tls else [host, endpoint.authority or host]
    agent = inspector().preflight(endpoint.ask, endpoint.name, endpoint.prefix, token)
    try:
        wanted_host = agent.accepted_host(hosts, settings.set_command(profile))
        # A proxy in front may put its own Host back and leave Origin alone, so that is asked separately.
        scheme = "https" if endpoint.tls else "http"
        wanted_origin = agent.accepted_origin(wanted_host, [f"{scheme}://{wanted_host}", origin])
        if dashboard:
            agent.require_dashboard(wanted_host)
    except ssl.SSLCertVerificationError as error:
        raise LaunchError(
            f"The certificate of the agent at {endpoint.name} is not trusted: {_reason(error)}.",
            "Use the name that it was issued for, and add its authority to the system or name it in SSL_CERT_FILE.",
        ) from None
    except OSError as error:
        raise LaunchError(
            f"The agent at {endpoint.name} cannot be reached: {_reason(error)}.",
            f"Start it and any tunnel to it, or correct [agent.attach] in {profile.file}.",
        ) from None
    if (wanted_host, wanted_origin, endpoint.prefix) == (host, origin, "") and not endpoint.tls:
        return None
    return RewriteRules(wanted_host, {origin: wanted_origin}, endpoint.prefix)


def _reason(error: OSError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return error.verify_message.rstrip(".")
    if isinstance(error, ssl.SSLError):
        return "its TLS failed with " + (error.reason or "an error").replace("_", " ").lower()
    return error.strerror or "no answer in time"
