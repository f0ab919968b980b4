"""A real launch runs on through a faulty notification server, wrong orders, being stopped and a paused terminal."""

import os
import signal
import termios

import pytest

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import control_client
from tests.support.notices import NOTIFICATIONS, NUMBER, Bus, Service, notice, returning
from tests.support.questions import waiting
from tests.support.waiting import becomes, until


def test_a_link_opens_under_a_server_that_replies_twice(start, desktop, user):
    Service(
        Bus(desktop, user),
        NOTIFICATIONS,
        GetCapabilities=returning("as", ["actions"], times=2),
        Notify=lambda call: [*returning("u", NUMBER, times=2)(call), notice("ActionInvoked", "us", NUMBER, "open")],
    )
    user.write("bin/xdg-open", f"#!/bin/sh\ntouch {user.home}/opened", 0o755)
    app = start(env={"PATH": f"{user.home}/bin:{user.env['PATH']}"})
    app.shell("xdg-open https://a.example/")
    until((user.home / "opened").exists, "the browser")
    assert app.ask("1") == 1


def test_wrong_orders_and_a_stop_signal_end_nothing(start, user):
    app = start()
    (address,) = user.runtime.glob("*/control-*")
    for order, details in [("describe", {"more": 1}), ("show", {"arguments": 5, "startup_id": None}), ("shell", {})]:
        with pytest.raises(LaunchError, match="could not carry out"):
            control_client.ask(address, order, **details)
    assert control_client.ask(address, "show", arguments=[], startup_id="\udcff") == "shown"
    app.process.send_signal(signal.SIGSTOP)
    stopped = user.run("hermes-bwrap", "status").output
    app.process.send_signal(signal.SIGCONT)
    assert stopped == "A running launch does not answer. Resume it, or kill it and start it again.\n"
    assert "probe: running since" in user.run("hermes-bwrap", "status").output
    assert app.ask("1") == 1


def test_the_window_works_while_the_terminal_is_paused_and_its_messages_follow(start, desktop, user):
    outer, inner = os.openpty()
    with open(outer, "rb", buffering=0) as screen, open(inner, "wb") as terminal:
        app = start(preexec_fn=lambda: os.dup2(inner, 2))
        termios.tcflow(terminal, termios.TCOOFF)  # as Ctrl+S does
        for number in (1, 2, 3):
            assert app.shell(f"timeout 10 xdg-open https://example.invalid/{number}")[0] == 0
            becomes(lambda: sum(question["missed"] for question in waiting(user)), number)
        app.page("document.body.style.background = 'red'")
        becomes(lambda: desktop.pixel(app.window, 5, -5), (255, 0, 0))
        app.process.terminate()
        desktop.await_windows(0)
        termios.tcflow(terminal, termios.TCOON)
        assert app.wait() == 0
        assert [screen.readline().strip()[-2:] for _ in range(3)] == [b"/1", b"/2", b"/3"]
