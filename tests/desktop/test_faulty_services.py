"""Whatever a service on the session bus does, it costs only its own feature."""

import asyncio
import gc
import socket
import subprocess
import threading

import pytest
from jeepney import new_error

from hermes_bwrap.desktop import bus_async, keyring, notifications, prompts, screenshot_portal
from hermes_bwrap.desktop.app_notifications import AppNotifications
from hermes_bwrap.desktop.dark_mode import prefers_dark
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.proof.doctor import desktop as doctor
from tests.support.desktop import Desktop
from tests.support.notices import NOTIFICATIONS, NUMBER, Bus, Service, notice, returning
from tests.support.parts import ROOT
from tests.support.user import User

PORTAL = "org.freedesktop.portal.Desktop"
YES = notice("ActionInvoked", "us", NUMBER, "yes")
ACTIONS, SHOWN = returning("as", ["actions"]), returning("u", NUMBER)


def failing(call):
    return [new_error(call, "org.freedesktop.DBus.Error.Failed")]


def hanging_up(call):
    raise ConnectionAbortedError


FAULTS = {
    "empty": returning(None),
    "a number": returning("i", 1, times=2),
    "two strings": returning("ss", "actions", "b"),
    "nested": returning("aas", [["actions"]]),
    "error": failing,
    "disconnect": hanging_up,
}
each_fault = pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)


@pytest.fixture
def session(tmp_path, monkeypatch):
    session = Bus(Desktop(tmp_path), User(tmp_path))
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={session.socket}")
    yield session
    session.daemon.kill()
    session.daemon.wait()


@pytest.fixture
def impatient(monkeypatch):
    for module, name in ((prompts, "ANSWER_SECONDS"), (keyring, "REPLY_SECONDS"), (screenshot_portal, "START_SECONDS")):
        monkeypatch.setattr(module, name, 1)


def on_the_loop(work):
    """Its result. An exception that reaches the loop's handler would end a launch."""
    unhandled = []

    async def watched():
        asyncio.get_running_loop().set_exception_handler(lambda _, context: unhandled.append(context))
        return await work

    result = asyncio.run(watched())
    gc.collect()
    assert unhandled == []
    return result


def ask(body="May it?"):
    return on_the_loop(prompts.Prompts().ask("A test", body, {"yes": "Sure"}))


def from_the_app(body):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(f"Title\0{body}".encode())
        theirs.shutdown(socket.SHUT_WR)
        ours.setblocking(False)
        on_the_loop(AppNotifications("probe").serve(ours))


def from_the_script(body):
    script = 'source "$0"; notify_if_unseen "$1"'
    command = ["bash", "-euc", script, ROOT / "launchers/setup/dialogue.sh", body]
    subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)


@pytest.mark.parametrize("again", [ACTIONS, failing], ids=["the same", "an error, as from mako"])
def test_a_question_is_answered_under_a_server_that_replies_twice(session, again):
    script = {
        "GetCapabilities": lambda call: ACTIONS(call) + again(call),
        "Notify": lambda call: [*SHOWN(call) * 2, YES],
    }
    Service(session, NOTIFICATIONS, **script)
    assert ask() == "yes"


def test_odd_signals_are_passed_over_and_an_early_answer_counts(session):
    odd = [notice("ActionInvoked", *content) for content in ([None], ["u", NUMBER], ["uas", NUMBER, []], ["s", "yes"])]
    odd += [notice("ActivationToken", "us", NUMBER, "token"), notice("NotificationClosed", "uu", NUMBER + 1, 1)]
    Service(session, NOTIFICATIONS, GetCapabilities=ACTIONS, Notify=lambda call: [*odd, YES, *SHOWN(call)])
    assert ask("\0 and \udcff cannot cross D-Bus") == "yes"


@each_fault
@pytest.mark.parametrize("member", ["GetCapabilities", "Notify"])
def test_a_faulty_server_gives_no_answer(session, member, fault):
    script = {"GetServerInformation": failing, "GetCapabilities": ACTIONS, member: fault}
    server = Service(session, NOTIFICATIONS, **script)
    assert ask() is None
    assert server.calls[-1][0] == member


def test_silent_services_are_given_up(session, impatient):
    Service(session, NOTIFICATIONS, GetCapabilities=ACTIONS)
    Service(session, "org.freedesktop.secrets")
    Service(session, PORTAL)
    assert ask() is None
    assert prefers_dark() is None
    with pytest.raises(LaunchError, match="No keyring answers"):
        keyring.find({})
    with pytest.raises(LaunchError, match="no screenshot in time"):
        screenshot_portal.take_picture()


def test_a_bus_that_ends_gives_no_answer(session):
    Service(session, NOTIFICATIONS, GetCapabilities=ACTIONS, Notify=lambda call: session.daemon.kill() or [])
    assert ask() is None


@pytest.mark.parametrize("last_word", [b"", b"OK 0123\r\n", b"OK 0123\r\n" + bytes(64), b"nonsense\r\n"])
def test_a_bus_that_falls_silent_holds_nothing_up(tmp_path, monkeypatch, impatient, last_word):
    def serve():
        for _ in range(4):
            callers.append(listener.accept()[0])
            callers[-1].sendall(last_word)

    callers = []
    with socket.create_server(str(tmp_path / "bus"), family=socket.AF_UNIX) as listener:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/bus")
        threading.Thread(target=serve, daemon=True).start()
        assert prefers_dark() is None
        assert ask() is None
        assert on_the_loop(bus_async.call("a.b", "/", "a.b.C", "", seconds=0.5)) is None
        with pytest.raises(LaunchError, match="No keyring answers"):
            keyring.find({})


@each_fault
def test_a_faulty_keyring_is_named(session, fault):
    Service(session, "org.freedesktop.secrets", SearchItems=fault)
    with pytest.raises(LaunchError, match="No keyring answers"):
        keyring.find({})


@each_fault
def test_a_faulty_portal_is_named(session, fault):
    Service(session, PORTAL, Screenshot=fault)
    with pytest.raises(LaunchError, match="could not be reached"):
        screenshot_portal.take_picture()


@pytest.mark.parametrize("fault", ["empty", "a number"])
def test_unknown_capabilities_count_as_markup_and_doctor_names_them(session, fault):
    server = Service(session, NOTIFICATIONS, GetCapabilities=FAULTS[fault], Notify=returning("u", NUMBER, times=2))
    from_the_app("<b>")
    assert server.bodies() == ["&lt;b&gt;"]
    with pytest.raises(LaunchError, match="No notification server answers"):
        doctor._notification_server(asks=True)


@pytest.mark.parametrize(
    "send",
    [ask, from_the_app, lambda body: notifications.notify("A test", body), from_the_script],
    ids=["question", "app", "warning", "set-up"],
)
@pytest.mark.parametrize(
    ("capability", "sent"),
    [
        ("body", "a && <b> '\\''"),
        *[(name, "a &amp;&amp; &lt;b&gt; '\\''") for name in ("body-markup", "body-hyperlinks")],
    ],
)
def test_a_body_is_escaped_only_for_a_server_with_markup(session, send, capability, sent):
    server = Service(
        session,
        NOTIFICATIONS,
        GetServerInformation=returning("ssss", "gnome-shell", "test", "1", "1.2"),
        GetCapabilities=returning("as", ["actions", capability]),
        Notify=lambda call: [*SHOWN(call), YES],
    )
    send("a && <b> '\\''")
    assert server.bodies() == [sent]
