"""Speakers: the app's samples are played on the host's default output."""

from hermes_bwrap.permissions import alsa, desktop_service, service_switch
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, Permission
from hermes_bwrap.permissions.reporting import Reports
from hermes_bwrap.profile.keys import ON_OFF, Key
from hermes_bwrap.sandbox.guest.samples import PACKET_FRAMES
from hermes_bwrap.sandbox.plan import PlanFragment

KEY = Key(
    "permissions.speakers", switch=ON_OFF, is_live=True, is_asked=True, title="Speakers", risk="It can play any sound."
)
_SERVICE = service_switch.Service(KEY, "play sound", alsa.missing, is_stream=True)
_NAME = "speakers"
_REASON = "the speakers, as plain samples, while you allow it"


def fragment(grantee: Grantee) -> PlanFragment:
    if not _SERVICE.is_offered(grantee):
        # The flag gives Chromium fake devices, so that videos still play.
        return PlanFragment(arguments=("--disable-audio-output",) if grantee.role == "app" else ())
    player = desktop_service.program(
        f"{desktop_service.HELPERS}/{_NAME}", _REASON, _NAME, desktop_service.inside(_NAME)
    )
    device = alsa.device(_NAME, f'file "|exec {player.target}"', _REASON)
    # Chromium's streams block in turn on one thread, so they keep time only if their packets are equally long.
    arguments = (f"--alsa-output-device={_NAME}", f"--audio-buffer-size={PACKET_FRAMES}")
    return desktop_service.fragment(grantee, _NAME, _REASON) + device + PlanFragment((player,), arguments=arguments)


def prepare(grantee: Grantee, services: LaunchServices) -> None:
    service_switch.prepare(_SERVICE, grantee, services)


def _reports() -> Reports:
    return _SERVICE.reports("play sound", "play sound", "sound", alsa.found)


PERMISSION = Permission(fragment, prepare, keys=(KEY,), uses_desktop=True, reports=_reports)
