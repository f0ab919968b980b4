"""The wrapper around the agent keeps the bytecode of read-only code, and works around a fault of Python 3.11."""

import os
import subprocess
import sys

import pytest

from hermes_bwrap.agents.hermes.inside import start

SCRIPT = """
import sys
compiled = []
sys.addaudithook(lambda event, details: event == "compile" and compiled.append(details[1]))
import part
print(part.VALUE, part.__file__ in compiled)
"""
INTERRUPTED_PARSE = """
import ast, gc
class Garbage:
    def __del__(self):
        ast.parse("1")
gc.collect()
cycle = Garbage()
cycle.itself = cycle
del cycle
print(len(ast.parse("x = [1]; " * 1000).body))
"""


@pytest.fixture
def run(home, tmp_path):
    (code := tmp_path / "code").mkdir()
    (code / "hermes").write_text(SCRIPT)
    (code / "__pycache__").touch()  # so that nothing can be written there

    def run(value):
        (code / "part.py").write_text(f"VALUE = {value}")
        return subprocess.check_output(
            [sys.executable, "-I", start.__file__, "", "", code / "hermes"], text=True
        ).split()

    return run


def test_code_is_compiled_once_and_again_after_an_update(run):
    assert [run(1), run(1), run(2), run(2)] == [["1", "True"], ["1", "False"], ["2", "True"], ["2", "False"]]


@pytest.mark.parametrize("damage", [lambda file: os.truncate(file, 50), lambda file: (file.unlink(), os.mkfifo(file))])
def test_a_damaged_copy_is_replaced(run, home, damage):
    run(1)
    (file,) = (home / ".cache/hermes-bwrap-bytecode").iterdir()
    damage(file)
    assert [run(1), run(1)] == [["1", "True"], ["1", "False"]]


def test_a_parse_that_another_interrupts_still_succeeds(home, tmp_path):
    (script := tmp_path / "hermes").write_text(INTERRUPTED_PARSE)
    assert subprocess.check_output([sys.executable, "-I", start.__file__, "", "", script]) == b"1000\n"
