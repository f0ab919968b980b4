"""The display, and the desktop's services through which the user is asked."""

import os
import shutil

from hermes_bwrap.desktop import bus, notifications
from hermes_bwrap.display.host.server import Extension, Server
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.catalogue import roles, unlaunched
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.proof.doctor.programs import optional
from hermes_bwrap.proof.doctor.report import Report, Shortfall
from hermes_bwrap.proof.host_display import ask_display
from hermes_bwrap.sandbox.distributions import install_fix

EXTENSIONS = ("MIT-SHM", "XKEYBOARD", "RENDER", "XFIXES")
BUS_SECONDS = 2


def examine(report: Report, profile: Profile | None) -> None:
    report.attempt("display", _display)
    if profile is None:
        return
    links = profile.permissions.links == "ask"
    asks = links or any(unlaunched(profile, role).settings.network.ask for role in roles(profile))
    if asks or profile.permissions.notifications:
        report.attempt("notifications", lambda: _notification_server(asks))
    if links:
        report.attempt("xdg-open", lambda: optional("xdg-open", "links need it"))


def _display() -> str:
    if os.environ.get("WAYLAND_DISPLAY") and not os.environ.get("DISPLAY"):
        fix = "Turn Xwayland on in your compositor, and log in again."
        raise LaunchError(
            "This is a Wayland session without Xwayland: DISPLAY is not set.",
            fix if shutil.which("Xwayland") else f"{fix} It is not installed. {install_fix('Xwayland')}",
        )
    return ask_display(_extensions)


def _extensions(server: Server) -> str:
    for name in EXTENSIONS:
        Extension(server, name)
    return f"the X server at {server.address.name} has {', '.join(EXTENSIONS)}"


def _notification_server(asks: bool) -> str:
    answer = bus.call(*notifications.GET_CAPABILITIES, seconds=BUS_SECONDS, returns="as")
    if answer is None:
        cause = "No notification server answers, so none is shown and every question about a host or link is a no."
    elif asks and "actions" not in answer[0]:
        cause = "The notification server has no buttons, so every question about a host or link is a no."
    else:
        return "a server answers on the session bus"
    raise Shortfall(cause, f"Start one, such as dunst. {install_fix('dunst')}")
