"""The gaps in start-up that random kills have found, each held open."""

import asyncio
import contextlib
import ctypes
import os
import signal
import subprocess
import sys

import psutil
import pytest

from hermes_bwrap.launch import folders
from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.launch.deferred import Deferred
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.sandbox import base, programs
from hermes_bwrap.sandbox.plan import Plan
from tests.stress import killing
from tests.stress.leftovers import segments
from tests.support.user import running
from tests.support.waiting import becomes, until

MAKE_SEGMENT = "import ctypes, sys; print(ctypes.CDLL(None).shmget({}, 4096, 0o1600), flush=True); sys.stdin.read()"


def hold_bwrap(user, probe, sandbox, option):
    """The variables under which that sandbox's bwrap stops to read a FIFO, and the FIFO."""
    os.mkfifo(gate := user.home / "gate")
    holding = f'case "$*" in *{killing.WORDS[sandbox].decode()}*) set -- {option} 99 "$@"; exec 99<>{gate};; esac'
    user.write("bin/bwrap", f'#!/bin/bash\n{holding}\nexec {programs.require("bwrap")} "$@"\n', 0o755)
    user.profile("probe", f'[app]\npath = "{probe}"\n')
    return {"PATH": f"{user.home}/bin:{user.env['PATH']}"}, gate


def test_the_next_launch_ends_an_orphaned_child_of_bwrap_and_spares_one_that_is_starting(
    user, desktop, probe, leftovers
):
    user.sit_at(desktop)
    path, _ = hold_bwrap(user, probe, "app", "--userns-block-fd")
    launches = [
        user.start("hermes-bwrap", "run", target, env=path)
        for target in ("probe", user.profile("other", f'[app]\npath = "{probe}"\n'))
    ]
    orphan, starting = (psutil.Process(killing.await_process(launch, "app", 1)) for launch in launches)
    bwrap = orphan.parent()
    until(lambda: bwrap.status() == psutil.STATUS_SLEEPING, "bwrap to read the FIFO")
    launches[0].process.kill()
    launches[0].wait()
    becomes(lambda: running([bwrap, orphan]), [orphan])
    assert user.run("hermes-bwrap", "exec", "--", "true").status == 0
    becomes(lambda: running([orphan, starting]), [starting])


@pytest.mark.parametrize("sandbox", ["app", "checkpoints"])
def test_a_launch_does_not_wait_for_the_child_of_a_killed_bwrap(sandbox, user, desktop, probe, leftovers):
    user.sit_at(desktop)
    path, _ = hold_bwrap(user, probe, sandbox, "--block-fd")
    project = user.write("site/page", "").parent
    command = ["run", "probe"] if sandbox == "app" else ["exec", "--project", project, "--", "true"]
    launch = user.start("hermes-bwrap", *command, env=path)
    psutil.Process(killing.await_process(launch, sandbox, 1)).parent().kill()
    assert launch.wait() != 0 and "Traceback" not in launch.output
    leftovers.expect_none()


@pytest.mark.parametrize("victim", ["launcher", "bwrap"])
def test_xvfb_ends_though_it_had_not_yet_asked_to_die_with_its_parent(victim, user, probe, leftovers):
    """bwrap's child stops to read a FIFO, after the mounts and before that request."""
    path, gate = hold_bwrap(user, probe, "Xvfb", "--block-fd")
    launch = user.start("hermes-bwrap", "run", "probe", "--screenshot", "a.png", env=path)
    child = killing.await_process(launch, "Xvfb", 1)
    until(lambda: not os.path.samefile(f"/proc/{child}/root", "/"), "the mounts")
    os.kill(launch.process.pid if victim == "launcher" else killing.await_process(launch, "Xvfb", 0), signal.SIGKILL)
    launch.wait()
    with open(gate, "r+b", 0) as opening:
        opening.write(b"!")
        leftovers.expect_no_process()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["closed", "killed"])
def test_a_segment_that_weston_has_not_yet_marked_for_removal_goes(number, user, desktop, probe, leftovers):
    user.sit_at(desktop)
    user.profile("probe", f'[app]\npath = "{probe}"\n')
    user.write(
        "false/bin/weston", f"#!/usr/bin/python3\n{MAKE_SEGMENT.format(0)}; import signal; signal.pause()", 0o755
    )
    launch = user.start("hermes-bwrap", "run", "probe", env={"PATH": f"{user.home}/false/bin:{user.env['PATH']}"})
    leftovers.makers.add(weston := killing.await_process(launch, "Weston", 1))
    until(lambda: weston in segments().values() and any(user.runtime.glob("*/segments-of-*")), "the segment")
    launch.process.send_signal(number)
    launch.wait()
    if number == signal.SIGKILL:
        leftovers.expect_no_program()
        assert weston in segments().values()
        assert user.run("hermes-bwrap", "exec", "--", "true").status == 0
    leftovers.expect_none()


def test_the_sweep_takes_only_the_nameless_segments_of_a_noted_maker_that_has_ended(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    (stale := tmp_path / "hermes-bwrap-launch-stale").mkdir()
    makers, made = {}, {}
    for name in ("ended", "running", "named", "not noted"):
        command = [sys.executable, "-c", MAKE_SEGMENT.format(os.getpid() if name == "named" else 0)]
        makers[name] = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        made[name] = int(makers[name].stdout.readline())
        if name != "running":
            makers[name].communicate()
        if name != "not noted":
            folders.note_segment_maker(stale, makers[name].pid)
            os.utime(stale / f"segments-of-{makers[name].pid}", (0, 0))
    with folders.socket_folder():
        left = [name for name, segment in made.items() if segment in segments()]
    makers["running"].communicate()
    for segment in made.values():
        ctypes.CDLL(None).shmctl(segment, 0, None)
    assert left == ["running", "named", "not noted"]


def test_a_maker_is_noted_though_its_bwrap_died_before_the_event_loop_ran(home):
    """It may have outlived that bwrap, and make its segments while the launch ends."""

    async def notes():
        with stack:
            deferred.open()
            return [file.name for file in context.paths.sockets.glob("segments-of-*")]

    with contextlib.ExitStack() as stack:
        context = LaunchContext(Profile("p"), stack, print, print, deferred=(deferred := Deferred()))
        sandbox = context.spawn(
            Plan("Weston", ("sleep", "987"), base.system(1), host_ipc=True), "weston", print
        ).sandbox
        maker = until(lambda: sandbox.pid)
        psutil.Process(maker).parent().kill()
        until(lambda: sandbox.status, "bwrap's end")
        assert asyncio.run(notes()) == [f"segments-of-{maker}"]
