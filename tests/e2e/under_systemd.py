"""The unit under a real `systemd --user`. It runs only when it is named: docs/testing.md has the command."""

import os
import shutil

import psutil
import pytest

from tests.support.parts import BIN
from tests.support.user import running
from tests.support.waiting import becomes, until

UNIT = "hermes-bwrap-probe.service"


@pytest.fixture
def manager(user, desktop):
    assert os.environ.get("HERMES_BWRAP_TEST_CGROUP"), "set HERMES_BWRAP_TEST_CGROUP as docs/testing.md says"
    user.sit_at(desktop)
    # Only a desktop's own target may start graphical-session.target. The empty default keeps the machine's units out.
    user.write(".config/systemd/user/desktop.target", "[Unit]\nBindsTo=graphical-session.target\n")
    for target in ("basic.target", "nothing.target"):
        user.write(f".config/systemd/user/{target}", "[Unit]\nDefaultDependencies=no\n")
    manager = user.start("/lib/systemd/systemd", "--user", "--unit=nothing.target", "--log-target=console")
    until(lambda: (user.runtime / "systemd/private").exists() or manager.status is not None, "systemd")
    assert manager.status is None, manager.output
    return manager


def systemctl(user, *args):
    done = user.run("/usr/bin/systemctl", "--user", *args)
    assert done.status == 0, done.output
    return done.output.strip()


def state(user, name):
    return systemctl(user, "show", "--value", "--property", name, UNIT)


def test_it_is_ready_with_its_window_and_every_stop_keeps_the_last_write(user, desktop, probe, manager):
    program = user.home / "a \"b' $HOME %h\\" / "hermes-bwrap"
    program.parent.mkdir()
    shutil.copy(BIN / "hermes-bwrap", program)
    assert user.run(program, "install", "--name", "probe", probe).status == 0
    systemctl(user, "enable", UNIT)
    endings = {
        "stop": lambda: systemctl(user, "stop", UNIT),
        "logout": lambda: systemctl(user, "stop", "graphical-session.target"),
        "uninstall": lambda: user.run("hermes-bwrap", "uninstall", "probe"),
    }
    systemctl(user, "start", "desktop.target")
    last = None
    for name, end in endings.items():
        if last:
            systemctl(user, "start", UNIT)
        becomes(lambda: state(user, "ActiveState"), "active")
        desktop.await_windows(1)
        assert manager.page("localStorage.last") == last
        processes = psutil.Process(int(state(user, "MainPID"))).children(recursive=True)
        manager.page(f"localStorage.last = '{name}'")
        end()
        becomes(lambda: state(user, "ActiveState"), "inactive")
        assert (state(user, "Result"), running(processes)) == ("success", [])
        shutil.rmtree(manager.app_home / "mailbox")
        last = name
    assert state(user, "LoadState") == "not-found"
    assert user.run("hermes-bwrap", "install", "--name", "probe", probe).status == 0
    systemctl(user, "start", UNIT)
    assert manager.page("localStorage.last") == "uninstall"


def test_starting_it_while_the_app_is_open_leaves_that_launch_alone(user, start, manager):
    app = start()
    assert user.run("hermes-bwrap", "install", "probe").status == 0
    systemctl(user, "start", UNIT)
    becomes(lambda: state(user, "ActiveState"), "inactive")
    assert app.ask("1") == 1


def test_it_is_not_ready_before_there_is_a_window(user, probe, manager):
    user.profile("probe", f'[app]\npath = "{probe}"\nargs = ["--hidden"]\n[window]\nnudge = "off"\n')
    assert user.run("hermes-bwrap", "install", "probe").status == 0
    systemctl(user, "start", "--no-block", UNIT)
    manager.ask("0")
    assert state(user, "ActiveState") == "activating"
    manager.ask("win.show()")
    becomes(lambda: state(user, "ActiveState"), "active")
