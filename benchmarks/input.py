"""How the window feels: keys, scrolling and pasting, timed at the X server, where the user would see them."""

import random
import time

import pytest
from Xlib import X

from benchmarks import traffic
from benchmarks.figures import in_turn, report, seconds_until
from tests.support.waiting import becomes, until

CONTROL, KEY_A, KEY_V = 37, 38, 55
SIZE = {"width": 1200, "height": 800}
# The corner's shade counts the keys, or the frames.
COUNTING = "window.count = 0, window.step = () => corner.style.background = `rgb(${++count % 256}, 0, 0)`, 0"
LONG_PAGE = """
const lines = document.createElement('main');
lines.style = 'position: static; display: block; background: white; padding-left: 30px';
lines.innerHTML = '<p>' + 'The five boxing wizards jump quickly. '.repeat(20).concat('<p>').repeat(1000);
document.body.prepend(lines), text.blur(), 0
"""
SCROLL = """
new Promise(done => {
  const end = performance.now() + 2600;
  scrollTo(0, 0);
  const frame = now => (scrollBy(0, 20), step(), now < end ? requestAnimationFrame(frame) : done(0));
  requestAnimationFrame(frame);
})
"""


@pytest.fixture
def server():
    with traffic.server() as port:
        yield port


@pytest.fixture
def apps(start, server):
    profile = f"[app.network]\nallow = ['127.0.0.1:{server}']"
    apps = {"sandboxed": start(window=SIZE, profile=profile), "unconfined": start(window=SIZE, confined=False)}
    for app in apps.values():
        app.page(COUNTING)
    return apps


def compare(desktop, apps, measure, count):
    def arm(app):
        desktop.activate(app.window)
        becomes(lambda: app.page("document.hasFocus()"), True)
        time.sleep(0.3)
        return measure(app)

    return in_turn({name: lambda app=app: arm(app) for name, app in apps.items()}, count)


def shade_reader(desktop, app):
    window = desktop.x.create_resource_object("window", app.window)
    return lambda: window.get_image(5, 5, 1, 1, X.ZPixmap, 0xFFFFFFFF).data


def key_delays(desktop, app):
    app.page("text.onkeydown = () => (step(), true), 0")
    return timed_keys(desktop, shade_reader(desktop, app))


def timed_keys(desktop, shade):
    delays = []
    for _ in range(20):
        time.sleep(random.uniform(0.08, 0.16))  # a typist's pace, and out of step with the frames
        before, pressed = shade(), time.monotonic()
        desktop.press(KEY_A)
        delays.append(seconds_until(lambda: shade() != before, pressed, every=0.0005) * 1000)
    return delays


def test_key_to_pixel(desktop, apps):
    report("key press to pixel", "ms", compare(desktop, apps, lambda app: key_delays(desktop, app), 5))


def test_key_to_pixel_during_a_download(desktop, apps, server):
    def measure(app):
        fetch = f"['-sf', '--noproxy', '', '-o', '/dev/null', 'http://127.0.0.1:{server}/{1 << 50}']"
        app.ask(f"globalThis.download = require('child_process').spawn('curl', {fetch}), 0")
        delays = key_delays(desktop, app)
        assert app.ask("download.exitCode === null && download.kill()")
        return delays

    report("key press to pixel, during a download at full speed", "ms", compare(desktop, apps, measure, 5))


def test_key_to_pixel_during_a_flood(desktop, start):
    app = start(profile=f'[app.network]\nask = false\n[app.files]\nread = ["{traffic.__file__}"]')
    app.page(COUNTING)
    delays = {"idle": key_delays(desktop, app)}
    app.ask(f"require('child_process').spawn('{traffic.PROGRAM[0]}', {[*traffic.PROGRAM[1:], 'flood']}), 0")
    time.sleep(2)
    delays = {"during the flood": [delay for _ in range(3) for delay in key_delays(desktop, app)]} | delays
    report("key press to pixel, during a flood of refused requests", "ms", delays)


def test_scrolling(desktop, apps):
    def measure(app):
        shade, scrolling = shade_reader(desktop, app), app.send(f"page({SCROLL!r})")
        time.sleep(0.4)
        seen, started = set(), time.monotonic()
        while time.monotonic() - started < 2:
            seen.add(shade())
            time.sleep(0.003)
        app.answer(scrolling)
        return (len(seen) - 1) / 2

    for app in apps.values():
        app.page(LONG_PAGE)
    report("frames on the screen while scrolling, 1200 by 800", "per second", compare(desktop, apps, measure, 6))


def test_paste(desktop, apps):
    def paste(app):
        desktop.copy(text := str(time.time_ns()))
        time.sleep(0.05)
        pressed = time.time()
        desktop.press(CONTROL, KEY_V)
        time.sleep(0.1)
        _, arrived = until(lambda: (got := app.page("window.got")) and got[0] == text and got)
        return arrived - pressed * 1000

    for app in apps.values():
        app.page("text.oninput = () => (window.got = [text.value, Date.now()], text.value = ''), 0")
    report("Ctrl+V to text in the page", "ms", compare(desktop, apps, lambda app: [paste(app) for _ in range(20)], 5))
