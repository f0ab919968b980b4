"""`doctor` in surroundings that are really broken. Each run has several faults, as all must be told at once."""

import json
import os
import shutil
import signal
import socket
import sys
from pathlib import Path

import pytest

from hermes_bwrap.launch.diagnosis import APPARMOR_PROFILE
from tests.support.appimage import pack
from tests.support.desktop import write_cookie
from tests.support.notices import Bus, Dunst
from tests.support.parts import BIN, ROOT, with_agent

TRUE = "/usr/bin/true"
IMPATIENT = """
from hermes_bwrap.cli.main import hermes_bwrap
from hermes_bwrap.display.host import query
query.ANSWER_SECONDS = 0.1
hermes_bwrap()
"""


class Findings:
    def __init__(self, launch):
        assert launch.output.startswith("{"), launch.output
        report = json.loads(launch.output)
        self.checks = report["checks"]
        assert "check itself failed" not in launch.output, launch.output
        assert (launch.status, report["can_run"]) == ((1, False) if self.named("fail") else (0, True))

    def named(self, status):
        return {check["name"] for check in self.checks if check["status"] == status}

    def has(self, name, status, *words):
        texts = [f"{c['detail']} {c['fix']}" for c in self.checks if (c["name"], c["status"]) == (name, status)]
        assert any(all(word in text for word in words) for text in texts), json.dumps(self.checks, indent=1)


def doctor(user, target="hermes", within=(), **env):
    return Findings(user.run(*within, BIN / "hermes-bwrap", "doctor", "--json", target, env=env))


def mounting(*words):
    return ("/usr/bin/bwrap", "--dev-bind", "/", "/", "--unshare-user", *words)


def posing_as(user, release):
    return "--ro-bind", user.write("os-release", release), os.path.realpath("/etc/os-release")


def path_with(user, **scripts):
    for name, script in scripts.items():
        user.write(f"bin/{name}", f"#!/bin/sh\n{script}\n", 0o755)
    return f"{user.home}/bin:/usr/bin:/bin"


def app_made_of(user, program):
    user.write("app/resources.pak", "")
    user.write("app/locales/en.pak", "")
    return user.write("app/app", program, 0o755)


def lacking_libraries():
    program = Path("/usr/bin/xkbcomp").read_bytes()
    return program.replace(b"libX11.so.6", b"libgbm.so.9").replace(b"libxkbfile.so.1", b"libabsentx.so.1")


def test_a_sound_machine_passes_and_gets_no_home(user, desktop, probe):
    user.sit_at(desktop)
    Dunst(Bus(desktop, user))
    del user.env["GI_TYPELIB_PATH"]
    grants = "[agent.commands]\nallow = ['ls']\n[permissions]\nspeakers = true\nnotifications = true"
    user.profile("hermes", f'app.path = "{probe}"\n{with_agent()}{grants}')
    found = doctor(user)
    assert not found.named("fail") | found.named("skip")
    assert {"nested namespaces", "libraries", "agent's Python", "GTK", "notifications", "agent.commands"} < found.named(
        "pass"
    )
    assert not (user.home / ".local").exists() and not (user.home / "Sandboxes").exists()
    assert os.listdir(user.runtime) == ["bus"]


def test_what_is_optional_is_only_a_note(user, bare_desktop):
    user.sit_at(bare_desktop.start(window_manager=False))
    (user.home / "bin").mkdir()
    for name in ("bwrap", "weston", "xkbcomp"):
        (user.home / "bin" / name).symlink_to(shutil.which(name))
    user.profile("hermes", f"app.path = '{TRUE}'")
    launch = user.run("hermes-bwrap", "doctor", env={"PATH": str(user.home / "bin"), "XDG_RUNTIME_DIR": None})
    assert launch.status == 0 and "hermes can run here" in launch.output, launch.output
    notes = {line.split()[1] for line in launch.output.splitlines() if line.startswith("note")}
    assert notes >= {"Xvfb", "GTK", "unsquashfs", "xdg-open", "notifications", "runtime", "app", "agent"}
    assert not (user.home / ".local").exists()


@pytest.mark.parametrize(
    ("release", "xkbcomp", "pacat"),
    [
        ('ID=almalinux\nID_LIKE="rhel fedora"', "sudo dnf install xkbcomp", "dnf install pulseaudio-utils"),
        ("ID=arch", "sudo pacman -S xorg-xkbcomp", "pacman -S libpulse"),
        ("ID=other", "package for xkbcomp (Debian: x11-xkb-utils)", "package for pacat"),
    ],
)
def test_missing_programs_with_this_systems_packages(user, release, xkbcomp, pacat):
    user.profile("hermes", f"app.path = '{TRUE}'\nagent.mode = 'container'\npermissions.speakers = true")
    found = doctor(user, within=mounting(*posing_as(user, release)), PATH="/absent", WAYLAND_DISPLAY="wayland-0")
    assert found.named("fail") == {"bwrap", "weston", "xkbcomp", "display", "agent"}
    assert found.named("skip") == {"namespaces", "nested namespaces", "libraries", "versions"}
    found.has("xkbcomp", "fail", xkbcomp)
    found.has("sound", "note", "permissions.speakers", "without that grant", pacat)
    found.has("sound", "note", "permissions.microphone", "cannot ask you", pacat)
    found.has("display", "fail", "without Xwayland", "not installed")
    found.has("agent", "fail", "podman or docker was not found")


def test_a_launch_gives_the_same_fix(user):
    within = mounting(*posing_as(user, "ID=arch"))
    launch = user.run(*within, BIN / "hermes-bwrap", "run", app_made_of(user, lacking_libraries()), "--screenshot", "a")
    assert "pacman -F libabsentx.so.1" in launch.output or "pacman -S mesa" in launch.output, launch.output
    launch = user.run(*within, BIN / "hermes-bwrap", "exec", "true", env={"PATH": "/absent"})
    assert "sudo pacman -S bubblewrap" in launch.output


def test_old_programs_and_a_broken_profile(user):
    user.profile("hermes", "[app]\npth = 'x'")
    path = path_with(user, bwrap='/usr/bin/bwrap "$@" | grep -v disable-userns', weston="echo weston 8.0.0")
    found = doctor(user, PATH=path, DISPLAY=":77")
    found.has("profile", "fail", "app.pth", "app.path")
    found.has("bwrap", "fail", "lacks --disable-userns.", "0.8 or newer")
    found.has("weston", "fail", "8.0.0 is too old")
    found.has("display", "fail", "No X server answers at the display :77")
    found.has("app", "skip", "profile")


def test_parts_that_have_gone(user):
    library = next(Path("/usr/lib").glob("*/libseccomp.so.2")).resolve()
    shell, keymaps = next(Path("/usr/lib").glob("*/weston/kiosk-shell.so")), "/usr/share/X11/xkb"
    path = path_with(user, bwrap='exec /usr/bin/bwrap "$@"')
    (user.home / "bin/bwrap").chmod(0o4755)
    gone = ("--ro-bind", "/dev/null", library, "--tmpfs", shell.parent, "--tmpfs", keymaps)
    helper = ("--ro-bind", shell.with_name("libexec_weston.so.0").resolve(), shell.with_name("libexec_weston.so.0"))
    found = doctor(user, "/absent", mounting(*gone, *helper), PATH=path)
    found.has("bwrap", "fail", "is setuid")
    found.has("libseccomp", "fail", "not found", "apt install libseccomp2")
    found.has("weston", "fail", "kiosk-shell.so")
    found.has("xkbcomp", "fail", "apt install xkb-data")
    found.has("app", "fail", "no app at /absent")
    found.has("display", "fail", "DISPLAY is not set")


def test_a_bwrap_that_refuses_an_option_that_it_lists(user):
    path = path_with(user, bwrap='[ "$1" = --help ] || set -- --older "$@"; exec /usr/bin/bwrap "$@"')
    doctor(user, TRUE, PATH=path).has("namespaces", "fail", "lacks an option")


def test_no_user_namespaces_and_a_full_disk(user):
    (user.home / ".local/share").mkdir(parents=True)
    user.write(".local/state", "")
    within = mounting("--disable-userns", "--size", "4096", "--tmpfs", user.home / ".local/share")
    found = doctor(user, TRUE, within)
    found.has("namespaces", "fail", "user namespaces are restricted")
    found.has("nested namespaces", "skip")
    found.has("homes", "fail", "is full")
    found.has("logs", "fail", "XDG_STATE_HOME")


def test_too_few_namespaces_for_chromium(user):
    lower = 'echo 2 >/proc/sys/user/max_user_namespaces && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"'
    within = ("/usr/bin/unshare", "--map-current-user", "--keep-caps", "sh", "-c", lower, "sh")
    found = doctor(user, TRUE, within)
    found.has("namespaces", "pass")
    found.has("nested namespaces", "fail", "user.max_user_namespaces=15000")


def test_ubuntus_restriction_of_bwrap(user):
    """bwrap really fails here, since no /proc can be mounted where a part of the old one is covered."""
    for name, value in {"apparmor_restrict_unprivileged_userns": 1, "overflowuid": 65534, "overflowgid": 65534}.items():
        user.write(f"kernel/{name}", f"{value}\n")
    found = doctor(user, TRUE, mounting("--ro-bind", user.home / "kernel", "/proc/sys/kernel"))
    found.has("namespaces", "fail", "AppArmor", "apparmor_parser --replace /etc/apparmor.d/hermes-bwrap")


def test_ubuntus_restriction_of_bwraps_children(user):
    folder = user.write("etc/apparmor.d/bwrap-userns-restrict", "").parent.parent
    shutil.copy("/etc/ld.so.cache", folder)
    path = path_with(user, bwrap='exec /usr/bin/bwrap --disable-userns "$@"')
    found = doctor(user, TRUE, mounting("--ro-bind", folder, "/etc"), PATH=path)
    found.has("namespaces", "pass")
    found.has("nested namespaces", "fail", "AppArmor", "bwrap-userns-restrict /etc/apparmor.d/disable/")


def test_the_advised_apparmor_profile_is_the_shipped_one():
    lines = (ROOT / "launchers/setup/hermes-bwrap.apparmor").read_text().splitlines()
    assert [word for line in lines if not line.startswith("#") for word in line.split()] == APPARMOR_PROFILE.split()


def test_a_wrong_cookie_and_an_app_for_another_processor(user, bare_desktop):
    user.sit_at(bare_desktop.start(window_manager=False))
    write_cookie(user.home / "cookie", bytes(16))
    program = bytearray(Path(TRUE).read_bytes())
    program[18:20] = (243).to_bytes(2, "little")
    found = doctor(user, app_made_of(user, bytes(program)), XAUTHORITY=str(user.home / "cookie"))
    found.has("display", "fail", "refused the connection", "XAUTHORITY")
    found.has("app", "fail", "built for RISC-V")


def test_an_x_server_without_shared_memory_and_an_appimage_without_its_libraries(user, bare_desktop):
    bare_desktop.env["PATH"] = path_with(user, Xvfb='exec /usr/bin/Xvfb "$@" -extension MIT-SHM')
    user.sit_at(bare_desktop.start(window_manager=False))
    image = pack(app_made_of(user, lacking_libraries()).parent, user.home / "App.AppImage")
    found = doctor(user, image)
    found.has("display", "fail", "lacks the extension MIT-SHM")
    found.has("libraries", "fail", "apt-file search libabsentx.so.1", "Run: sudo apt install libgbm1")


def test_a_hung_x_server(user, bare_desktop):
    user.sit_at(bare_desktop.start(window_manager=False))
    bare_desktop.server.send_signal(signal.SIGSTOP)
    try:
        found = Findings(user.run(sys.executable, "-c", IMPATIENT, "doctor", "--json", TRUE))
    finally:
        bare_desktop.server.send_signal(signal.SIGCONT)
    assert found.named("fail") == {"display"}
    found.has("display", "fail", "does not answer")


def test_every_grant_that_cannot_be_given(user):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        user.profile(
            "hermes",
            f"app.path = '{TRUE}'\napp.files.read = ['~/one', '~/two']\nlimits.tasks = 100\n{with_agent()}"
            f"publish = [{port}]\nforward = [9119]\n[agent.commands]\nallow = ['unheard']",
        )
        found = doctor(user, https_proxy="ftp://127.0.0.1:1")
    for words in ("/one cannot be granted", "/two cannot be granted"):
        found.has("grants", "note", words)
    found.has("grants", "fail", "port 9119")
    found.has(f"port {port}", "note", "is taken")
    found.has("limits", "fail", "systemd")
    found.has("agent.commands", "fail", "unheard")
    found.has("upstream proxy", "fail", "https_proxy")


def test_an_agent_whose_python_does_not_start(user):
    python = user.write("agent/bin/python", lacking_libraries(), 0o755)
    user.write("agent/pyvenv.cfg", "")
    user.profile(
        "hermes", f"app.path = '{TRUE}'\nagent.path = '{user.write('agent/bin/hermes', f'#!{python}', 0o755)}'"
    )
    doctor(user).has("agent's Python", "fail", "lacks the library")


def test_a_container_needs_its_image(user):
    path = path_with(user, podman=f'exec /usr/bin/python3 {user.home}/bin/engine.py "$@"')
    shutil.copy(ROOT / "tests/support/engine.py", user.home / "bin")
    for image, status, words in (("localhost/agent", "pass", "has the image"), ("other", "fail", "podman pull other")):
        user.profile("hermes", f"app.path = '{TRUE}'\n[agent]\nmode = 'container'\ncontainer.image = '{image}'")
        doctor(user, PATH=path).has("agent", status, words)


def test_an_attached_agent_has_to_answer(user):
    user.write("token", "a-token", 0o600)
    attach = "attach = {socket = '~/agent.socket', token_file = '~/token'}"
    user.profile("hermes", f"app.path = '{TRUE}'\n[agent]\nmode = 'attach'\n{attach}")
    doctor(user).has("agent", "fail", "cannot be reached")


def test_a_home_that_cannot_be_opened_and_one_row_for_sound(user, probe):
    user.profile("probe", f'[app]\npath = "{probe}"\n[permissions]\nspeakers = true\nmicrophone = true\n')
    (home := user.data("probe") / "app-home").mkdir(parents=True)
    home.chmod(0)
    assert [check["name"] for check in doctor(user, "probe").checks].count("sound") == 1
