"""The real panel, read as a screen reader does."""

import json
import socket

import psutil
import pytest

from hermes_bwrap.launch import control_client
from tests.e2e.test_agent import in_agent
from tests.support.accessible import ScreenReader
from tests.support.questions import answer, control_socket
from tests.support.user import running
from tests.support.waiting import becomes, until

KEY = "sk-or-v1-5ec2e75ec2e7"


@pytest.fixture
def reader(desktop, user):
    user.sit_at(desktop)
    return ScreenReader(desktop, user)


def open_panel(user, reader, target="hermes", **options):
    panel = user.start("hermes-bwrap", "panel", target, **options)
    reader.await_text("Sandbox of")
    return panel


def turn_to(reader, page):
    reader.click(page, "tab")


def test_access_is_changed_while_nothing_runs(user, desktop, reader):
    odd = user.write("<b>a&b\u202e/file", "").parent
    user.write("code/file", "")
    file = user.profile("hermes", f"[app.files]\nread = [{json.dumps(str(odd))}]  # mine\n")
    panel = open_panel(user, reader)
    assert "Not running" in reader.await_text(f"{user.home}/<b>a&b\\u202e\nFor the app")
    desktop.keep_picture("panel-access")

    reader.click("Add to Projects")
    desktop.activate(desktop.await_windows(2)[-1])
    reader.choose_folder(user.home / "code")
    until(lambda: "code" in file.read_text(), "the project")
    reader.activate(f"Remove {user.home}/<b>a&b\\u202e")
    until(lambda: "read = []  # mine" in file.read_text(), "the removal")

    for typed, said in (("no such host", "is wrong"), (" @pypi ", "Remove @pypi")):
        reader.type_into("New in Hosts", typed)
        reader.activate("Add to Hosts")
        reader.await_text(said)
    reader.type_into("Key", f" {KEY} ")
    reader.activate("Hold this key")
    reader.await_text("OPENROUTER_API_KEY is held for openrouter.ai")
    assert KEY not in reader.text() + " ".join(panel.command_lines().values())
    reader.activate("Delete OPENROUTER_API_KEY")
    reader.click("Delete")
    reader.await_text("Removed OPENROUTER_API_KEY")

    switch = reader.find("Debuggers", "switch")
    reader.activate("Debuggers", "switch")
    until(lambda: "debug = true" in file.read_text(), "the switch")
    assert user.run("hermes-bwrap", "revoke", "debug").status == 0
    becomes(lambda: reader.has(switch, "checked"), False)
    file.write_text("[broken")
    reader.await_text("hermes.toml")

    desktop.activate(desktop.await_windows(1)[0])
    desktop.do("key", "ctrl+w")
    assert (panel.wait(), panel.output) == (0, "")


def test_a_launch_is_watched_paused_undone_and_stopped(hermes, user, desktop, reader):
    site = user.write("site/page", "<b>old</b>\n").parent
    with socket.create_server(("127.0.0.1", 0)) as server:
        rule = f"127.0.0.1:{server.getsockname()[1]}"
        app = hermes(more="[projects]\npaths = ['~/site']")
        work = f"curl -s --noproxy '' http://{rule}/; cd ~/site; echo '<i>new' >page; touch .envrc; mkfifo pipe"
        in_agent(app, f"{work}; setsid sh -c 'while :; do echo >>~/ticks; sleep 0.02; done' >/dev/null 2>&1 &")
        panel = open_panel(user, reader)
        turn_to(reader, "Activity")
        assert "The agent: no rule allows it" in reader.await_text("Refused")
        desktop.keep_picture("panel-activity")
        reader.activate(f"Allow {rule}")
        reader.await_text("Allowed now")
        assert in_agent(app, f"curl -sS -m 0.2 --noproxy '' http://{rule}/")[0] == 28  # it connects, and waits

    ticks, agent = user.data("hermes") / "agent-home/ticks", app.find("start-agent", "serve")
    reader.click("Pause")
    reader.await_text("The agent is paused")
    size = ticks.stat().st_size
    assert agent.status() == psutil.STATUS_STOPPED and app.ask("1") == 1
    agent.resume()  # as a timer of its own could
    becomes(agent.status, psutil.STATUS_STOPPED)
    reader.await_text("has woken itself")

    turn_to(reader, "Changes")
    assert "Added, may be run" in reader.await_text("3 changed")
    assert "Left out of undo: " in (text := reader.text()) and "Changes are not seen in pipe" in text
    reader.click("page", "label")
    until(lambda: reader.content("Diff").endswith("-<b>old</b>\n+<i>new\n"), "the diff")
    desktop.keep_picture("panel-changes")
    reader.click("Undo this file")
    reader.click("Undo")
    reader.await_text("2 changed")
    assert ((site / "page").read_text(), (site / ".envrc").exists()) == ("<b>old</b>\n", True)
    assert ticks.stat().st_size == size
    reader.click("Resume")
    until(lambda: ticks.stat().st_size > size, "the agent to go on")

    processes = panel.descendants()
    panel.process.kill()
    becomes(lambda: running(processes), [])
    assert in_agent(app, "echo alive") == (0, "alive")
    open_panel(user, reader)
    reader.click("Stop")
    assert app.wait() == 0
    reader.await_text("Not running")


def test_it_starts_a_launch_answers_questions_and_verifies(user, desktop, reader, probe, opened):
    user.profile("probe", f'[app]\npath = "{probe}"')
    panel = open_panel(user, reader, "probe", env={"ADW_DEBUG_COLOR_SCHEME": "prefer-dark"})
    (window,) = desktop.windows()
    reader.click("Start")
    try:
        panel.ask("electron.shell.openExternal('https://missed.example/')")
        desktop.press_close_button(reader.window_of(reader.find("Open")))
        desktop.await_windows(2)
        panel.ask("electron.shell.openExternal('https://later.example/')")
        desktop.press_close_button(reader.window_of(reader.find("Open")))
        desktop.await_windows(2)
        desktop.activate(window)
        reader.click("Answer…")
        reader.click("Skip")
        reader.await_text("missed.example")
        reader.click("Open")
        becomes(lambda: [url for _, url in opened()], ["https://missed.example/"])
        panel.ask("new electron.Notification({title: 'First'}).show()")
        answer(user, "show notifications", "once")
        reader.await_text("Allowed until it quits")
        becomes(lambda: reader.has(reader.find("Notifications", "switch"), "checked"), True)
        reader.activate("Notifications", "switch")
        becomes(lambda: control_client.ask(control_socket(user), "allowed_once"), [])
    finally:
        user.run("hermes-bwrap", "stop", "probe")
    desktop.activate(window)
    turn_to(reader, "Verify")
    reader.click("Run the checks")
    reader.await_text(" passed, 0 failed, ")


def test_with_no_gtk_or_no_display_it_says_what_to_do(user):
    assert "gir1.2-adw-1" in user.run("hermes-bwrap", "panel").output
    done = user.run("hermes-bwrap", "panel", env={"GI_TYPELIB_PATH": None})
    assert done.status == 1 and "on your desktop" in done.output
    assert "no profile named absent" in user.run("hermes-bwrap", "panel", "absent").output
