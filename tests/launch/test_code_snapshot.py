"""A library's compiled extension is kept like its bytecode. tests/e2e/test_update.py has whole launches."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

PROGRAM = """
import pathlib, subprocess, sys
from hermes_bwrap.launch.code_snapshot import CodeSnapshot

folder, keeps, update = sys.argv[1:]
if keeps:
    CodeSnapshot(pathlib.Path(folder)).keep_modules()
assert "psutil" not in sys.modules
subprocess.run(update, shell=True, cwd=folder, check=True)
from hermes_bwrap.network.connect import own_addresses

print(sys.modules["psutil._psutil_linux"].__file__, *own_addresses())
"""
UPDATES = {
    "deleted": "rm psutil/*.so psutil/_*.py; touch psutil/__init__.py",
    "overwritten": "for file in psutil/*.so; do echo new > $file; done",
    "replaced": "for file in psutil/*.so psutil/*.py; do rm $file; echo new > $file; done",
}


@pytest.fixture
def run(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__", "tests")
    shutil.copytree(Path(psutil.__file__).parent, tmp_path / "psutil", ignore=ignored)

    def run(update, keeps=True):
        command = [sys.executable, "-c", PROGRAM, tmp_path, "yes" if keeps else "", update]
        return subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("name", UPDATES)
def test_psutil_works_after_an_update(run, name):
    done = run(UPDATES[name])
    assert (done.returncode, done.stderr) == (0, "")
    assert "127.0.0.1" in done.stdout.split()


@pytest.mark.parametrize("name", UPDATES)
def test_without_the_snapshot_it_does_not(run, name):
    done = run(UPDATES[name], keeps=False)
    assert done.returncode == 1 and "psutil" in done.stderr


def test_an_unchanged_extension_is_loaded_from_its_own_file(run, tmp_path):
    """A system may forbid running a file in memory."""
    assert Path(run("true").stdout.split()[0]).parent == tmp_path / "psutil"
