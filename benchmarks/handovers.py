"""How soon a dropped or chosen file can be read, and how soon a key comes through an input method."""

import os
import time

import pytest
from Xlib import X

from benchmarks.figures import report, rounds
from benchmarks.input import COUNTING, compare, shade_reader, timed_keys
from tests.support import input_methods
from tests.support.files import DragSource, uri_list
from tests.support.notices import Bus
from tests.support.portal import Chooser
from tests.support.waiting import until

SIZES = {"1 kB": 1 << 10, "10 GB": 10 << 30}
READ = "window.got = null, addEventListener('drop', () => dropped[0].slice(-9).text().then(() => got = Date.now())), 0"


def new_file(user, size):
    os.truncate(file := user.write(f"Documents/{time.time_ns()}", ""), size)
    return file


def report_sizes(what, measure):
    """The first hand-over of a launch also imports the code for it."""
    first = measure(SIZES["1 kB"])
    samples = {name: [measure(size) for _ in range(rounds(10))] for name, size in SIZES.items()}
    report(what, "ms", samples | {"the first of a launch": [first]}, False)


@pytest.mark.parametrize("confined", [True, False])
def test_drop(start, desktop, user, confined):
    app, source = start(confined=confined), DragSource(desktop)
    app.page(f"takeDrops(), {READ}")

    def measure(size):
        app.page("got = null")
        source.hover(uri_list(new_file(user, size)), app.window, 400, 300)
        released = time.time()
        desktop.x.xtest_fake_input(X.ButtonRelease, 1)
        desktop.x.sync()
        time.sleep(0.5)
        return until(lambda: app.page("got")) - released * 1000

    report_sizes(f"drop to the file's end read in the page, {'sandboxed' if confined else 'unconfined'}", measure)


def test_choice(start, desktop, user):
    chooser, app = Chooser(Bus(desktop, user)), start()

    def measure(size):
        chooser.paths = [new_file(user, size)]
        desktop.click(app.window, 400, 300)
        read = "fs.readSync(fs.openSync(chosen.filePaths[0]), Buffer.alloc(9))"
        answer = app.send(f"dialog.showOpenDialog(win, {{}}).then(chosen => ({read}, Date.now()))")
        time.sleep(0.5)
        return app.answer(answer) - chooser.answered_at * 1000

    report_sizes("the dialog's answer to the file read in the app", measure)


def test_key_through_an_input_method(start, desktop, user):
    with input_methods.ibus(Bus(desktop, user), "hangul"):
        ibus = {"GTK_IM_MODULE": "ibus", "IBUS_USE_PORTAL": "1"}
        apps = {"sandboxed": start(), "unconfined": start(confined=False, env=ibus)}
        for app in apps.values():
            app.page(f"{COUNTING}, text.addEventListener('compositionupdate', step)")
        delays = compare(desktop, apps, lambda app: timed_keys(desktop, shade_reader(desktop, app)), 5)
    report("key press to pixel, through IBus and its Hangul engine", "ms", delays)
