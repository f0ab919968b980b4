"""What the app and Weston can see and do. Each decoy is first shown to be within reach outside."""

import os
import shutil
import socket
import subprocess
from pathlib import Path

import psutil

from tests.support.parts import BIN
from tests.support.waiting import becomes, until

CONNECT = 'python3 -c "import socket as s; s.socket(s.{}).connect({})"'


def outside(script):
    return subprocess.run(["sh", "-c", script], capture_output=True).returncode


def status_of(process):
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return {name: value.split() for name, _, value in (line.partition(":") for line in lines)}


def test_files_sockets_and_processes_of_the_host_are_out_of_reach(start, user, desktop, tmp_path):
    key = user.write(".ssh/id_decoy", "secret")
    with (
        socket.create_server(("127.0.0.1", 0)) as port,
        socket.create_server(str(user.runtime / "bus"), family=socket.AF_UNIX),
    ):
        app = start(env={"DBUS_SESSION_BUS_ADDRESS": "unix:path=/nonexistent"})
        x_socket = f"/tmp/.X11-unix/X{desktop.env['DISPLAY'][1:]}"
        for probe in [
            f"cat {key}",
            f"cat {desktop.env['XAUTHORITY']}",
            f"test -e {user.state('probe')}",
            CONNECT.format("AF_INET", port.getsockname()),
            CONNECT.format("AF_UNIX", repr(str(user.runtime / "bus"))),
            CONNECT.format("AF_UNIX", repr(x_socket)),
            CONNECT.format("AF_UNIX", f"chr(0) + {x_socket!r}"),
            "grep -qa 'Xvf[b]' /proc/[0-9]*/cmdline",
            "test -e /sys/class",
            "test -e /etc/shadow",
        ]:
            assert outside(probe) == 0, probe
            assert app.shell(probe)[0] != 0, probe


def test_only_its_home_and_capped_scratch_folders_are_writable(start, probe, user):
    app = start()
    folders = f"/ /usr /etc /dev /sandbox /sandbox/guest {probe} /tmp /dev/shm $HOME $XDG_RUNTIME_DIR"
    _, writable = app.shell(f"for d in {folders}; do touch $d/x 2>/dev/null && echo $d; done")
    assert writable.split() == ["/tmp", "/dev/shm", "/sandbox/home", "/sandbox/run"]
    assert app.shell("df -m --output=size /tmp /dev/shm /sandbox/run")[1].split()[1:] == ["1024", "1024", "16"]
    assert (app.app_home / "x").exists()
    assert app.app_home.stat().st_mode & 0o777 == 0o700
    (folder,) = user.runtime.iterdir()
    assert folder.stat().st_mode & 0o777 == 0o700


def test_its_identity_is_made_up(start):
    app = start()
    assert app.shell("id -un; uname -n; cut -d: -f1 /etc/passwd")[1].split() == ["user", "sandbox", "user", "nobody"]
    assert len(app.shell("cat /etc/machine-id")[1]) == 33
    assert app.ask("[app.getPath('home'), app.getPath('userData')]") == ["/sandbox/home", "/sandbox/home/.config/Probe"]
    assert app.shell("cd $XDG_DATA_HOME && cd $XDG_STATE_HOME && cd $XDG_CACHE_HOME")[0] == 0


def test_nothing_is_inherited(start, user):
    with user.write("inherited", "secret").open() as file:
        app = start(env={"DECOY_KEY": "hunter2"}, pass_fds=[file.fileno()])

    def holds(process):
        try:
            return "hunter2" in str(process.environ()), any("inherited" in f.path for f in process.open_files())
        except psutil.AccessDenied:  # Chromium's sandboxed children, which descend from the rest
            return False, False

    launcher, *others = app.each(holds).values()
    assert (launcher, set(others)) == ((True, True), {(False, False)})
    names = set(app.ask("Object.keys(process.env)"))
    assert not names & {"DISPLAY", "XAUTHORITY", "DECOY_KEY", "HERMES_DESKTOP_REMOTE_TOKEN"}


def test_no_capabilities_a_filter_and_chromiums_own_sandbox(start):
    app = start()
    main, weston = app.find("probe/electron"), app.find("weston", "--backend")
    for process in (main, weston):
        status = status_of(process)
        assert {int(status[name][0], 16) for name in ("CapEff", "CapPrm", "CapBnd", "CapAmb")} == {0}
        assert (status["NoNewPrivs"], status["Seccomp"]) == (["1"], ["2"])
    renderer = app.ask("win.webContents.getOSProcessId()")
    levels = [app.shell(f"awk '/^NSpid/ {{print NF - 1}}' /proc/{pid}/status")[1] for pid in ("self", renderer)]
    assert 1 == int(levels[0]) < int(levels[1])
    assert "--no-sandbox" not in " ".join(main.cmdline())


def test_weston_holds_neither_the_x_socket_nor_the_cookie_nor_the_home(start, user, desktop):
    weston = start().find("weston", "--backend")
    root = Path(f"/proc/{weston.pid}/root")
    (gate,) = user.runtime.glob("*/x11")
    assert [path.samefile(gate) for path in (root / "tmp/.X11-unix").iterdir()] == [True]
    for path in (user.home, Path(desktop.env["XAUTHORITY"]), Path("/sandbox/home")):
        assert not (root / path.relative_to("/")).exists()
    assert "XAUTHORITY" not in weston.environ()
    for namespace in ("net", "pid", "mnt", "user"):
        assert os.readlink(f"/proc/{weston.pid}/ns/{namespace}") != os.readlink(f"/proc/self/ns/{namespace}")


def test_an_app_unpacked_into_downloads_runs_without_the_rest_of_it(user, probe):
    downloads = user.home / "Downloads"
    shutil.copytree(probe, downloads, copy_function=os.link)
    statement = user.write("Downloads/statement.pdf", "secret")
    launch = user.start("hermes-bwrap", "run", downloads / "electron", "--screenshot", "shot.png")
    main = until(lambda: launch.find("Downloads/electron", "--ozone"), "the app")
    inside = Path(f"/proc/{main.pid}/root{downloads}")
    assert (inside / "resources.pak").exists()
    assert not (inside / statement.name).exists()
    assert launch.wait() == 0, launch.output


def test_bwrap_and_weston_come_from_path(start, user):
    for name in ("bwrap", "weston"):
        user.write(f"tools/{name}", f'#!/bin/sh\necho {name} from PATH\nexec /usr/bin/{name} "$@"\n', 0o755)
    start(env={"PATH": f"{user.home}/tools:/usr/bin"})
    becomes(lambda: (user.state("probe") / "weston.log").read_text().count("from PATH"), 2)


def test_root_gets_a_warning_and_masks(user, desktop, probe):
    user.sit_at(desktop)
    user.profile("probe", f'[app]\npath = "{probe}"')
    app = user.start("/usr/bin/unshare", "--map-root-user", BIN / "hermes-bwrap", "run", "probe")
    mounts = {line.split()[1]: line.split()[3] for line in app.shell("cat /proc/mounts")[1].splitlines()}
    assert mounts["/proc/sys"].startswith("ro,")
    assert "/proc/keys" in mounts
    assert "Warning: started by root" in app.output
    desktop.press_close_button(*desktop.await_windows(1))
    assert app.wait() == 0
