"""Notifications: the app's titles and bodies, through a bus of its own that has nothing else on it."""

from pathlib import Path
from typing import TYPE_CHECKING

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions import desktop_service
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, Permission
from hermes_bwrap.permissions.reporting import Reports, left_out, switch_reports
from hermes_bwrap.profile.keys import ON_OFF, Key
from hermes_bwrap.sandbox.distributions import install_fix
from hermes_bwrap.sandbox.plan import RUNTIME, PlanFragment, variables

if TYPE_CHECKING:
    from hermes_bwrap.permissions.report_inputs import Examination

KEY = Key("permissions.notifications", switch=ON_OFF)
_NAME = "notifications"
_REASON = "notifications, as plain text under the profile's name"
_BUS = f"{RUNTIME}/bus"
_LIBRARIES = ("lib/*-linux-*", "lib64", "lib", "local/lib")  # in /usr


def _is_granted(grantee: Grantee) -> bool:
    return grantee.role == "app" and grantee.profile.permissions.notifications


def fragment(grantee: Grantee) -> PlanFragment:
    if not _is_granted(grantee):
        return PlanFragment()
    if not any(any(Path("/usr").glob(f"{folder}/libnotify.so.*")) for folder in _LIBRARIES):
        raise LaunchError(
            "permissions.notifications needs the library libnotify, without which Electron shows none.",
            f"Revoke notifications, or install it. {install_fix('libnotify')}",
        )
    bus = desktop_service.program(
        f"{desktop_service.HELPERS}/bus", _REASON, "notification_bus", _BUS, desktop_service.inside(_NAME)
    )
    address = variables(_REASON, DBUS_SESSION_BUS_ADDRESS=f"unix:path={_BUS}")
    return desktop_service.fragment(grantee, _NAME, _REASON) + PlanFragment(
        (bus,), address, companions=((bus.target,),)
    )


def prepare(grantee: Grantee, services: LaunchServices) -> None:
    def server() -> desktop_service.Serve:
        from hermes_bwrap.desktop.app_notifications import AppNotifications

        return AppNotifications(grantee.profile.name).serve

    if _is_granted(grantee):
        desktop_service.prepare(grantee, services, _NAME, server)


def _doctor(examination: "Examination") -> None:
    def check() -> str:
        try:
            fragment(Grantee(examination.profile, "app"))
        except LaunchError as error:
            raise left_out(error.cause, install_fix("libnotify")) from None
        return "Electron can show notifications"

    if KEY.value(examination.profile):
        examination.attempt("libnotify", check)


def _reports() -> Reports:
    return switch_reports(KEY, "show notifications", doctor=_doctor, notifies=KEY.value)


PERMISSION = Permission(fragment, prepare, keys=(KEY,), uses_desktop=True, reports=_reports)
