import fcntl
import os

import pytest

from hermes_bwrap.launch import folders
from hermes_bwrap.launch.folders import socket_folder
from hermes_bwrap.profile import directories
from hermes_bwrap.sandbox import sockets


def test_the_sweep_takes_only_stale_folders_of_ours(home, tmp_path, monkeypatch):
    runtime = tmp_path / ("long" * 40)  # more than a socket's address can hold
    (runtime / "hermes-bwrap-launch-stale").mkdir(parents=True)
    (runtime / "another-program").mkdir()
    (home / "kept").touch()
    (runtime / "hermes-bwrap-launch-link").symlink_to(home)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(runtime))
    with socket_folder() as first, sockets.listen(first / "one"), socket_folder():
        sockets.connect(first / "one").close()
    assert {path.name for path in runtime.iterdir()} == {"another-program", "hermes-bwrap-launch-link"}
    assert (home / "kept").exists()


@pytest.fixture
def app_home(home):
    (folder := directories.data() / "probe/app-home").mkdir(parents=True)
    return folder


def lock(folder, kind):
    """With LOCK_EX, this is what a launch of any release does."""
    fcntl.flock(descriptor := os.open(folder, os.O_RDONLY), kind | fcntl.LOCK_NB)
    return descriptor


@pytest.mark.parametrize("kind", [fcntl.LOCK_SH, fcntl.LOCK_EX], ids=["this release's", "an earlier release's"])
def test_a_start_outwaits_a_check(app_home, monkeypatch, kind):
    check = lock(app_home, kind)
    monkeypatch.setattr("time.monotonic", lambda: 0)
    monkeypatch.setattr("time.sleep", lambda _: os.close(check))
    with folders.home(app_home, "probe"):
        assert folders.is_in_use("probe")


def test_one_check_does_not_take_another_for_a_launch(app_home):
    check = lock(app_home, fcntl.LOCK_SH)
    (app_home.parent / "stray-home").touch()
    assert not folders.is_in_use("probe")
    os.close(check)


def test_launches_of_any_release_exclude_each_other(app_home):
    with folders.home(app_home, "probe"), pytest.raises(BlockingIOError):
        lock(app_home, fcntl.LOCK_EX)
    launch = lock(app_home, fcntl.LOCK_EX)
    assert folders.is_in_use("probe")
    with pytest.raises(folders.InUseError), folders.home(app_home, "probe"):
        pass
    os.close(launch)
