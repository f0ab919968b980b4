"""What speakers and microphone share: ALSA devices that are pipes. Chromium uses ALSA where it finds no PulseAudio."""

from typing import TYPE_CHECKING

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.permission import Grantee, LaunchServices
from hermes_bwrap.permissions.reporting import left_out
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.keys import Key
from hermes_bwrap.sandbox.distributions import install_fix
from hermes_bwrap.sandbox.guest.samples import CHANNELS, PACKET_FRAMES, RATE
from hermes_bwrap.sandbox.plan import PlanFragment, Text
from hermes_bwrap.sandbox.programs import require

if TYPE_CHECKING:
    from hermes_bwrap.desktop.sound import Sound
    from hermes_bwrap.permissions.report_inputs import Examination

_DEFAULT = "pcm.!default { type asym; playback.pcm speakers; capture.pcm microphone }\n"


def device(name: str, files: str, reason: str) -> PlanFragment:
    """Return the fragment that defines an ALSA device. `files` is the file plugin's settings for the samples' path."""
    for program in ("pacat", "setpriv"):
        if not directories.which(program):
            raise LaunchError(
                f"permissions.{name} needs the program {program}, which was not found.",
                f"Revoke {name}, or install it. {install_fix(program)}",
            )
    definition = f"""pcm.{name} {{
    type plug
    slave {{
        format S16_LE; rate {RATE}; channels {CHANNELS}
        pcm {{ type file; format raw; {files}; slave.pcm {{ type null }} }}
    }}
}}
"""
    return PlanFragment(
        (Text(f"/etc/alsa/conf.d/{name}.conf", reason, definition), Text("/etc/asound.conf", reason, _DEFAULT)),
        # Chromium's streams block in turn on one thread, so they keep time only if their packets are equally long.
        arguments=(f"--audio-buffer-size={PACKET_FRAMES}",),
    )


def sound(grantee: Grantee, services: LaunchServices) -> "Sound":
    """Return the host's end of the grantee's sound. Call it on the event loop."""
    from hermes_bwrap.desktop.sound import Sound

    return Sound(grantee.profile.name, services.say)


def doctor(key: Key, examination: "Examination") -> None:
    """Add the row for the host's sound programs to `doctor`, if the key is on."""

    def check() -> str:
        try:
            return f"{require('pacat')}, started by {require('setpriv')}"
        except LaunchError as error:
            raise left_out(error.cause, error.fix) from None

    if key.value(examination.profile):
        examination.attempt("sound", check)
