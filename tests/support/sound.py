"""A PulseAudio of the test's own, whose speakers and microphone are null sinks."""

import array
import itertools
import math
import subprocess

from tests.support.parts import part
from tests.support.waiting import until

RATE = 48000
RAW = ("--raw", "--format=s16le", f"--rate={RATE}", "--channels=1", "--latency-msec=30")


class SoundServer:
    """The default output is `speakers`. The default input hears what is played into `room`."""

    def __init__(self, desktop, user):
        self.desktop = desktop
        self.socket = user.runtime / "pulse/native"
        desktop.env["XDG_RUNTIME_DIR"] = str(user.runtime)
        self.start()
        desktop.run("pactl", "set-default-sink", "speakers")
        desktop.run("pactl", "set-default-source", "room.monitor")

    def start(self):
        modules = [f"module-null-sink sink_name={name} rate={RATE} norewinds=1" for name in ("speakers", "room")]
        loads = [f"--load={module}" for module in (*modules, "module-native-protocol-unix")]
        options = ["-n", "--exit-idle-time=-1", "--use-pid-file=no"]
        self.process = self.desktop.spawn(part("PULSEAUDIO"), *options, *loads)
        until(self.socket.exists, "PulseAudio")

    def streams(self, kind):
        """How many `sink-inputs` or `source-outputs` are the sandbox's."""
        return self.desktop.run("pactl", "list", kind).count(b'application.name = "[sandboxed] probe"')

    def hum(self, hertz):
        file = self.desktop.folder / f"{hertz}.raw"
        second = array.array("h", (round(12000 * math.sin(math.tau * hertz * n / RATE)) for n in range(RATE)))
        file.write_bytes(second.tobytes() * 100)
        return self.desktop.spawn("pacat", "--device=room", *RAW, file)

    def listen(self, seconds=0.25, device="speakers"):
        recorder = self.desktop.spawn("parec", f"--device={device}.monitor", *RAW, stdout=subprocess.PIPE)
        with recorder:
            samples = array.array("h", recorder.stdout.read(round(seconds * RATE) * 2))
            recorder.kill()
        return samples


def pitch(samples):
    """To the nearest 20 Hz, and 0 for silence. Gaps and lost samples make it come out wrong."""
    rises = sum(before < 0 <= after for before, after in itertools.pairwise(samples))
    return round(rises * RATE / len(samples) / 20) * 20


def is_pure(samples, hertz):
    """Whether each sample follows from the two before it as in a sine wave, so that not one is lost or added."""
    factor, peak = 2 * math.cos(math.tau * hertz / RATE), max(samples)
    errors = (abs(a + c - factor * b) for a, b, c in zip(samples, samples[1:], samples[2:], strict=False))
    return peak > 0 and max(errors) < peak / 200
