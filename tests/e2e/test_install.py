"""`install` and `uninstall`, judged by the desktop's own tools."""

import fcntl
import io
import json
import os
import pty
import shutil
import struct
import subprocess
import sys
import zipfile

import pytest
from PIL import Image

from tests.support.parts import BIN, ROOT, part
from tests.support.waiting import becomes, until

GREEN = (0, 200, 0, 128)
AWKWARD = "a b\"c'd$HOME`e`\\f%u;é"


def png(colour=GREEN):
    Image.new("RGBA", (256, 256), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def asar(files):
    index, offset = {"files": {}}, 0
    for path, content in files.items():
        *folders, name = path.split("/")
        node = index
        for folder in folders:
            node = node["files"].setdefault(folder, {"files": {}})
        node["files"][name] = {"offset": str(offset), "size": len(content)}
        offset += len(content)
    text = json.dumps(index).encode()
    padded = text + b"\0" * (-len(text) % 4)
    return struct.pack("<4I", 4, len(padded) + 8, len(padded) + 4, len(text)) + padded + b"".join(files.values())


def make_app(user, files=(), folder="Apps/notes"):
    """It has an app's shape, and leaves a mark if it is ever run."""
    for name, content in {"resources.pak": "", "locales/en-US.pak": "", **dict(files)}.items():
        user.write(f"{folder}/{name}", content)
    return user.write(f"{folder}/notes", f"#!/bin/sh\n: >{user.home}/was-run\n", 0o755).parent


def succeed(user, *args):
    done = user.run("hermes-bwrap", *args)
    assert done.status == 0, done.output
    return done.output


def refused(user, *args):
    before = files_of(user)
    done = user.run("hermes-bwrap", *args)
    assert (done.status, done.output.partition("Error: ")[2].count("\n")) == (1, 2), done.output
    assert files_of(user) == before
    return done.output


def files_of(user):
    found = (path for path in user.home.rglob("*") if path.is_file() and ".cache" not in path.parts)
    return {str(path.relative_to(user.home)): path.read_bytes() for path in found}


def entry_file(user, name):
    return user.home / f".local/share/applications/hermes-bwrap-{name}.desktop"


def entry(user, name, group="Desktop Entry"):
    checked = subprocess.run(["desktop-file-validate", entry_file(user, name)], capture_output=True, text=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    groups = {lines[0]: lines[1:] for lines in map(str.splitlines, entry_file(user, name).read_text().split("\n\n"))}
    return dict(line.split("=", 1) for line in groups[f"[{group}]"])


def icon_colour(user, name):
    return Image.open(entry(user, name)["Icon"]).convert("RGBA").getpixel((24, 24))


def test_hermes_takes_its_links_and_gives_them_back(user):
    user.write(".local/share/applications/hermes.desktop", "[Desktop Entry]\nType=Application\nName=H\nExec=true %u\n")
    user.write("dotfiles/mimeapps.list", "# mine\n[Default Applications]\nx-scheme-handler/hermes=hermes.desktop\n")
    (user.home / ".config").mkdir()
    (user.home / ".config/mimeapps.list").symlink_to("../dotfiles/mimeapps.list")
    before = files_of(user)

    def handler():
        return user.run("/usr/bin/gio", "mime", "x-scheme-handler/hermes").output.splitlines()[0].split()[-1]

    succeed(user, "install")
    assert entry(user, "hermes")["Exec"] == f"{BIN}/hermes-desktop-sandboxed -- %u"
    assert icon_colour(user, "hermes") == (255, 255, 255, 255)  # the padlock
    assert handler() == "hermes-bwrap-hermes.desktop"
    installed = files_of(user)
    assert "already installed" in succeed(user, "install")
    assert files_of(user) == installed

    succeed(user, "uninstall")
    assert files_of(user) == before
    assert (user.home / ".config/mimeapps.list").is_symlink()
    assert handler() == "hermes.desktop"
    assert "not installed" in succeed(user, "uninstall")


def test_the_entry_starts_the_app_with_its_link_and_matches_its_window(user, desktop, probe):
    user.sit_at(desktop)
    succeed(user, "install", "--name", "probe", probe)
    assert entry(user, "probe")["Name"] == "Probe (sandboxed)"
    assert entry(user, "probe", "Desktop Action panel")["Exec"] == f"{BIN}/hermes-bwrap panel probe"
    # gio leaves once the app has started, and the shell stays so that there is a launch to ask.
    script = 'gio launch "$@" && exec sleep 600'
    try:
        app = user.start("/bin/sh", "-c", script, "sh", entry_file(user, "probe"), "notes:a%20b?c=$d")
        assert "notes:a%20b?c=$d" in app.ask("process.argv")
        (window,) = desktop.await_windows(1)
        classes = desktop.run("xprop", "-id", str(window), "WM_CLASS").decode()
        assert f'"{entry(user, "probe")["StartupWMClass"]}"' in classes
    finally:
        succeed(user, "stop", "probe")
    becomes(desktop.windows, [])


def test_background_starts_the_unit_hidden_at_login_until_it_is_taken_back(user):
    unit = user.home / ".local/share/systemd/user/hermes-bwrap-hermes.service"
    link = user.home / ".config/systemd/user/graphical-session.target.wants" / unit.name
    for options, is_on in (["--background"], True), ([], True), (["--no-background"], False):
        assert user.run("hermes-bwrap", "install", *options).status == 0
        assert ("run hermes --background\n" in unit.read_text(), link.resolve() == unit) == (is_on, is_on)


def test_awkward_paths_reach_the_program_as_they_are(user):
    program = user.home / AWKWARD / "hermes-bwrap"
    program.parent.mkdir()
    shutil.copy(BIN / "hermes-bwrap", program)
    profile = user.write(f"{AWKWARD}/notes.toml", f'[app]\npath = "{make_app(user)}"\n')
    assert user.run(program, "install", profile).status == 0
    (file,) = user.home.glob(".local/share/applications/*")
    entry(user, file.stem.removeprefix("hermes-bwrap-"))

    program.write_text('#!/bin/sh\nprintf "%s\\n" "$@" >~/draft && mv ~/draft ~/arguments\n')
    assert user.run("/usr/bin/gio", "launch", file).status == 0
    until((user.home / "arguments").exists)
    assert (user.home / "arguments").read_text().splitlines() == ["run", str(profile), "--link"]


MANIFEST = b'{"name": "notes", "productName": "My Notes"}'
SOURCES = {
    "asar": {"resources/app.asar": asar({"package.json": MANIFEST, "a/b/icon.png": png("red"), "a/icon.png": png()})},
    "folder": {"resources/app/package.json": MANIFEST, "resources/app/icon.png": "junk", "resources/icon.png": png()},
    "entry": {"n.desktop": "[Desktop Entry]\nName=My Notes\nIcon=n\nMimeType=x-scheme-handler/https;", "n.png": png()},
}


@pytest.mark.parametrize("source", SOURCES)
def test_name_icon_and_profile_come_from_the_app_and_go_again(user, source):
    app = make_app(user, SOURCES[source])
    before = files_of(user)
    succeed(user, "install", app)
    (profile,) = user.home.glob(".config/hermes-bwrap/notes-*.toml")
    assert entry(user, profile.stem)["Name"] == "My Notes (sandboxed)"
    assert "MimeType" not in entry(user, profile.stem)
    assert icon_colour(user, profile.stem) == GREEN
    succeed(user, "uninstall", app)
    assert files_of(user) == before


def test_an_installed_app_has_the_name_and_icon_of_its_own_entry(user):
    assert "padlock" not in succeed(user, "install", "--name", "web", "/usr/bin/chromium")
    assert entry(user, "web")["Name"].startswith("Chromium")


def test_code_for_a_system_electron_has_its_own_name(user):
    code = user.write("Apps/notes.asar", asar({"package.json": MANIFEST, "icon.png": png()}))
    user.env["PATH"] = f"{part('ELECTRON')}:{user.env['PATH']}"
    succeed(user, "install", "--name", "notes", code)
    assert (entry(user, "notes")["Name"], icon_colour(user, "notes")) == ("My Notes (sandboxed)", GREEN)


def test_an_appimage_has_the_name_and_icon_of_the_entry_in_it(user, tmp_path):
    app = make_app(user, SOURCES["entry"])
    shutil.copy("/usr/bin/true", app / "notes")
    subprocess.run(["mksquashfs", app, tmp_path / "files", "-quiet", "-no-progress"], check=True)
    runtime = bytearray((app / "notes").read_bytes())
    runtime[8:11] = b"AI\2"
    image = user.write("Notes.AppImage", runtime + (tmp_path / "files").read_bytes(), 0o755)
    succeed(user, "install", "--name", "notes", image)
    assert (entry(user, "notes")["Name"], icon_colour(user, "notes")) == ("My Notes (sandboxed)", GREEN)


def test_a_hostile_name_stays_text_and_a_link_shows_no_host_file(user):
    name = "A\nExec=evil\u202e\x1b %h\\"
    app = make_app(user, {"resources/app/package.json": json.dumps({"name": name})})
    (app / "icon.png").symlink_to(user.write("private.png", png()))
    os.mkfifo(app / "logo.png")
    assert "padlock" in succeed(user, "install", "--name", "notes", app)
    assert entry(user, "notes")["Name"] == "A Exec=evil %h\\\\ (sandboxed)"
    assert icon_colour(user, "notes") != GREEN
    unit = (user.home / ".local/share/systemd/user/hermes-bwrap-notes.service").read_text()
    assert "\nDescription=A Exec=evil %%h\\ (sandboxed)\n" in unit


def test_a_name_outlasts_an_update_and_a_changed_profile_is_kept(user):
    succeed(user, "install", "--name", "notes", make_app(user, {"resources/app.asar": "damaged"}))
    succeed(user, "grant", "notes", "speakers")
    newer = make_app(user, folder="Apps/notes-2")
    assert "now runs" in succeed(user, "install", "--name", "notes", newer)
    assert "by that name" in succeed(user, "uninstall", newer)
    shutil.rmtree(newer)
    assert "Kept" in succeed(user, "uninstall", "notes")
    assert not entry_file(user, "notes").exists()
    text = (user.home / ".config/hermes-bwrap/notes.toml").read_text()
    assert f'path = "{newer}"' in text and "speakers = true" in text


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["install", "./missing"], "no app at"),
        (["install", "./broken.AppImage"], "is damaged"),
        (["install", "--name", "../x", "Apps/notes"], "cannot be a profile's name"),
        (["install", "--name", "x", "hermes"], "is a profile already"),
        (["install", "--name", "x", "Apps/line\nbreak"], "cannot be printed"),
        (["uninstall", "--purge", "--yes", ".default-agent"], "not a profile's name"),
    ],
)
def test_bad_input_changes_nothing(user, args, cause):
    make_app(user)
    make_app(user, folder="Apps/line\nbreak")
    user.write("broken.AppImage", b"\x7fELF\2\1\1\0AI\2" + bytes(200), 0o755)
    assert cause in refused(user, *args)


def test_a_file_that_cannot_be_written_takes_the_others_back(user):
    app = make_app(user, SOURCES["asar"])
    (user.home / ".local/share/applications").mkdir(0o500, parents=True)
    assert "Permission denied" in refused(user, "install", "--name", "notes", app)
    assert os.listdir(user.home / ".local/share") == ["applications"]


def test_purge_needs_a_yes_and_a_stopped_app_and_follows_no_link(user):
    kept = [user.write("Documents/letter", "dear", 0o400), user.write("Sandboxes/hermes/report", "text")]
    chat = user.write(".local/share/hermes-bwrap/hermes/app-home/closed/chat", "hello")
    home = user.data("hermes") / "app-home"
    (home / "link").symlink_to(user.home / "Documents")
    user.write(".local/state/hermes-bwrap/hermes/app.log", "")
    succeed(user, "install")

    def answering(answer):
        keyboard, terminal = pty.openpty()
        with open(keyboard, "wb", 0) as keys, open(terminal) as stdin:
            keys.write(answer)
            return subprocess.run([BIN / "hermes-bwrap", "uninstall", "--purge"], env=user.env, stdin=stdin).returncode

    assert "--yes" in refused(user, "uninstall", "--purge")
    lock = os.open(home, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)  # as a launch does
    assert "is running" in refused(user, "uninstall", "--purge", "--yes")
    os.close(lock)
    assert answering(b"\n") == 1
    assert entry_file(user, "hermes").exists()
    succeed(user, "uninstall")
    assert chat.exists()

    chat.parent.chmod(0)
    assert answering(b"y\n") == 0
    assert {user.home / name for name in files_of(user)} == set(kept)
    assert kept[0].stat().st_mode & 0o777 == 0o400


def test_the_wheel_has_the_templates(user, tmp_path):
    pip = [sys.executable, "-m", "pip", "wheel", "--no-index", "--no-deps", "--find-links", part("WHEELS")]
    subprocess.run([*pip, "--wheel-dir", tmp_path, ROOT], check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    # No entry could be made from there without them, as no clone lies beside it.
    assert (tmp_path / "site/hermes_bwrap/desktop/templates.py").exists()
    done = user.run("hermes-bwrap", "install", env={"PYTHONPATH": str(tmp_path / "site")})
    assert done.status == 0, done.output
    assert entry(user, "hermes")["Name"] == "Hermes (sandboxed)"


@pytest.mark.parametrize(
    ("typed", "offered"), [("", "plain,hermes plain,notes"), ("n", "plain,notes"), ("./", "file,./")]
)
def test_completion_offers_profiles_and_else_paths(user, typed, offered):
    user.profile("notes", "")
    user.profile("$(not a name)", "")
    asking = {
        "_HERMES_BWRAP_COMPLETE": "bash_complete",
        "COMP_WORDS": f"hermes-bwrap install {typed}",
        "COMP_CWORD": "2",
    }
    assert user.run("hermes-bwrap", env=asking).output.split() == offered.split()
