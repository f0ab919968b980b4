"""From the command to the first painted frame, and to the agent's first answer in the app. The homes are not new."""

import contextlib
import json
import secrets
import socket
import time

from Xlib.error import XError

from benchmarks.figures import in_turn, report, seconds_until
from benchmarks.processes import processor_time
from hermes_bwrap.agents.hermes import desktop_app, server
from tests.e2e.conftest import BLUE, UNCONFINED
from tests.support.notices import Bus, Tray
from tests.support.parts import part, with_agent
from tests.support.user import Launch

FIRST_REPLY = "agent.status(agent.token).then(status => [status, Date.now() / 1000])"


def sandboxed(user, probe, profile=""):
    user.profile("probe", f'{profile}\n[app]\npath = "{probe}"\n')
    return user.start("hermes-bwrap", "run", "probe")


def unconfined(user, probe, env=None):
    user.launches.append(Launch(user, [probe / "electron", *UNCONFINED], user.home, env))
    return user.launches[-1]


def close(desktop, app):
    app.ask("0")
    app.send("app.quit()")
    assert app.wait() == 0, app.output
    desktop.await_windows(0)
    time.sleep(0.3)  # for helpers that are still on their way out


def is_painted(desktop):
    with contextlib.suppress(XError):  # listed, but not yet on the screen
        return any(desktop.pixel(window, 5, -5) == BLUE for window in desktop.windows())


def test_from_the_background(user, desktop, probe):
    user.sit_at(desktop)
    Tray(Bus(desktop, user))
    user.profile("probe", f'[app]\npath = "{probe}"\n')
    user.start("hermes-bwrap", "run", "--background", "probe").ask("0")

    def measure(begin, end):
        time.sleep(0.5)
        started, launch = time.monotonic(), begin()
        seconds = seconds_until(lambda: is_painted(desktop), started, every=0.005)
        end(launch)
        return seconds * 1000

    def hide(_):
        desktop.send_close(*desktop.windows())
        desktop.await_windows(0)

    arms = {
        "the menu entry's command": lambda: measure(lambda: user.start("hermes-bwrap", "run", "probe", "--link"), hide),
        "unconfined start": lambda: measure(lambda: unconfined(user, probe), lambda app: close(desktop, app)),
    }
    report("from the background to a painted window", "ms", in_turn(arms, 12))


def test_first_frame(user, desktop, probe):
    user.sit_at(desktop)

    processor = {}

    def measure(begin):
        started, app = time.monotonic(), begin(user, probe)
        seconds = seconds_until(lambda: is_painted(desktop), started, every=0.005)
        spent = processor_time(app)
        close(desktop, app)
        for name, milliseconds in spent.items():
            processor.setdefault(name if begin is sandboxed else "the app, unconfined", []).append(milliseconds)
        return seconds * 1000

    arms = {"sandboxed": lambda: measure(sandboxed), "unconfined": lambda: measure(unconfined)}
    report("launch to first painted frame", "ms", in_turn(arms, 30, warm_up=2))
    report("processor time until then", "ms", {name: spent[2:] for name, spent in processor.items()}, beside=False)


def test_first_reply(user, desktop, probe):
    user.sit_at(desktop)

    def measure(home, begin):
        question = home / "mailbox/first.js"  # the app answers it as soon as its page has loaded
        question.parent.mkdir(parents=True, exist_ok=True)
        question.write_text(FIRST_REPLY)
        (answer := question.with_suffix(".js.answer")).unlink(missing_ok=True)
        started, (app, *others) = time.time(), begin()
        app.answer(answer)
        status, answered = json.loads(answer.read_text())["value"]
        assert status == 200
        close(desktop, app)
        for other in others:
            other.kill()
        return (answered - started) * 1000

    def listens():
        with socket.socket() as connection:
            return connection.connect_ex(("127.0.0.1", server.PORT)) == 0

    def one_then_the_other():
        token, home = secrets.token_hex(32), str(user.home / ".hermes")
        env = {variable.name: variable.value for variable in server.SETTINGS.variables}
        env |= {"HERMES_HOME": home, "HERMES_LAZY_INSTALL_TARGET": f"{home}/lazy", server.TOKEN_VARIABLE: token}
        agent = user.start(part("AGENT"), *server.after_script(dashboard=False), env=env)
        seconds_until(listens, time.monotonic(), every=0.005)
        return unconfined(
            user, probe, {"HERMES_DESKTOP_REMOTE_URL": desktop_app.URL, desktop_app.TOKEN_VARIABLE: token}
        ), agent

    arms = {
        "sandboxed": lambda: measure(user.data("probe") / "app-home", lambda: [sandboxed(user, probe, with_agent())]),
        "unconfined, agent then app": lambda: measure(user.home, one_then_the_other),
    }
    report("launch to first authenticated reply", "ms", in_turn(arms, 12))
