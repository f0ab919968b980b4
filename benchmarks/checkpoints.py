"""Checkpoints beside `cp -a` and `git status`, also with ten times the files, and the speed of files in a project."""

import contextlib
import itertools
import json
import os
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil
import pytest

from benchmarks import file_work, peers
from benchmarks.figures import in_turn, report
from benchmarks.processes import milliseconds_of, output_of
from hermes_bwrap.projects.checkpoints import catalog
from hermes_bwrap.projects.checkpoints.store import Sizes, Store
from tests.support.user import User

DISK = "/var/tmp"  # the tests' /tmp is in memory, which no project is


@pytest.fixture
def user():
    with tempfile.TemporaryDirectory(dir=DISK) as folder, contextlib.closing(User(Path(folder))) as user:
        yield user


def file_system(user):
    return output_of(user, "findmnt", "--noheadings", "--output=FSTYPE", "--target", user.home).split()[-1]


@pytest.mark.parametrize("count", [10_000, 100_000])
def test_checkpoints(user, count):
    project, numbers = user.home / "project", itertools.count()
    for number in range(count):
        user.write(f"project/{number // 1000}/{number // 20 % 50}/{number}", os.urandom(20_000))
    git = ["git", "-C", project, "--git-dir", user.home / "repository", "--work-tree", project]  # so `cp` skips it
    for words in (["init"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm", "a"]):
        output_of(user, *git, "-c", "core.compression=0", "-c", "gc.auto=0", *words)
    size = f"{count:,} files of {count // 50:,} MB on {file_system(user)}"

    def take(path=user.home / "checkpoints"):
        """As a running launch takes one: with its sandbox's start and end, and until it is safe on the disk."""
        store, started = Store(path, Sizes(50 << 20, 8 << 30)), time.perf_counter()
        with store.locked():
            store.record({str(project): store.read_folder(str(project), ())}, catalog.COMMAND)
        return (time.perf_counter() - started) * 1000

    def anew(work):
        shutil.rmtree(target := user.home / "copy", ignore_errors=True)
        os.sync()
        return work(target)

    def changed(work):
        user.write("project/0/0/0", str(next(numbers)))
        return work()

    copy, status = partial(milliseconds_of, user, "cp", "-a", project), partial(milliseconds_of, user, *git, "status")
    arms = {"checkpoint": partial(anew, take), "cp -a": partial(anew, copy)}
    report(f"first checkpoint, {size}", "ms", in_turn(arms, 7 if count == 10_000 else 3, warm_up=0))
    take()
    os.sync()
    arms = {"checkpoint": partial(changed, take), "git status": partial(changed, status)}
    report(f"checkpoint after one change, {size}", "ms", in_turn(arms, 21))
    report(f"checkpoint with no change, {size}", "ms", in_turn({"checkpoint": take, "git status": status}, 21))

    for name in ("copy", "checkpoints"):
        shutil.rmtree(user.home / name)
    memory = partial(most_megabytes, user, *peers.EXEC, "--project", project, "--", "true")
    arms = {"first": [memory()], "after one change": [changed(memory) for _ in range(5)]}
    report(f"most memory of exec --project and its checkpoints, {size}", "MB", arms, beside=False)


def most_megabytes(user, *command):
    """The launcher and all below it. Only memory that no file backs counts, since git maps its packs."""
    launch, most = user.start(*command), 0
    launcher = psutil.Process(launch.process.pid)
    while launch.status is None:
        with contextlib.suppress(psutil.Error):
            each = [process.memory_info() for process in (launcher, *launcher.children(recursive=True))]
            most = max(most, sum(one.rss - one.shared for one in each))
        time.sleep(0.005)
    assert launch.status == 0, launch.output
    return most / 1e6


def test_file_speed(user):
    program = user.write("project/file_work.py", Path(file_work.__file__).read_text())
    project, numbers = program.parent, itertools.count()

    def work(*sandbox):
        (folder := project / str(next(numbers))).mkdir()  # before the start, so that it is watched for changes
        os.sync()
        times = json.loads(output_of(user, *sandbox, "/usr/bin/python3", program, folder))
        folder.rename(user.home / folder.name)
        return times

    samples = in_turn({"in a project": partial(work, *peers.EXEC, "--project", project, "--"), "outside": work}, 11)
    for task in samples["outside"][0]:
        times = {arm: [each[task] for each in runs] for arm, runs in samples.items()}
        report(f"{task} on {file_system(user)}", "ms", times)
