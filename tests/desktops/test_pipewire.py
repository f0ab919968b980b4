"""Speakers and microphone under PipeWire."""

import json

import pytest

from tests.e2e.test_sound import HEAR, OPEN, PLAY, RAW
from tests.support.sound import RATE, SoundServer, is_pure, pitch
from tests.support.waiting import becomes, until


class PipeWire(SoundServer):
    def start(self):
        for program in ("pipewire", "wireplumber", "pipewire-pulse"):
            self.desktop.spawn(program)
            until((self.socket.parents[1] / "pipewire-0").exists, "PipeWire")
        until(self.socket.exists, "PipeWire's PulseAudio server")
        for name in ("speakers", "room"):
            self.desktop.run("pactl", "load-module", "module-null-sink", f"sink_name={name}", f"rate={RATE}")
        # It can keep a default only once WirePlumber is up.
        until(lambda: b"default" in self.desktop.run("pw-metadata", "--name", "default"), "WirePlumber")


@pytest.mark.parametrize("session", ["sway"], indirect=True)
def test_the_app_plays_and_records(session, start, user):
    desktop = session.start().x11
    user.write(".config/wireplumber/bluetooth.lua.d/90-enable-all.lua", "")  # WirePlumber 0.4 would need logind for it
    server = PipeWire(desktop, user)
    assert b"on PipeWire" in desktop.run("pactl", "info")
    app = start(profile="[permissions]\nspeakers = true\nmicrophone = true")
    app.page(PLAY)
    until(lambda: is_pure(server.listen(), 440), "an unbroken tone")
    assert (server.streams("sink-inputs"), server.streams("source-outputs")) == (1, 0)

    server.hum(880)
    assert app.page(OPEN % json.dumps(RAW)) == "audio"
    becomes(lambda: pitch(app.page(HEAR)), 880)
    assert server.streams("source-outputs") == 1
    app.page("track.stop()")
    becomes(lambda: server.streams("source-outputs"), 0)
