"""Speakers: the app's samples are played on the host's default output."""

import functools

from hermes_bwrap.permissions import alsa, desktop_service
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, Permission
from hermes_bwrap.permissions.reporting import (
    Reports,
    switch_reports,
)
from hermes_bwrap.profile.keys import ON_OFF, Key
from hermes_bwrap.sandbox.plan import PlanFragment

KEY = Key("permissions.speakers", switch=ON_OFF)
_NAME = "speakers"
_REASON = "the speakers, as plain samples"


def fragment(grantee: Grantee) -> PlanFragment:
    if grantee.role != "app":
        return PlanFragment()
    if not grantee.profile.permissions.speakers:
        # The flag gives Chromium fake devices, so that videos still play. It would hide the microphone too.
        return (
            PlanFragment()
            if grantee.profile.permissions.microphone
            else PlanFragment(arguments=("--disable-audio-output",))
        )
    player = desktop_service.program(
        f"{desktop_service.HELPERS}/{_NAME}", _REASON, _NAME, desktop_service.inside(_NAME)
    )
    device = alsa.device(_NAME, f'file "|exec {player.target}"', _REASON)
    return (
        desktop_service.fragment(grantee, _NAME, _REASON)
        + device
        + PlanFragment((player,), arguments=(f"--alsa-output-device={_NAME}",))
    )


def prepare(grantee: Grantee, services: LaunchServices) -> None:
    if grantee.role == "app" and grantee.profile.permissions.speakers:
        desktop_service.prepare(grantee, services, _NAME, lambda: alsa.sound(grantee, services).play)


def _reports() -> Reports:
    return switch_reports(KEY, "play sound", doctor=functools.partial(alsa.doctor, KEY))


PERMISSION = Permission(fragment, prepare, keys=(KEY,), uses_desktop=True, reports=_reports)
