"""Speakers and microphone, with real Electron and a real PulseAudio."""

import json
import shutil

import psutil
import pytest

from tests.e2e.test_commands import refused
from tests.support.questions import Questions, answer, waiting
from tests.support.sound import SoundServer, is_pure, pitch
from tests.support.user import running
from tests.support.waiting import becomes, until

PLAY = """
  window.context = new AudioContext(); window.volume = new GainNode(context, {gain: 0.4});
  window.tone = new OscillatorNode(context, {frequency: 440});
  tone.connect(volume).connect(context.destination); tone.start()"""
RAW = {"echoCancellation": False, "noiseSuppression": False, "autoGainControl": False}
OPEN = "navigator.mediaDevices.getUserMedia({audio: %s}).then(m => (window.track = m.getTracks()[0]).kind, e => e.name)"
HEAR = """(async () => {
  const copy = track.clone(), samples = [];
  const reader = new MediaStreamTrackProcessor({track: copy, maxBufferSize: 100}).readable.getReader();
  while (samples.length < 12000) {
    const {value} = await reader.read(), part = new Float32Array(value.numberOfFrames);
    value.copyTo(part, {planeIndex: 0, format: "f32-planar"});
    samples.push(...part);
  }
  copy.stop();
  return samples;
})()"""


@pytest.fixture
def server(desktop, user):
    return SoundServer(desktop, user)


def pacats(app):
    return running(process for process, name in app.each(psutil.Process.name).items() if name == "pacat")


def switch(user, command, name):
    said = user.run("hermes-bwrap", command, "probe", name).output
    assert "The running launch has the new permission rules." in said and "restart" not in said, said


def test_speakers_play_rest_in_silence_end_at_a_revoke_and_give_no_microphone(start, server, user):
    app = start(profile="[permissions]\nspeakers = true\nmicrophone = false")
    assert pacats(app) == []
    app.page(PLAY)
    until(lambda: is_pure(server.listen(), 440), "an unbroken tone")
    assert server.streams("sink-inputs") == 1

    server.hum(1000)
    app.page(OPEN % json.dumps(RAW))
    assert max(app.page(HEAR)) < 0.001
    assert (server.streams("source-outputs"), waiting(user)) == (0, [])
    app.page("track.stop()")
    info = f"pactl --server=unix:{server.socket} info"
    server.desktop.run(*info.split())
    assert app.shell(info)[0] == app.shell("pactl info")[0] == 1

    app.page("volume.gain.value = 0")
    becomes(lambda: pacats(app), [])
    app.page("tone.frequency.value = 880; volume.gain.value = 0.4")
    until(lambda: is_pure(server.listen(), 880), "the next tone")

    switch(user, "revoke", "speakers")
    becomes(lambda: pacats(app), [])
    becomes(lambda: pitch(server.listen()), 0)
    assert (pacats(app), waiting(user)) == ([], [])
    switch(user, "grant", "speakers")
    until(lambda: is_pure(server.listen(), 880), "the tone after the grant")


def test_the_first_sound_and_the_first_recording_ask_and_nothing_crosses_until_allowed(start, server, desktop, user):
    questions = Questions(desktop, user)
    app = start()
    server.hum(1000)
    app.page("navigator.mediaDevices.enumerateDevices().then(devices => devices.length)")
    app.page(PLAY.replace("0.4", "0"))
    until(lambda: app.page("context.currentTime") > 0.5, "the app to play silence")
    assert waiting(user) == []

    app.page("volume.gain.value = 0.4")
    questions.await_one("Let probe play sound?")
    asked_at = app.page("context.currentTime")
    until(lambda: app.page("context.currentTime") > asked_at + 0.5, "the app to play on")
    assert (pitch(server.listen()), pacats(app), len(waiting(user))) == (0, [], 1)
    questions.press("Allow once")
    until(lambda: is_pure(server.listen(), 440), "the tone")
    assert "speakers" not in (user.home / ".config/hermes-bwrap/probe.toml").read_text()

    app.page(OPEN % json.dumps(RAW))
    assert max(app.page(HEAR)) < 0.001
    answer(user, "Let probe use the microphone?", "deny")
    app.page("track.stop()")
    app.page(OPEN % json.dumps(RAW))
    assert max(app.page(HEAR) + app.page(HEAR)) < 0.001
    assert (server.streams("source-outputs"), waiting(user)) == (0, [])

    switch(user, "grant", "microphone")
    until(lambda: is_pure(app.page(HEAR), 1000), "the recorded tone")
    switch(user, "revoke", "microphone")
    switch(user, "revoke", "speakers")
    becomes(lambda: pacats(app), [])
    assert max(app.page(HEAR)) < 0.001


def test_the_microphone_is_open_only_while_recording_and_gives_no_speakers(start, server):
    app = start(profile="[permissions]\nmicrophone = true\nspeakers = false")
    app.page(PLAY)
    hum = server.hum(1000)
    app.page("navigator.mediaDevices.enumerateDevices().then(devices => devices.length)")
    assert pacats(app) == []
    assert app.page(OPEN % json.dumps(RAW)) == "audio"
    until(lambda: is_pure(app.page(HEAR), 1000), "an unbroken tone")
    assert (server.streams("source-outputs"), server.streams("sink-inputs")) == (1, 0)
    assert app.page("context.currentTime") > 0 and pitch(server.listen()) == 0

    (recorder,) = [process for process, line in app.command_lines().items() if "AudioService" in line]
    recorder.suspend()
    becomes(lambda: server.streams("source-outputs"), 0)
    recorder.resume()
    until(lambda: is_pure(app.page(HEAR), 1000), "the tone again")

    app.page("track.stop()")
    becomes(lambda: server.streams("source-outputs"), 0)
    hum.kill()
    until(lambda: max(server.listen(device="room")) == 0, "the room to be quiet")
    app.page(OPEN % json.dumps(RAW))
    assert max(app.page(HEAR)) < 0.001
    app.page("track.stop()")

    server.hum(600)
    app.page(OPEN % json.dumps(RAW | {"autoGainControl": True}))  # any processing changes the length of its reads
    becomes(lambda: pitch(app.page(HEAR)), 600)


def test_both_at_once_and_nothing_outlives_a_killed_launcher(start, server):
    app = start(profile="[permissions]\nspeakers = true\nmicrophone = true")
    server.hum(1000)
    app.page(PLAY)
    app.page(OPEN % json.dumps(RAW))
    until(lambda: is_pure(app.page(HEAR), 1000), "the recorded tone")
    until(lambda: is_pure(server.listen(), 440), "the played tone")
    assert len(pacats(app)) == 2
    psutil.Process(server.process.pid).suspend()  # so that pacat has no reason of its own to end
    processes = app.descendants()
    app.process.kill()
    becomes(lambda: running(processes), [])


def test_without_a_sound_server_the_app_goes_on_and_the_user_is_told_and_not_asked(start, user):
    app = start(profile="[permissions]\nspeakers = true\nmicrophone = true")
    app.page(PLAY)
    app.page(OPEN % json.dumps(RAW))
    assert max(app.page(HEAR)) < 0.001
    until(lambda: "could not play sound" in app.output and "could not record" in app.output, "both complaints")
    until(lambda: app.page("context.currentTime") > 1, "the app's clock to run")

    file = user.home / ".config/hermes-bwrap/probe.toml"
    file.write_text(file.read_text().replace("speakers = true\nmicrophone = true", ""))
    switch(user, "grant", "menu-paste")  # which has the launch read the file
    unset_at = app.page("context.currentTime")
    until(lambda: app.page("context.currentTime") > unset_at + 1, "the app to play on")
    assert waiting(user) == []


@pytest.mark.parametrize("name", ["speakers", "microphone"])
def test_a_missing_program(user, probe, name):
    user.profile("probe", f'[app]\npath = "{probe}"\n[permissions]\n{name} = true')
    (user.home / "setpriv").symlink_to(shutil.which("setpriv"))
    user.profile("bare", f'[app]\npath = "{probe}"')
    launch = user.run("hermes-bwrap", "grant", "bare", name, env={"PATH": str(user.home)})
    refused(launch, f"permissions.{name}", "pacat", "apt install pulseaudio-utils")
    for program in ("bwrap", "weston", "xkbcomp", "Xvfb"):
        (user.home / program).symlink_to(shutil.which(program))
    launch = user.run("hermes-bwrap", "run", "probe", "--screenshot=a.png", env={"PATH": str(user.home)})
    assert launch.status == 0 and f"permissions.{name} needs the program pacat" in launch.output, launch.output
