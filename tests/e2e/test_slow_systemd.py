"""While the agent waits for its limits, the window works and the agent does not run."""

import sys

import pytest

from tests.e2e.conftest import BLUE
from tests.support.parts import with_agent
from tests.support.waiting import becomes, until

# The stand-in for systemd takes the app at once, and the agent when the test has written its answer.
LAUNCHER = """
import pathlib, time
from hermes_bwrap.cli.entry import hermes_bwrap
from hermes_bwrap.permissions import limits

def start(unit, properties):
    if "-agent-" not in unit:
        return True
    pathlib.Path("asked").touch()
    while not pathlib.Path("answer").exists():
        time.sleep(0.02)
    return pathlib.Path("answer").read_text() == "yes"

limits._start, limits._group_once_in, limits.unenforced = start, lambda *_: pathlib.Path(), lambda *_: []
hermes_bwrap()
"""


@pytest.fixture
def waiting(user, desktop, probe):
    user.sit_at(desktop)
    user.profile("probe", f'app.path = "{probe}"\nlimits.tasks = 500\n{with_agent()}')
    app = user.start(sys.executable, "-c", LAUNCHER, "run", "probe")
    until((user.home / "asked").exists, "the question to systemd")
    (window,) = desktop.await_windows(1)
    becomes(lambda: desktop.pixel(window, 5, -5), BLUE)
    assert app.find("start-agent.py") is None
    return app


def answer(user, word):
    user.write("draft", word).rename(user.home / "answer")


def test_the_agent_starts_once_its_limits_hold(user, waiting):
    answer(user, "yes")
    assert waiting.ask("agent.status(agent.token)") == 200


def test_a_refusal_ends_the_launch(user, waiting):
    answer(user, "no")
    assert waiting.wait() == 1 and "no systemd user manager" in waiting.output


def test_the_end_does_not_wait_for_systemd(user, waiting):
    waiting.process.terminate()
    assert (waiting.wait(), waiting.output) == (0, "")
