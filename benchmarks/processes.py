"""Run a command for its time or its output, and tell our processes from those that they start."""

import contextlib
import os
import subprocess
import time
from collections import Counter
from pathlib import Path

import psutil


def output_of(user, *command):
    words = [str(word) for word in command]
    done = subprocess.run(words, env=user.env, cwd=user.home, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def milliseconds_of(user, *command):
    started = time.perf_counter()
    output_of(user, *command)
    return (time.perf_counter() - started) * 1000


def our_own(launch):
    """The launcher, each bwrap, each guest and the proxy."""
    lines = launch.command_lines()
    launcher = psutil.Process(launch.process.pid)
    return [launcher] + [
        process
        for process, line in lines.items()
        if os.path.basename(line.partition(" ")[0]) == "bwrap" or "guest.main" in line or "proxy_server" in line
    ]


def processor_time(launch):
    """Milliseconds so far, by part. Threads that have ended are left out."""

    def spent(process):
        with contextlib.suppress(OSError):
            threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
            return sum(int(file.read_text().split()[0]) for file in threads) / 1e6
        return 0

    times, found = launch.each(spent), Counter()
    (launcher, *helpers), weston = our_own(launch), launch.find("weston", "--backend")
    parts = {launcher: "launcher", weston: "Weston", **dict.fromkeys(helpers, "bwraps and guest")} if weston else {}
    for process, milliseconds in times.items():
        found[parts.get(process, "the app")] += milliseconds
    return found


def megabytes(processes):
    return sum(process.memory_full_info().pss for process in processes) / 1e6
