"""Check the display, GTK, and the notification server."""

import os

from hermes_bwrap.desktop import bus, gtk_process, notifications
from hermes_bwrap.display.host import query
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions import registry
from hermes_bwrap.permissions.reporting import Advisory
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.proof.doctor.report import Report
from hermes_bwrap.sandbox.distributions import install_fix

BUS_SECONDS = 2


def examine(report: Report, profile: Profile | None) -> None:
    report.attempt("display", _display)
    if profile is None:
        return
    has_gtk = gtk_process.is_installed()
    report.attempt("GTK", lambda: _gtk(has_gtk))
    asks = any(reports.asks(profile) for reports in registry.reports())
    if asks or any(reports.notifies(profile) for reports in registry.reports()):
        report.attempt("notifications", lambda: _notification_server(asks and not has_gtk))


def _display() -> str:
    if os.environ.get("WAYLAND_DISPLAY") and not os.environ.get("DISPLAY"):
        fix = "Turn Xwayland on in your compositor, and log in again."
        raise LaunchError(
            "This is a Wayland session without Xwayland: DISPLAY is not set.",
            fix if directories.which("Xwayland") else f"{fix} It is not installed. {install_fix('Xwayland')}",
        )
    return f"the X server at {query.require_extensions()} has {', '.join(query.EXTENSIONS)}"


def _gtk(is_installed: bool) -> str:
    if not is_installed:
        cause = "Without GTK 4 and libadwaita 1.2 there is no panel, a question needs a notification with buttons, "
        cause += "and a file dialog needs the desktop's portal."
        raise Advisory(cause, gtk_process.fix())
    return "the panel and the question window can open"


def _notification_server(asks: bool) -> str:
    answer = bus.call(*notifications.GET_CAPABILITIES, seconds=BUS_SECONDS, returns="as")
    if answer is None:
        cause = f"No notification server answers, so none is shown{' and every question is a no' if asks else ''}."
    elif asks and "actions" not in answer[0]:
        cause = "The notification server has no buttons, so every question is a no."
    else:
        return "a server answers on the session bus"
    raise Advisory(cause, f"Start one, such as dunst. {install_fix('dunst')}")
