"""What speakers and microphone share: ALSA devices that are pipes. Chromium uses ALSA where it finds no PulseAudio."""

from hermes_bwrap.profile import directories
from hermes_bwrap.sandbox.guest.samples import CHANNELS, RATE
from hermes_bwrap.sandbox.plan import PlanFragment, Text
from hermes_bwrap.sandbox.programs import require

_DEFAULT = "pcm.!default { type asym; playback.pcm speakers; capture.pcm microphone }\n"


def missing() -> str | None:
    """Return a program that sound needs on the host, and that is not there."""
    return next((name for name in ("pacat", "setpriv") if not directories.which(name)), None)


def found() -> str:
    """Return the host's programs, in the words of `doctor`."""
    return f"{require('pacat')}, started by {require('setpriv')}"


def device(name: str, files: str, reason: str) -> PlanFragment:
    """Return the fragment that defines an ALSA device. `files` is the file plugin's settings for the samples' path."""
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
    )
