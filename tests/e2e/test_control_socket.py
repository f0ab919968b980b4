"""A real launch's events, and commands and launches of different releases, which meet after an update."""

import json
import sys

import pytest

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import control_client
from tests.support import control_v1
from tests.support.waiting import becomes

NO_QUESTIONS = "[app.network]\nask = false"
FETCH = "curl -s -o /dev/null -w '%{http_code}' http://a.invalid:8080/"
STARTED = "2026-03-02 10:00:00"
LOG = """2026-03-02 09:59:59 app refused earlier.invalid 443: not listed
2026-03-02 10:00:01 app refused a.invalid 443: not listed
2026-03-02 10:00:02 agent refused b.invalid 22: not listed
2026-03-02 10:00:03 app allowed c.invalid 443: listed
2026-03-02 10:00:04 app refused a.invalid 443: not listed
"""


def status(user):
    (launch,) = json.loads(user.run("hermes-bwrap", "status", "--json").output)["launches"]
    return launch


def events(user):
    (address,) = user.runtime.glob("*/control-*")
    return control_client.events(address)


def next_with(stream, **wanted):
    return next(event for event in stream if wanted.items() <= event.items())


def own_refusals(user):
    """Those of FETCH. Electron asks for hosts of its own too."""
    return [refusal for refusal in status(user)["refused"] if refusal["host"] == "a.invalid"]


def test_a_refusal_is_in_the_stream_and_in_status_without_the_log(start, user):
    app, stream = start(profile=NO_QUESTIONS), events(user)
    assert next_with(stream, kind="started")["part"] == "app"
    assert own_refusals(user) == []
    assert app.shell(FETCH) == (0, "403")
    event = next_with(stream, kind="network", host="a.invalid")
    assert [event[key] for key in ("part", "host", "port", "allowed")] == ["app", "a.invalid", 8080, False]

    log = user.state("probe") / "network.log"
    becomes(lambda: f"app refused a.invalid 8080: {event['reason']}" in log.read_text(), True)
    log.write_text("")
    assert own_refusals(user) == [{"part": "app", "host": "a.invalid", "port": 8080, "time": event["time"]}]

    assert user.run("hermes-bwrap", "grant", "probe", "--allow", "b.invalid").status == 0
    assert user.run("hermes-bwrap", "stop", "probe").status == 0
    assert [event["kind"] for event in stream if event["kind"] != "network"] == ["reloaded"]
    assert (app.wait(), app.output) == (0, "")


@pytest.fixture
def old_launch(user):
    user.profile("probe", 'app.path = "/usr/bin/true"')
    launch = user.start(sys.executable, "-I", control_v1.__file__, "probe", STARTED)
    becomes(lambda: launch.output, "listening\n")
    return launch


def test_status_reads_the_refusals_of_a_version_1_launch_from_its_log(user, old_launch):
    user.write(user.state("probe") / "network.log", LOG)
    launch = status(user)
    assert (launch["name"], launch["pid"], launch["started"]) == ("probe", old_launch.process.pid, STARTED)
    assert launch["refused"] == [
        {"part": "app", "host": "a.invalid", "port": 443, "time": "2026-03-02 10:00:04"},
        {"part": "agent", "host": "b.invalid", "port": 22, "time": "2026-03-02 10:00:02"},
    ]


def test_grant_and_stop_reach_a_version_1_launch(user, old_launch):
    granted = user.run("hermes-bwrap", "grant", "probe", "--allow", "a.invalid")
    assert granted.status == 0 and "The running launch has the new network rules." in granted.output
    assert "reload" in old_launch.output.split()
    granted = user.run("hermes-bwrap", "grant", "probe", "--ro", user.write("note", ""))
    assert granted.status == 0 and "restart it for this" in granted.output and "has the new" not in granted.output
    user.write("broken", "")
    failed = user.run("hermes-bwrap", "grant", "probe", "--allow", "b.invalid")
    assert failed.status == 1 and "not in force. The cause." in failed.output and "The fix." in failed.output
    stopped = user.run("hermes-bwrap", "stop", "probe")
    assert (stopped.status, stopped.output, old_launch.status) == (0, "", 0)


def test_a_version_1_launch_is_said_to_have_no_events(user, old_launch):
    with pytest.raises(LaunchError, match="reports no events"):
        next(events(user))


def test_version_1_commands_reach_a_launch(start, user, web):
    def ask(order, **details):
        return control_v1.ask(user.runtime, "probe", order, **details)

    app = start("--lock", profile=NO_QUESTIONS)
    assert app.shell(FETCH) == (0, "403")
    launch = ask("describe")["answer"]
    assert (launch["name"], launch["pid"], set(launch["parts"])) == (
        "probe",
        app.process.pid,
        {"app", "weston", "proxy"},
    )
    assert set(launch["parts"].values()) <= {process.pid for process in app.descendants()}
    logged = control_v1.REFUSAL.findall((user.state("probe") / "network.log").read_text())
    assert ["app", "a.invalid", "8080"] in [refusal for when, *refusal in logged if when >= launch["started"]]

    assert ask("show", arguments=["again"], startup_id="")["answer"]
    becomes(lambda: app.ask("globalThis.handedOver?.includes('again')"), True)

    file = user.home / ".config/hermes-bwrap/probe.toml"
    file.write_text(file.read_text().replace("ask = false", f"ask = false\nforward = [{web}]"))
    assert ask("reload")["answer"] is True
    becomes(lambda: app.shell(f"curl -s http://127.0.0.1:{web}/page"), (0, "served"))
    file.write_text("broken")
    cause, _fix = ask("reload")["error"]
    assert "probe.toml" in cause

    assert ask("stop")["answer"] == app.process.pid
    assert (app.wait(), app.output) == (0, "")
