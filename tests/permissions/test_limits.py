"""[limits]. The tests have no cgroups of their own, so here a limit can only be refused; see docs/testing.md."""

import pytest

from hermes_bwrap.permissions.limits import unenforced
from hermes_bwrap.profile import values
from hermes_bwrap.profile.model import Limits
from tests.support.user import User


def test_a_limit_that_cannot_be_enforced_stops_the_launch_before_the_app_runs(tmp_path):
    user = User(tmp_path)
    app = user.write("apps/app", "#!/bin/sh\ntouch ~/ran\n", 0o755)
    for limits, ran in [('[limits]\nmemory = "1G"', False), ("", True)]:
        user.profile("probe", f'[app]\npath = "{app}"\n{limits}')
        launch = user.run("hermes-bwrap", "run", "probe", "--screenshot", "a.png")
        assert ("no systemd user manager" in launch.output) != ran
        assert (user.data("probe") / "app-home/ran").exists() == ran


@pytest.mark.parametrize(
    ("files", "missing"),
    [
        ({"memory.max": "1073741824", "pids.max": "100", "cpu.max": "150000 100000"}, []),
        ({"memory.max": "max", "pids.max": "4915", "cpu.max": "max 100000"}, ["memory", "tasks", "cpu"]),
        ({"memory.max": "1", "memory.swap.max": "max", "pids.max": "1", "cpu.max": "1 1"}, ["memory"]),
        ({"memory.max": "1073741824", "pids.max": "100"}, ["cpu"]),
    ],
)
def test_the_kernels_files_decide_what_is_in_force(tmp_path, files, missing):
    for name, content in files.items():
        (tmp_path / name).write_text(content + "\n")
    assert unenforced(Limits(1 << 30, 100, 1.5), tmp_path) == missing


@pytest.mark.parametrize(("text", "amount"), [("4G", 4 << 30), ("512m", 512 << 20), ("1.5 GiB", 3 << 29)])
def test_sizes(text, amount):
    assert values.amount_of_memory(text) == amount


@pytest.mark.parametrize("value", [4, "4", "1M", "-4G", "1,5G", "lots", True])
def test_a_wrong_size(value):
    with pytest.raises(ValueError, match="4G"):
        values.amount_of_memory(value)
