"""The microphone: samples from the host's default input, which is open only while the app records."""

import functools

from hermes_bwrap.permissions import alsa, desktop_service
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, Permission
from hermes_bwrap.permissions.reporting import (
    Reports,
    switch_reports,
)
from hermes_bwrap.profile.keys import ON_OFF, Key
from hermes_bwrap.sandbox.plan import RUNTIME, PlanFragment

KEY = Key("permissions.microphone", switch=ON_OFF)
_NAME = "microphone"
_REASON = "the microphone, as plain samples"
_PIPE, _ECHO = f"{RUNTIME}/{_NAME}", f"{RUNTIME}/{_NAME}-echo"


def _is_granted(grantee: Grantee) -> bool:
    return grantee.role == "app" and grantee.profile.permissions.microphone


def fragment(grantee: Grantee) -> PlanFragment:
    if not _is_granted(grantee):
        return PlanFragment()
    feeder = desktop_service.program(
        f"{desktop_service.HELPERS}/{_NAME}", _REASON, _NAME, _PIPE, _ECHO, desktop_service.inside(_NAME)
    )
    device = alsa.device(_NAME, f'file "{_ECHO}"; infile "{_PIPE}"', _REASON)
    # Chromium lists only the devices of sound cards, and this one.
    own = PlanFragment((feeder,), arguments=(f"--alsa-input-device={_NAME}",), companions=((feeder.target,),))
    return desktop_service.fragment(grantee, _NAME, _REASON) + device + own


def prepare(grantee: Grantee, services: LaunchServices) -> None:
    if _is_granted(grantee):
        desktop_service.prepare(grantee, services, _NAME, lambda: alsa.sound(grantee, services).record)


def _reports() -> Reports:
    return switch_reports(
        KEY, "record sound at any time", "record from the microphone", doctor=functools.partial(alsa.doctor, KEY)
    )


PERMISSION = Permission(fragment, prepare, keys=(KEY,), uses_desktop=True, reports=_reports)
