"""The gates of a real launch, against a second client in the app's sandbox and against a false Weston."""

import re
import shutil
import sys
from pathlib import Path

import psutil
import pytest
from pywayland.client import Display

from hermes_bwrap.display.wayland_gate.gate import MAX_CLIENTS
from hermes_bwrap.display.wayland_gate.registry import FROM_GATE, FROM_WESTON
from hermes_bwrap.display.wayland_gate.surfaces import MAX_KEPT_DESCRIPTORS
from hermes_bwrap.display.weston import SLOTS
from hermes_bwrap.sandbox import sockets
from tests.support.parts import ROOT
from tests.support.waiting import becomes, past_the_gesture, until

SCRIPTS = ROOT / "tests/display"
SPARE_DESCRIPTORS = 8
SPARE_MEGABYTES = 16


class SecondClient:
    def __init__(self, app, scene):
        self._home = app.app_home
        shutil.copy(SCRIPTS / "second_client.py", self._home)
        (self._home / "said").write_text("")
        (self._home / "go").unlink(missing_ok=True)
        self._heard = 0
        assert app.shell(f"/usr/bin/python3 ~/second_client.py {scene} >/dev/null 2>&1 &") == (0, "")

    def says(self):
        lines = until(lambda: (self._home / "said").read_text().split("\n")[self._heard : -1], "the second client")
        self._heard += 1
        return lines[0]

    def go(self):
        (self._home / "go").touch()

    def leave(self):
        (self._home / "leave").touch()
        until(lambda: not (self._home / "leave").exists(), "the second client to leave")


def peak_megabytes(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


@pytest.fixture
def app(start, desktop):
    """Whatever the test does, the launcher must stay small, and the app must still take keys and close."""
    app = start()
    app.launcher = psutil.Process(app.process.pid)
    app.descriptors, megabytes = app.launcher.num_fds(), peak_megabytes(app.launcher)
    yield app
    assert desktop.await_windows(1) == [app.window]
    until(lambda: app.launcher.num_fds() <= app.descriptors + SPARE_DESCRIPTORS, "the descriptors to be closed")
    assert peak_megabytes(app.launcher) < megabytes + SPARE_MEGABYTES
    desktop.activate(app.window)
    app.page("text.value = ''")
    desktop.do("type", "still here")
    becomes(lambda: app.page("text.value"), "still here")
    desktop.press_close_button(app.window)
    assert (app.wait(), app.events()) == (0, ["quit"]), app.output


def test_a_client_that_breaks_a_rule_is_told_why_and_ended_alone(app, user):
    for scene, reason in {
        "malformed": "a message cannot be 6 bytes long",
        "unknown_object": "there is no object 777",
        "hidden_global": "is not on offer",
        "stray_descriptors": "too many descriptors",
        "endless_windows": "too many of xdg_toplevel",
        "refused_by_weston": "invalid size",
    }.items():
        client = SecondClient(app, scene)
        assert re.match(f"ended: .*({reason})", client.says()), scene
        assert reason in (user.state("probe") / "display.log").read_text()
        client.leave()


@pytest.mark.parametrize(
    ("scene", "outcome", "descriptors"),
    [
        ("messages", "served", 0),
        ("pools", "served", MAX_KEPT_DESCRIPTORS),
        ("connections", "ended: hung up", 2 * MAX_CLIENTS),
        ("deaf", "ended: hung up", 0),
        ("extremes", "served", 12),
    ],
)
def test_a_flood_is_served_within_bounds_or_ended(app, scene, outcome, descriptors):
    client = SecondClient(app, scene)
    assert client.says() == outcome
    assert app.launcher.num_fds() <= app.descriptors + descriptors + SPARE_DESCRIPTORS
    client.leave()


def test_after_a_flood_of_titles_the_last_one_shows(app, desktop):
    client = SecondClient(app, "titles")
    assert client.says() == "served"
    becomes(lambda: desktop.title(desktop.windows()[-1]), f"[sandboxed] {'9' * 199}…")
    client.leave()


def test_a_flood_of_cursors_does_not_pile_up_in_the_launcher(app, desktop):
    client = SecondClient(app, "cursors")
    assert client.says() == "drawn"
    desktop.click(desktop.await_windows(2)[-1], 50, 50)
    client.go()
    assert client.says() == "served"
    desktop.x.xfixes_query_version()
    becomes(lambda: desktop.x.xfixes_get_cursor_image(desktop.root).width, 128)
    client.leave()


def test_a_flood_of_windows_gets_no_more_than_the_slots(app, desktop):
    client = SecondClient(app, "windows")
    assert client.says() == "served"
    desktop.await_windows(SLOTS)
    client.leave()


@pytest.mark.parametrize("held_back", [False, True])
def test_full_screen_cannot_be_saved_up_for_later(app, desktop, held_back):
    desktop.do("keydown", "Right")  # it repeats, so there is input however long the client takes
    client = SecondClient(app, "full_screen")
    assert client.says() == "opened"
    if held_back:
        desktop.do("keyup", "Right")
        past_the_gesture()
    client.go()
    assert client.says() == "served"
    states = desktop.states(desktop.await_windows(2)[-1])
    desktop.do("keyup", "Right")
    client.leave()
    assert ("FULLSCREEN" in states) != held_back


def test_a_real_client_sees_the_allowed_globals_and_no_other(app, user):
    (path,) = user.runtime.glob("*/wayland")
    connection, seen = sockets.connect(path), []
    with Display(connection.detach()) as display:
        registry = display.get_registry()
        registry.dispatcher["global"] = lambda _registry, _name, interface, _version: seen.append(interface)
        display.roundtrip()
    assert sorted(seen) == sorted([*FROM_WESTON, *FROM_GATE])


def test_a_weston_that_reads_the_screen_ends_the_launch(user, desktop, probe):
    weston = user.write("false/weston", (SCRIPTS / "false_weston.py").read_text(), 0o755)
    address = f"/tmp/.X11-unix/X{desktop.env['DISPLAY'][1:]}"
    assert desktop.run(sys.executable, weston, "--direct", address, desktop.cookie.hex()) == b"atom 1\nimage bytes 4\n"

    user.sit_at(desktop)
    user.profile("probe", f'[app]\npath = "{probe}"\n')
    launch = user.run("hermes-bwrap", "run", "probe", env={"PATH": f"{weston.parent}:{user.env['PATH']}"})
    assert launch.status != 0 and "Traceback" not in launch.output
    assert "The X gate cut Weston off: request 73 is not on the allow-list." in launch.output
    log = (user.state("probe") / "weston.log").read_text()
    assert "atom 1" in log and "image bytes" not in log
