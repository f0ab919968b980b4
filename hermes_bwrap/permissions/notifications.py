"""Notifications: the app's titles and bodies, through a bus of its own."""

import os

from hermes_bwrap.permissions import desktop_service, service_switch
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, Permission
from hermes_bwrap.permissions.reporting import Reports
from hermes_bwrap.profile.keys import ON_OFF, Key
from hermes_bwrap.records import replace
from hermes_bwrap.sandbox.plan import PlanFragment

KEY = Key(
    "permissions.notifications",
    switch=ON_OFF,
    is_live=True,
    is_asked=True,
    title="Notifications",
    risk="It can put words of its choice on your screen.",
)
_NAME = "notifications"
_REASON = "notifications, as plain text under the profile's name, while you allow it"


def _missing() -> str | None:
    """Return "libnotify" if the host lacks it. Without it Electron shows no notification."""
    folders = ("lib64", "lib", "local/lib", *(f"lib/{name}" for name in os.listdir("/usr/lib") if "-linux-" in name))
    files = (f"/usr/{folder}/libnotify.so.{version}" for version in (4, 5, 1) for folder in folders)  # as in Electron
    return None if any(map(os.path.exists, files)) else "libnotify"


_SERVICE = service_switch.Service(KEY, "show notifications", _missing, is_stream=False)


def fragment(grantee: Grantee) -> PlanFragment:
    if not _SERVICE.is_offered(grantee):
        return PlanFragment()
    server = desktop_service.on_bus("notification_bus", desktop_service.inside(_NAME))
    return desktop_service.fragment(grantee, _NAME, _REASON) + server


def prepare(grantee: Grantee, services: LaunchServices) -> None:
    service_switch.prepare(_SERVICE, grantee, services)


def _reports() -> Reports:
    words = _SERVICE.action
    return replace(
        _SERVICE.reports(words, words, "libnotify", lambda: "Electron can show notifications"), notifies=KEY.value
    )


PERMISSION = Permission(fragment, prepare, keys=(KEY,), uses_desktop=True, reports=_reports)
