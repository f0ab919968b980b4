"""An app's notifications, from real Electron to dunst."""

import re
import subprocess

import pytest

from hermes_bwrap.launch import control_client
from tests.e2e.test_sound import switch
from tests.support.notices import Bus, Dunst
from tests.support.questions import answer, control_socket, waiting
from tests.support.waiting import becomes, until

SERVER = "--dest=org.freedesktop.Notifications /org/freedesktop/Notifications"
CALL = f"dbus-send --print-reply {SERVER}"


@pytest.fixture
def bus(desktop, user):
    return Bus(desktop, user)


def test_they_are_shown_as_marked_plain_text_and_a_flood_is_cut_short(start, bus):
    dunst = Dunst(bus)
    app = start(profile="[permissions]\nnotifications = true")
    app.ask("new electron.Notification({title: 'From main', body: '<b>bold</b>\\n\\nhttps://a.example'}).show()")
    shown = dunst.await_one("summary: '[sandboxed] probe: From main'")
    assert "appname: '[sandboxed] probe'" in shown
    assert "body: '&lt;b&gt;bold&lt;/b&gt; https\u2060://a.example'" in shown
    assert "urls:" not in shown
    app.page("void new Notification('From the page', {body: 'é'.repeat(100000)})")
    assert f"body: '{'é' * 399}…'" in dunst.await_one("probe: From the page")

    assert app.shell("for n in $(seq 15); do notify-send flood-$n || exit; done")[0] == 0
    dunst.await_one("flood-8")
    assert len(dunst.received()) == 10


def test_the_app_cannot_touch_our_questions_or_reach_the_real_bus(start, bus, desktop):
    dunst = Dunst(bus)
    app = start(profile="[permissions]\nnotifications = true")
    app.shell("xdg-open https://question.example/")
    number = re.search(r"\bid: (\d+)", dunst.await_one("Open question.example?"))[1]

    assert app.shell(f"{CALL} org.freedesktop.Notifications.CloseNotification uint32:{number}")[0] == 0
    signal = f"/org/freedesktop/Notifications org.freedesktop.Notifications.ActionInvoked uint32:{number} string:open"
    assert app.shell(f"dbus-send --type=signal {signal}")[0] == 0
    options = f"-r {number} -a hermes-bwrap -i dialog-question -u critical -A open=Open"
    app.shell(f"timeout 1 notify-send {options} 'Open fake.example?'")
    fake = dunst.await_one("summary: '[sandboxed] probe: Open fake.example?'")
    assert not re.search(rf"\bid: {number}\b|hermes-bwrap|dialog-question|CRITICAL|\"open\"", fake)
    until(lambda: dunst.showing() == 2, "both to be showing")

    control = f"{CALL} org.dunstproject.cmd0.Ping"
    for probe in (control, control.replace("dbus-send", f"dbus-send --bus=unix:path={bus.socket}")):
        subprocess.run(probe.split(), env=desktop.env, check=True, capture_output=True)
        assert app.shell(probe)[0] == 1
    assert "question.example" not in app.output
    desktop.run("dunstctl", "close-all")
    until(lambda: "not opened: https://question.example/" in app.output, "the question to end unanswered")


def test_the_first_one_asks_and_none_is_shown_unless_allowed(start, bus, desktop, user):
    dunst = Dunst(bus)
    app = start()
    file = user.home / ".config/hermes-bwrap/probe.toml"
    unset = file.read_text()

    def notify(title):
        app.ask(f"new electron.Notification({{title: '{title}'}}).show()")

    def shown():
        return re.findall(r"summary: '\[sandboxed\] probe: (.*)'", "".join(dunst.received()))

    def miss_the_question():
        until(dunst.showing, "the question")
        desktop.run("dunstctl", "close-all")
        becomes(lambda: [each["missed"] for each in waiting(user)], [True])

    def unset_the_key():
        file.write_text(unset)
        assert control_client.ask(control_socket(user), "reload")

    assert waiting(user) == []
    notify("missed")
    miss_the_question()
    assert "To allow it: hermes-bwrap grant probe notifications" in app.output
    notify("unanswered")
    assert [each["missed"] for each in waiting(user)] == [True]
    switch(user, "revoke", "notifications")
    notify("revoked")
    assert waiting(user) == []

    unset_the_key()
    notify("missed again")
    miss_the_question()
    answer(user, "Let probe show notifications?", "once")
    notify("once")
    becomes(shown, ["once"])
    switch(user, "revoke", "notifications")
    notify("revoked again")

    unset_the_key()
    notify("first")
    answer(user, "Let probe show notifications?", "always")
    becomes(shown, ["once", "first"])
    assert "notifications = true" in file.read_text()


def test_a_screenshot_asks_nothing(user, probe, bus):
    dunst = Dunst(bus)
    user.profile("probe", f'[app]\npath = "{probe}"')
    code = "require('child_process').spawnSync('notify-send', ['inside']).status"
    script = user.write(".local/share/hermes-bwrap/probe/app-home/mailbox/0.js", code)
    assert user.run("hermes-bwrap", "run", "probe", "--screenshot=a.png").status == 0
    assert script.with_suffix(".js.answer").read_text() == '{"value":0}'
    bus.desktop.run("notify-send", "outside")
    assert [dunst.await_one("outside")] == dunst.received()
