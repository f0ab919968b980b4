"""The short way past click means what click would mean, and a start waits for no heavy import."""

import contextlib
import os
import subprocess
import sys

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hermes_bwrap.cli import entry, start
from hermes_bwrap.cli import main as with_click

WORDS = [
    "exec",
    "run",
    "--",
    "--",
    "--ro",
    "--allow",
    "--deny-host",
    "--rw=/a",
    "--link",
    "-h",
    "--help",
    "a",
    "b:c",
    "",
]
HEAVY = {"asyncio", "click", "dataclasses", "hashlib", "inspect", "json", "shutil", "tempfile", "Xlib"}


def calls_of(program, words):
    """What the program asks of `cli.start`, with each default filled in."""
    calls = []
    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(SystemExit):
        patch.setattr(sys, "argv", ["program", *words])
        patch.setattr(os, "_exit", sys.exit)
        patch.setattr(entry, "_delay_garbage_collection", lambda: None)

        def execute(command, options):
            calls.append((list(command), {name: list(values) for name, values in options.items() if values}))

        patch.setattr(start, "execute", execute)
        patch.setattr(start, "run", lambda target, args=(), link=None, *_: calls.append((target, [*args], link or "")))
        patch.setattr(start, "run_hermes", lambda url=None, *rest: calls.append((url, any(rest))))
        program()
    return calls


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.sampled_from(["exec", "run"]), st.lists(st.sampled_from(WORDS), max_size=7))
@example("exec", ["--ro", "--", "--allow", "a", "--ro", "a", "--", "b:c", "--", "--help"])
@example("run", ["a", "--link"])
@example("run", ["a", "--", "--link", "--", "-h"])
def test_both_ways_agree(command, words):
    assert calls_of(entry.hermes_bwrap, [command, *words]) == calls_of(with_click.hermes_bwrap, [command, *words])


@pytest.mark.parametrize("words", [[], ["--"], ["--", "b:c"], ["b:c"]])
def test_both_ways_agree_for_hermes(words):
    (call,) = calls_of(entry.hermes_desktop_sandboxed, words)
    assert [call] == calls_of(with_click.hermes_desktop_sandboxed, words)


@pytest.mark.parametrize(
    ("modules", "allowed"),
    [
        ("launch.exec_command permissions.options profile.reader", set()),
        ("launch.session launch.backends.bwrap agents.hermes.adapter", {"hashlib", "json"}),
    ],
    ids=["exec", "a launch with a window"],
)
def test_a_start_waits_for_no_heavy_import(modules, allowed):
    imports = ", ".join(f"hermes_bwrap.{name}" for name in ["cli.entry", "cli.fast_path", *modules.split()])
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {imports}; print(*sys.modules)"], text=True)
    assert "subprocess" in loaded.split()
    assert HEAVY.intersection(loaded.split()) - allowed == set()
