"""How soon the panel shows a profile, and how long its main loop keeps a screen reader waiting under load."""

import time

import pytest

from benchmarks.figures import report, rounds, seconds_until
from tests.support.accessible import ScreenReader

EVENTS, FILES = 10_000, 5_000
FLOOD = f"curl -s -o /dev/null 'http://host-[1-{EVENTS}].invalid/'"


@pytest.fixture
def reader(desktop, user):
    user.sit_at(desktop)
    return ScreenReader(desktop, user)


def waits_until(reader, condition):
    """The time of each answer to a screen reader, which GTK gives from its main loop."""
    tab, waits = reader.find("Access", "tab"), []
    while not condition():
        started = time.monotonic()
        reader.has(tab, "sensitive")
        waits.append((time.monotonic() - started) * 1000)
        time.sleep(0.016)
    return {"each": waits, "the longest": [max(waits)]}


def test_opening(user, desktop, reader):
    def opening():
        started, panel = time.monotonic(), user.start("hermes-bwrap", "panel")
        taken = seconds_until(lambda: "Sandbox of Hermes" in map(desktop.title, desktop.windows()), started)
        desktop.press_close_button(desktop.windows()[0])
        panel.wait()
        desktop.await_windows(0)
        return taken * 1000

    report("the panel shows a profile", "ms", {"from the command": [opening() for _ in range(rounds(10) + 1)][1:]})


def test_load(start, user, desktop, reader):
    for number in range(FILES):
        user.write(f"site/{number % 100}/{number}", "old\n" * 20)
    app = start(profile="[projects]\npaths = ['~/site']\n[app.network]\nask = false")
    user.start("hermes-bwrap", "panel", "probe")
    reader.click("Activity", "tab")
    flood = app.send(f'new Promise(done => require("child_process").exec("{FLOOD}", () => done(0)))')
    report(f"the panel's answers during {EVENTS} refusals", "ms", waits_until(reader, flood.exists), False)

    assert app.shell(f"cd {user.home}/site; sed -i 1s/old/new/ */*")[0] == 0
    undo, started = next(each for each in reader.widgets() if each.name == "Undo all"), time.monotonic()
    reader.click("Changes", "tab")
    seconds_until(lambda: not reader.has(undo, "sensitive"), started)
    waits = waits_until(reader, lambda: reader.has(undo, "sensitive"))
    report(f"the panel lists {FILES} changed files", "s", {"from the click": [time.monotonic() - started]})
    report("its answers meanwhile", "ms", waits, False)
    window, x, y = reader.middle(undo)
    desktop.point(window, x, y // 3)
    wheel = desktop.spawn("xdotool", "click", "--repeat", "200", "--delay", "16", "5")
    report("its answers while that list scrolls", "ms", waits_until(reader, lambda: wheel.poll() is not None), False)
    assert f"{FILES:,} changed" in reader.text()
