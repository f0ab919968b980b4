"""However a launch ends, the app may save, nothing is left, and the next launch works."""

import os
import signal

import pytest

from hermes_bwrap.launch import supervisor, window_lifetime
from tests.support.parts import with_agent
from tests.support.user import running
from tests.support.waiting import becomes, past_the_gesture, until

VETO = "win.on('close', e => e.preventDefault()), app.on('before-quit', e => e.preventDefault()), 0"


ENDINGS = {
    # How it ends, what is said, and whether the app can still save.
    "close": (lambda app, desktop: desktop.press_close_button(app.window), None, True),
    "ctrl-c": (lambda app, _: os.killpg(app.process.pid, signal.SIGINT), None, True),
    "term": (lambda app, _: app.process.terminate(), None, True),
    "hang-up": (lambda app, _: os.killpg(app.process.pid, signal.SIGHUP), None, True),
    "launcher": (lambda app, _: app.process.kill(), "", False),
    "weston": (lambda app, _: app.find("weston", "--backend").kill(), "Weston was killed by SIGKILL", True),
    "app": (lambda app, _: app.find("probe/electron").kill(), "The app was killed by SIGKILL", False),
    "app's bwrap": (lambda app, _: app.find("probe/electron").parent().parent().kill(), "The app was killed", False),
    "agent": (lambda app, _: app.find("start-agent", "serve").kill(), "The agent was killed by SIGKILL", True),
    "x server": (lambda _, desktop: desktop.server.kill(), "The X server went away", True),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_every_ending(start, user, desktop, ending):
    end, message, can_save = ENDINGS[ending]
    app = start(profile=with_agent())
    assert app.ask("fetch('http://127.0.0.1:9119/api/status').then(r => r.status)") == 200
    app.shell("setsid sh -c 'trap \"\" TERM HUP; sleep 987 & wait' >/dev/null 2>&1 &")
    until(lambda: app.find("sleep 987"), "the detached grandchild")
    processes = app.descendants()
    app.page("localStorage.last = 'write'")
    end(app, desktop)

    status = app.wait()
    if ending == "launcher":
        becomes(lambda: running(processes), [])
        assert len(list(user.runtime.iterdir())) == 1
    else:
        assert running(processes) == []
        assert list(user.runtime.iterdir()) == []
    assert (status == 0) == (message is None), app.output
    assert (message or "") in app.output
    assert "Traceback" not in app.output
    if ending in ("weston", "app", "agent"):
        log = (user.state("probe") / f"{ending}.log").read_text()
        assert log.splitlines()[-1][:80] in app.output

    if ending == "x server":
        desktop.start()
        user.sit_at(desktop)
    desktop.await_windows(0)
    again = start()
    assert len(list(user.runtime.iterdir())) == 1
    if can_save:
        assert again.page("localStorage.last") == "write"


def test_the_grace_periods_add_up_to_less_than_five_seconds():
    assert window_lifetime.CLOSE_SECONDS + supervisor.APP_TERM_SECONDS + supervisor.AGENT_TERM_SECONDS < 4.5


def test_an_app_that_refuses_to_close_is_forced(start, desktop):
    app = start()
    app.ask(VETO)
    processes = app.descendants()
    desktop.press_close_button(app.window)
    assert app.wait() == 0
    assert "ended by force" in app.output
    assert running(processes) == []


@pytest.mark.parametrize("button", ["the desktop's", "its own"])
def test_an_app_that_would_hide_in_a_tray_ends(start, desktop, button):
    app = start("--tray")
    app.ask("win.once('close', e => (e.preventDefault(), win.hide())), 0")
    if button == "its own":
        app.ask("win.webContents.once('before-input-event', () => win.close()), 0")
        desktop.do("key", "a")
    else:
        desktop.press_close_button(app.window)
    assert app.wait() == 0
    assert app.events() == ["quit"]


def test_a_question_on_closing_can_be_read_and_a_second_click_insists(start, desktop):
    app = start()
    app.ask(VETO)
    app.ask("win.on('close', () => dialog.showMessageBox({message: 'Save?'})), 0")
    desktop.press_close_button(app.window)
    desktop.await_windows(2)
    past_the_gesture()
    past_the_gesture()
    assert app.status is None
    desktop.press_close_button(app.window)
    assert app.wait() == 0


def test_two_launches_never_share_a_home(start, user):
    app = start()
    log = (user.state("probe") / "app.log").stat().st_ino
    second = user.run("hermes-bwrap", "run", "probe", "--screenshot", "a.png")
    assert second.status == 1
    assert "already running" in second.output
    assert (user.state("probe") / "app.log").stat().st_ino == log
    assert len(list(user.runtime.iterdir())) == 1
    assert app.page("1 + 1") == 2


def test_a_flood_of_output_fills_neither_the_disk_nor_the_terminal(start, user):
    app = start()
    line = "'\\x1b]0;title\\x07\\x1b[31m' + 'x'.repeat(1000) + '\\n'"
    app.ask(f"new Promise(done => process.stderr.write(({line}).repeat(5000), done))")
    app.send("process.exit(7)")
    assert app.wait() == 1
    assert "The app exited with status 7." in app.output
    assert "\x1b" not in app.output and len(app.output) < 8000
    assert sum(file.stat().st_size for file in user.state("probe").glob("app.log*")) <= 2 << 20
