"""A second click, start-up notification, `status`, `stop`, `logs` and `explain`."""

import json
import socket

import pytest
from Xlib import X

from tests.e2e.test_teardown import VETO
from tests.support.parts import with_agent
from tests.support.user import running
from tests.support.waiting import becomes, until


def startup_messages(desktop):
    """Call the result to get all that has been broadcast since this call."""
    desktop.root.change_attributes(event_mask=X.PropertyChangeMask)
    desktop.x.sync()
    kinds, text = {desktop.x.get_atom(f"_NET_STARTUP_INFO{end}") for end in ("", "_BEGIN")}, bytearray()

    def read():
        while desktop.x.pending_events():
            if (event := desktop.x.next_event()).type == X.ClientMessage and event.client_type in kinds:
                text.extend(event.data[1])
        return [message.decode() for message in text.split(b"\0") if message]

    return read


def test_a_second_click_raises_the_window_and_hands_over_its_arguments(start, user, desktop):
    app = start("--lock")
    for words, expected in [
        ([], None),
        (["--link", "probe://a b?c=é"], ["probe://a b?c=é"]),
        (["--", "-x", "y"], ["-x", "y"]),
    ]:
        desktop.do("windowminimize", "--sync", app.window)
        desktop.other_window()
        second = user.run("hermes-bwrap", "run", "probe", *words)
        assert (second.status, second.output) == (0, "")
        becomes(desktop.active, app.window)
        becomes(
            lambda: app.ask(f"globalThis.handedOver?.filter(word => {json.dumps(expected)}?.includes(word))"), expected
        )
    assert len(list(user.runtime.iterdir())) == 1


def test_an_app_with_no_lock_gets_arguments_as_another_instance_in_the_same_sandbox(start, user, desktop):
    app = start()
    assert user.run("hermes-bwrap", "run", "probe", "--", '--window={"width": 333}').status == 0
    assert desktop.size(desktop.await_windows(2)[-1]) == (333, 480)
    assert app.find("electron", "333")


@pytest.mark.parametrize("link", ["--no-sandbox", "--screenshot=a.png", "--help", "/etc/passwd", " -x:"])
def test_a_link_can_never_become_a_flag(user, probe, link):
    launch = user.run("hermes-bwrap", "run", probe, "--link", link)
    assert launch.status == 1 and "is not a URL" in launch.output


def test_a_double_click_gives_one_window_and_no_error(user, desktop, probe):
    user.sit_at(desktop)
    user.profile("probe", f'[app]\npath = "{probe}"')
    both = [user.start("hermes-bwrap", "run", "probe", "--link") for _ in range(2)]
    until(lambda: any(launch.status is not None for launch in both), "one of them to end")
    assert {launch.status for launch in both} == {0, None}
    desktop.await_windows(1)


def test_the_desktop_and_systemd_are_told_when_the_window_shows(start, user, desktop):
    messages = startup_messages(desktop)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(user.home / "notify"))
        told = {"DESKTOP_STARTUP_ID": 'a "first" click_TIME5', "NOTIFY_SOCKET": str(user.home / "notify")}
        app = start("--hidden", shown=False, env=told)
        assert messages() == []
        with pytest.raises(BlockingIOError):
            systemd.recv(99, socket.MSG_DONTWAIT)
        app.ask("win.show()")
        assert systemd.recv(99) == b"READY=1"
    assert desktop.property(*desktop.await_windows(1), "_NET_STARTUP_ID") == told["DESKTOP_STARTUP_ID"].encode()
    user.run("hermes-bwrap", "run", "probe", env={"DESKTOP_STARTUP_ID": "second"})
    becomes(messages, ['remove: ID="a \\"first\\" click_TIME5"', 'remove: ID="second"'])


def test_status_and_stop(start, user):
    assert user.run("hermes-bwrap", "status").output == "Nothing is running.\n"
    app = start(profile=with_agent())
    app.ask("agent.shell('curl -s https://refused.invalid:8443/')")
    (launch,) = json.loads(user.run("hermes-bwrap", "status", "--json").output)["launches"]
    memory = {part["name"]: part["memory"] for part in launch["parts"]}
    assert (launch["name"], launch["pid"]) == ("probe", app.process.pid)
    assert set(memory) == {"launcher", "app", "agent", "weston", "proxy"}
    assert memory["app"] > memory["weston"] > 1 << 20 and launch["memory"] == sum(memory.values())
    assert ("agent", "refused.invalid", 8443) in [(r["part"], r["host"], r["port"]) for r in launch["refused"]]
    assert "refused refused.invalid port 8443" in user.run("hermes-bwrap", "status", "probe").output
    assert json.loads(user.run("hermes-bwrap", "status", "--json", "hermes").output) == {"launches": []}

    processes = app.descendants()
    app.ask("win.on('close', () => record('close')), 0")
    user.profile("probe", "broken")
    assert user.run("hermes-bwrap", "stop", "probe").status == 0
    assert (running(processes), app.status, app.events()) == ([], 0, ["close", "quit"])
    assert user.run("hermes-bwrap", "stop", "probe").output == "probe is not running.\n"


def test_logs_are_followed_across_launches_without_escapes(start, user, desktop):
    follower = user.start("hermes-bwrap", "logs", "--follow", "probe")
    for word in ("first", "second"):
        app = start()
        app.ask(f"console.log('\\x1b[31m{word} launch\\x1b[0m')")
        until(lambda: f"\n{word} launch\n" in follower.output, "the line")
        user.run("hermes-bwrap", "stop", "probe")
        desktop.await_windows(0)
    assert follower.output.count("first launch") == 1 and "\x1b" not in follower.output
    printed = user.run("hermes-bwrap", "logs", "probe").output
    assert "==> app.log <==" in printed and "second launch" in printed and "first launch" not in printed


def test_explain_names_each_grant_and_what_attaching_costs(user):
    project = user.write("project/.env", "").parent
    user.profile(
        "hermes", "[agent.files]\nwrite = ['~/project']\ndeny = ['~/project/.env']\n[permissions]\nspeakers = true"
    )
    app, _, agent = user.run("hermes-bwrap", "explain").output.partition("The agent can")
    assert f"change {project} " in agent and f"not open {project}/.env" in agent and f"change {project}" not in app
    assert "play sound" in app and "record" not in app and "not rotated" not in agent
    user.profile("hermes", "[agent]\nmode = 'attach'\nattach.url = 'http://127.0.0.1:9000'")
    said = user.run("hermes-bwrap", "explain").output
    assert "not rotated" in said and "a shell wherever that agent runs" in said
    assert not user.data("").exists() and not (user.home / "Sandboxes").exists()


def test_a_click_just_after_closing_starts_it_anew(start, user, desktop):
    app = start()
    app.ask(VETO + ", win.on('close', () => record('close')), 0")
    desktop.press_close_button(app.window)
    becomes(app.events, ["close"])
    again = user.start("hermes-bwrap", "run", "probe", "--link", "probe://kept")
    assert app.wait() == 0
    assert again.ask("process.argv.at(-1)") == "probe://kept"
