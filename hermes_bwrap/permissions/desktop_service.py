"""What the desktop's permissions share: a socket that leads to the launcher, and a guest program at its inner end."""

import socket
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager

from hermes_bwrap.permissions.permission import Grantee, LaunchServices
from hermes_bwrap.sandbox import programs
from hermes_bwrap.sandbox.plan import RUNTIME, SOCKETS, PlanFragment, ReadOnly, Text, variables

HELPERS = "/sandbox/helpers"
BUS = f"{RUNTIME}/bus"

Serve = Callable[[socket.socket], Awaitable[None]]


def fragment(grantee: Grantee, name: str, reason: str) -> PlanFragment:
    """Return the mount of the service's socket."""
    return PlanFragment((ReadOnly(inside(name), reason, grantee.socket(name)),))


def inside(name: str) -> str:
    """Return the path of the service's socket inside the sandbox."""
    return f"{SOCKETS}/{name}"


def on_bus(module: str, launcher: str) -> PlanFragment:
    """Return the fragment that puts one of the guest's modules on the app's own session bus."""
    return PlanFragment(
        variables=variables("its own session bus", DBUS_SESSION_BUS_ADDRESS=f"unix:path={BUS}"),
        preparations=((f"guest.{module}", BUS, launcher),),
    )


def program(target: str, reason: str, module: str, *arguments: str) -> Text:
    """Return an executable script that calls `main` in one of the guest's modules."""
    call = f"guest.{module}.main({', '.join(map(repr, arguments))})"
    lines = (f"#!{programs.GUEST_PYTHON} -IS", f"import sys; sys.path.append('/sandbox'); import guest.{module}", call)
    return Text(target, reason, "\n".join(lines) + "\n", 0o555)


def prepare(grantee: Grantee, services: LaunchServices, name: str, server: Callable[[], Serve]) -> None:
    """Listen on the service's socket. `server` is called at the first connection, and returns the handler."""

    def serving(listener: socket.socket) -> AbstractContextManager[None]:
        from hermes_bwrap.desktop import socket_server

        return socket_server.serving(listener, server())

    services.serve_later(grantee.socket(name), serving)
