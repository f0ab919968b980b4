"""SIGKILL one process of a launch at a seeded moment."""

import contextlib
import os
import random
import signal
import time
from pathlib import Path

from tests.support.parts import with_agent
from tests.support.waiting import PATIENCE

# A sandbox is known by a word in its bwrap's arguments. Its process 1 is at depth 1, and a guest's child at 2.
WORDS = {"agent": b"start-agent", "Xvfb": b"-noreset", "Weston": b"--use-pixman", "app": b"WAYLAND_DISPLAY"}
WORDS["checkpoints"] = b"inside.protocol"
VICTIMS = {
    "launcher": (None, 0),
    "app's bwrap": ("app", 0),
    "app's guest": ("app", 1),
    "app": ("app", 2),
    "agent's bwrap": ("agent", 0),
    "agent's guest": ("agent", 1),
    "agent": ("agent", 2),
    "Weston's bwrap": ("Weston", 0),
    "Weston": ("Weston", 1),
}
SCREENSHOT_VICTIMS = {"launcher": (None, 0), "Xvfb's bwrap": ("Xvfb", 0), "Xvfb": ("Xvfb", 1)}
EARLIEST_SECONDS = 0.0005
AGENT_STATUS = "fetch('http://127.0.0.1:9119/api/status').then(r => r.status)"


def children(pid):
    return [int(each) for each in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def locate(launcher, sandbox, depth):
    """Not by psutil, which takes longer than bwrap needs to start."""
    with contextlib.suppress(OSError, IndexError):
        if sandbox is None:
            return launcher
        for pid in children(launcher):
            if WORDS[sandbox] in Path(f"/proc/{pid}/cmdline").read_bytes():
                for _ in range(depth):
                    pid = children(pid)[0]
                return pid
    return None


def await_process(launch, sandbox, depth):
    deadline = time.monotonic() + PATIENCE
    while not (pid := locate(launch.process.pid, sandbox, depth)):
        assert launch.status is None and time.monotonic() < deadline, launch.output
        time.sleep(0.0002)
    return pid


class Killer:
    def __init__(self, victim, seed, user, leftovers):
        self.hits = {"start-up": 0, "shutdown": 0}
        self.orphans = set()
        self._sandbox, self._depth = (VICTIMS | SCREENSHOT_VICTIMS)[victim]
        self._dice = random.Random(f"{victim} {seed}")
        self._user, self._leftovers = user, leftovers

    def during_start_up(self, seconds, sandboxes, *options):
        """The moment counts from the victim's birth, or for the launcher from that of any of its sandboxes."""
        launch = self._user.start("hermes-bwrap", "run", "probe", *options)
        await_process(launch, self._sandbox or self._dice.choice([None, *sandboxes, *sandboxes]), self._depth)
        self.hits["start-up"] += self._strike(launch, seconds)

    def during_shutdown(self, launch, seconds):
        self._note_weston(launch)
        launch.process.terminate()
        hit = self._strike(launch, seconds)
        self.hits["shutdown"] += hit
        return hit

    def _strike(self, launch, seconds):
        """Half of the moments are spread by their logarithm, since the narrow gaps lie in the first milliseconds."""
        share = self._dice.random()
        time.sleep(self._dice.choice((share * seconds, EARLIEST_SECONDS * (seconds / EARLIEST_SECONDS) ** share)))
        self._note_weston(launch)
        hit = False
        if launch.status is None and (pid := locate(launch.process.pid, self._sandbox, self._depth)):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
                hit = True
        status = launch.wait()
        assert status in ((0, 1) if self._sandbox else (0, -signal.SIGKILL)), launch.output
        assert "Traceback" not in launch.output
        if self._sandbox:
            self._leftovers.expect_none()
        else:  # a killed launcher cannot tidy up, so the next launch does
            self.orphans.update(self._leftovers.expect_no_program())
        return hit

    def __str__(self):
        hits = " and ".join(f"{count} times in {phase}" for phase, count in self.hits.items() if count)
        return f"killed {hits}; {len(self.orphans)} children of bwrap waited for the next launch; nothing left"

    def _note_weston(self, launch):
        self._leftovers.makers.add(locate(launch.process.pid, "Weston", 1))


def kill_in_a_window(victim, moments, seed, start, user, desktop, leftovers, *, has_agent):
    """Each launch that is shut down also shows that the killed one before it left a home that works."""
    killer = Killer(victim, seed, user, leftovers)

    def whole_launch():
        desktop.await_windows(0)
        app = start(profile=with_agent() if has_agent else "")
        assert not has_agent or app.ask(AGENT_STATUS) == 200
        assert len(leftovers.runtime_files()) == 1
        leftovers.expect_no_segment()
        return app

    began = time.monotonic()
    app = whole_launch()
    start_seconds = time.monotonic() - began
    app.page("localStorage.saved = 'before'")
    began = time.monotonic()
    app.process.terminate()
    assert app.wait() == 0
    end_seconds = time.monotonic() - began

    while True:
        if killer.hits["start-up"] < moments:
            killer.during_start_up(start_seconds, ["Weston", "app", *(["agent"] if has_agent else [])])
        app = whole_launch()
        assert app.page("localStorage.saved") == "before"
        if min(killer.hits.values()) >= moments:
            break
        if not killer.during_shutdown(app, end_seconds):
            end_seconds *= 0.7  # the victim had gone by then
    app.process.terminate()
    assert app.wait() == 0
    leftovers.expect_none()
    return killer


def kill_in_a_screenshot(victim, moments, seed, user, probe, leftovers):
    killer, options = Killer(victim, seed, user, leftovers), ("--screenshot", "picture.png")
    user.profile("probe", f'[app]\npath = "{probe}"\n')
    while killer.hits["start-up"] < moments:
        killer.during_start_up(0.3, ["Xvfb"], *options)
    last = user.run("hermes-bwrap", "run", "probe", *options)
    assert last.status == 0, last.output
    leftovers.expect_none()
    return killer
