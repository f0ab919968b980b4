"""The microphone: samples from the host's default input, which is open only while the app records."""

from hermes_bwrap.permissions import alsa, desktop_service, service_switch
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, Permission
from hermes_bwrap.permissions.reporting import Reports
from hermes_bwrap.profile.keys import ON_OFF, Key
from hermes_bwrap.sandbox.plan import RUNTIME, PlanFragment

KEY = Key(
    "permissions.microphone",
    switch=ON_OFF,
    is_live=True,
    is_asked=True,
    title="Microphone",
    risk="It can listen at any time, with no further question.",
)
_SERVICE = service_switch.Service(KEY, "use the microphone", alsa.missing, is_stream=True)
_NAME = "microphone"
_REASON = "the microphone, as plain samples, while you allow it"
PIPE, ECHO = f"{RUNTIME}/{_NAME}", f"{RUNTIME}/{_NAME}-echo"


def fragment(grantee: Grantee) -> PlanFragment:
    if not _SERVICE.is_offered(grantee):
        return PlanFragment()
    device = alsa.device(_NAME, f'file "{ECHO}"; infile "{PIPE}"', _REASON)
    own = PlanFragment(
        arguments=(f"--alsa-input-device={_NAME}",),  # Chromium lists only the devices of sound cards, and this one
        preparations=(("guest.microphone_pipes", PIPE, ECHO, desktop_service.inside(_NAME)),),
    )
    return desktop_service.fragment(grantee, _NAME, _REASON) + device + own


def prepare(grantee: Grantee, services: LaunchServices) -> None:
    service_switch.prepare(_SERVICE, grantee, services)


def suspend(services: LaunchServices, is_suspended: bool) -> None:
    if switch := services.shared(service_switch.switches).get(_NAME):
        switch.suspend(is_suspended)


def _reports() -> Reports:
    return _SERVICE.reports("record sound at any time", "record from the microphone", "sound", alsa.found)


PERMISSION = Permission(fragment, prepare, keys=(KEY,), uses_desktop=True, reports=_reports)
