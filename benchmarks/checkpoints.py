"""A first checkpoint beside `cp -a`, a later one beside `git status`, and both with ten times the files."""

import contextlib
import itertools
import os
import shutil
import time

import psutil
import pytest

from benchmarks.figures import in_turn, report
from benchmarks.processes import milliseconds_of, output_of
from hermes_bwrap.projects.checkpoints import catalog
from hermes_bwrap.projects.checkpoints.store import Sizes, Store


@pytest.mark.parametrize("count", [10_000, 100_000])
def test_checkpoints(user, count):
    project, copy, numbers = user.home / "project", user.home / "copy", itertools.count()
    for number in range(count):
        user.write(f"project/{number // 1000}/{number // 20 % 50}/{number}", os.urandom(20_000))
    for words in (["init"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm", "a"]):
        output_of(user, "git", "-C", project, "-c", "core.compression=0", "-c", "gc.auto=0", *words)
    os.rename(project / ".git", repository := user.home / "repository")  # so that `cp` copies the same files
    store = Store(user.home / "checkpoints", Sizes(50 << 20, 8 << 30))

    def take(store=store):
        started = time.perf_counter()
        with store.locked():
            store.record({str(project): store.read_folder(str(project), ())}, catalog.COMMAND)
        return (time.perf_counter() - started) * 1000

    def anew(work):
        for folder in (copy, store.path):
            shutil.rmtree(folder, ignore_errors=True)
        os.sync()
        return work()

    def changed(work):
        user.write("project/0/0/0", str(next(numbers)))
        return work()

    def status():
        return milliseconds_of(user, "git", "--git-dir", repository, "--work-tree", project, "status")

    arms = {
        "checkpoint": lambda: anew(take),
        "cp -a": lambda: anew(lambda: milliseconds_of(user, "cp", "-a", project, copy)),
    }
    size = f"{count:,} files of {count // 50} MB"
    report(f"first checkpoint, {size}", "ms", in_turn(arms, 5 if count == 10_000 else 1, warm_up=0))
    anew(take)
    arms = {"checkpoint": lambda: changed(take), "git status": lambda: changed(status)}
    report(f"checkpoint after one change, {size}", "ms", in_turn(arms, 15))
    report(f"checkpoint with no change, {size}", "ms", in_turn({"checkpoint": take, "git status": status}, 15))

    memory = [0]

    def measure(line):
        if line[0] in ("tick", "progress", "tree"):
            with contextlib.suppress(psutil.Error):
                each = [child.memory_info() for child in psutil.Process().children(recursive=True)]
                memory.append(sum(one.rss - one.shared for one in each))  # without the packs that git maps

    anew(lambda: take(store._replace(heed=measure)))
    report(f"most memory of a first checkpoint, {size}", "MB", {"checkpoint": [max(memory) / 1e6]})
    for folder in (project, repository, store.path):
        shutil.rmtree(folder)
