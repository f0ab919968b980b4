"""A held folder is read-only in a real sandbox, also for a process that already works in it, until its release."""

import contextlib
import subprocess

import pytest

from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.launch.deferred import Deferred
from hermes_bwrap.launch.exec_command import command_plan
from hermes_bwrap.permissions.options import command_profile
from hermes_bwrap.sandbox.bwrap import Sandbox, Streams
from hermes_bwrap.sandbox.plan import PlanFragment


@pytest.mark.parametrize("switches", [[], ["browser"]])
def test_only_what_is_held_is_read_only_and_only_until_its_release(home, tmp_path, monkeypatch, switches):
    (tmp_path / "run").mkdir()
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / "run"))
    folders = ["held", "held/pinned", "held/pinned/.git", "second", "free"]
    for name in folders:
        (home / name).mkdir()
    profile = command_profile({"rw": [str(home / name) for name in ("held", "second", "free")], "switches": switches})
    script = f"cd {home}/held; while read _; do for f in . pinned pinned/.git ../second ../free; do "
    script += "touch $f/new 2>/dev/null && printf '%s ' $f; done; echo; done"
    with contextlib.ExitStack() as stack:
        ends = [stack.enter_context(subprocess.Popen("cat", stdin=-1, stdout=-1, text=True)) for _ in range(2)]
        context = LaunchContext(profile, stack, pytest.fail, print, deferred=Deferred())
        holds, grantee = context.services.write_holds, context.grantee("app")
        streams = Streams(ends[0].stdout.fileno(), ends[1].stdin.fileno(), 2)
        sandbox = stack.enter_context(Sandbox(command_plan(grantee, ["sh", "-c", script], PlanFragment()), streams))

        def writable():
            print(file=ends[0].stdin, flush=True)
            return ends[1].stdout.readline().split()

        for name in ("held", "second"):
            holds.hold(str(home / name))
        assert context.start_program_now(grantee, sandbox, {})
        assert writable() == ["../free"]
        holds.release(str(home / "held"))
        assert writable() == [".", "pinned", "../free"]
