"""Whether the profile's grants can be given, and what they need of this machine."""

import contextlib
import os
import socket
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from hermes_bwrap.desktop.prompts import Prompts
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import folders, modes
from hermes_bwrap.network.upstream import Upstreams
from hermes_bwrap.permissions import limits, notifications
from hermes_bwrap.permissions.availability import available
from hermes_bwrap.permissions.base import Host
from hermes_bwrap.permissions.catalogue import roles, unlaunched
from hermes_bwrap.permissions.network.plan import has_proxy
from hermes_bwrap.profile.model import Files, Limits, Network, Permissions, Profile
from hermes_bwrap.proof.doctor.namespaces import SANDBOX
from hermes_bwrap.proof.doctor.report import Report, Shortfall
from hermes_bwrap.sandbox import base
from hermes_bwrap.sandbox.bwrap import Sandbox, Streams
from hermes_bwrap.sandbox.distributions import install_fix
from hermes_bwrap.sandbox.plan import Plan
from hermes_bwrap.sandbox.programs import GUEST_PYTHON, require


def examine(report: Report, profile: Profile) -> None:
    given = profile.permissions
    plain = replace(profile, permissions=Permissions())  # what those need is told below, with this system's packages
    report.attempt("grants", lambda: _grants(report, plain))
    if report.obstacle("grants"):
        for single in _one_by_one(plain):
            with report.catching("grants"):
                modes.check(single)
    if given.speakers or given.microphone:
        report.attempt("sound", _sound)
    if given.notifications:
        report.attempt("libnotify", lambda: _libnotify(profile))
    if profile.limits != Limits():
        report.attempt("limits", lambda: _limits(profile), needs=(SANDBOX, "python"))
    holders = [unlaunched(profile, role) for role in roles(profile)]
    if any(map(has_proxy, holders)) and any(name.lower().endswith("_proxy") for name in os.environ):
        report.attempt("upstream proxy", _upstream)
    for port in (port for holder in holders for port in holder.settings.network.publish):
        report.attempt(f"port {port}", partial(_port, profile, port))


def _grants(report: Report, profile: Profile) -> str:
    _, left_out = available(profile)
    for grant in left_out:
        report.add("grants", _done_without(grant.error.cause, grant.error.fix))
    modes.check(profile)
    return "each of the others can be given" if left_out else "each can be given"


def _done_without(cause: str, fix: str) -> Shortfall:
    return Shortfall(f"{cause} A launch starts without that grant.", fix)


def _sound() -> str:
    try:
        return f"{require('pacat')}, started by {require('setpriv')}"
    except LaunchError as error:
        raise _done_without(error.cause, error.fix) from None


def _one_by_one(profile: Profile) -> Iterator[Profile]:
    """A launch stops at the first grant that is wrong. These have one path each, or one table of ports."""
    bare = profile
    for role in roles(profile):
        bare = _with(bare, role, files=Files(deny=getattr(profile, role).files.deny), network=Network())
    for role in roles(profile):
        settings = getattr(profile, role)
        yield _with(bare, role, network=settings.network)
        for kind in ("read", "write"):
            for path in getattr(settings.files, kind):
                yield _with(bare, role, files=Files(deny=settings.files.deny, **{kind: (path,)}))


def _with(profile: Profile, role: str, **tables: Files | Network) -> Profile:
    return replace(profile, **{role: replace(getattr(profile, role), **tables)})


def _libnotify(profile: Profile) -> str:
    try:
        notifications.piece(unlaunched(profile, "app"))
    except LaunchError as error:
        raise _done_without(error.cause, install_fix("libnotify")) from None
    return "Electron can show notifications"


def _limits(profile: Profile) -> str:
    """As a launch does it, with a sandbox that only waits."""
    program = (GUEST_PYTHON, "-I", "-S", "-c", "import signal; print(flush=True); signal.pause()")
    with contextlib.ExitStack() as stack:
        ours, theirs = map(stack.enter_context, socket.socketpair())
        streams = Streams(subprocess.DEVNULL, theirs.fileno(), subprocess.DEVNULL)
        sandbox = stack.enter_context(Sandbox(Plan("a trial", program, base.system(1)), streams))
        theirs.close()
        if not ours.recv(1):
            raise LaunchError("The sandbox in which to try [limits] did not start.", "Run this again.")
        host = Host(stack, _ignore, lambda _: _ignore, _ignore, Prompts(), [], _ignore)
        limits.attend(unlaunched(profile, "app"), host, sandbox)
    return "systemd enforces them"


def _ignore(_: object) -> None:
    pass


def _upstream() -> str:
    Upstreams.named_in(os.environ)
    return "the proxy variables can be read"


def _port(profile: Profile, port: int) -> str:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        if folders.is_in_use(profile.name):
            return "in use while this profile is running"
        raise _done_without(
            f"Port {port} is to be published, and is taken on this machine.",
            "Stop the program that has it, or publish another port.",
        ) from None
    return "free to be published"
