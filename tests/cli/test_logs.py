import datetime
import os

import pytest
from click.testing import CliRunner

from hermes_bwrap.cli.log_lines import parse_since
from hermes_bwrap.cli.logs import logs
from tests.support.layouts import write

NOW = datetime.datetime(2026, 3, 2, 10, 15, 7)
STATE = ".local/state/hermes-bwrap/hermes"


def run(*words):
    return CliRunner().invoke(logs, words, catch_exceptions=False)


@pytest.mark.parametrize(
    ("spellings", "moment"),
    [
        (["10m", "10 min", " 10 Minutes ago", "600s"], "2026-03-02 10:05:07"),
        (["2h", "2 hours"], "2026-03-02 08:15:07"),
        (["7d", "1 week ago"], "2026-02-23 10:15:07"),
        (["today", "2026-03-02", "0:00", "2026-03-02T00:00"], "2026-03-02 00:00:00"),
        (["23:30", "2026-03-01 23:30:00"], "2026-03-01 23:30:00"),
    ],
)
def test_each_way_of_saying_when(spellings, moment):
    assert {parse_since(text, NOW) for text in spellings} == {moment}


@pytest.mark.parametrize("text", ["", "10", "soon", "25:00", "02/03/2026", "999999w"])
def test_anything_else_is_refused_with_examples(home, text):
    result = run("--since", text)
    assert result.exit_code == 1 and "such as 10m" in result.output


def test_repeated_decisions_are_folded_across_files_and_in_the_order_of_their_last_time(home):
    write(home / STATE / "network.log.1", "2026-03-02 10:00:00 agent refused a 443: no\n")
    later = (
        "10:00:01 agent allowed b 443: yes",
        "10:00:02 agent refused a 443: no",
        "10:00:03 agent allowed a 443: yes",
    )
    write(home / STATE / "network.log", "".join(f"2026-03-02 {line}\n" for line in later))
    assert run("--network").output.splitlines() == [
        "2026-03-02 10:00:01 agent allowed b 443: yes",
        "2026-03-02 10:00:02 agent refused a 443: no (2 times since 2026-03-02 10:00:00)",
        "2026-03-02 10:00:03 agent allowed a 443: yes",
    ]
    recent = run("--network", "--since", "2026-03-02 10:00:02").output
    assert recent.splitlines() == [f"2026-03-02 {line}" for line in later[1:]]


def test_output_with_no_times_goes_by_its_file(home):
    os.utime(write(home / STATE / "app.log", "old\n"), (0, 0))
    write(home / STATE / "agent.log", "new\n")
    assert run("--since", "1h").output == "==> agent.log <==\nnew\n"
    assert "Nothing has been logged for hermes since" in run("--network", "--since", "1h").output
