import os

import pytest

from hermes_bwrap.agents.hermes.desktop_app import find_desktop
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile.apps import find_package


def unpack(folder, program="app"):
    (folder / "locales").mkdir(parents=True)
    for name, size in {
        "resources.pak": 1,
        program: 50,
        "chrome_crashpad_handler": 90,
        "libffmpeg.so": 90,
        "x.sh": 2,
    }.items():
        (folder / name).write_bytes(b"\x7fELF" + bytes(size))
        (folder / name).chmod(0o755)
    return folder / program


def test_a_bundle_is_mounted_whole_however_it_is_named(home):
    app = unpack(home / "Downloads/app-1.0")
    (home / "link").symlink_to(app)
    for path in (app, app.parent, home / "link"):
        package = find_package(path)
        assert (package.executable, package.contents) == (app, (app.parent,))


@pytest.mark.parametrize("folder", ["", "Downloads", "Transferências", ".local", ".local/share", ".config", ".."])
def test_a_shared_folder_is_never_mounted(home, folder):
    (home / ".config").mkdir()
    (home / ".config/user-dirs.dirs").write_text('XDG_DOWNLOAD_DIR="$HOME/Transferências"\n')
    app = unpack((home / folder).resolve())
    (home / "secret").touch()
    (app.parent / "icudtl.dat").symlink_to(home / "secret")
    assert {path.name for path in find_package(app).contents} == {
        *("app", "resources.pak", "locales", "chrome_crashpad_handler", "libffmpeg.so")
    }


def test_a_lone_executable_brings_nothing_beside_it(home):
    (home / "project").mkdir()
    (script := home / "project/start").touch(0o755)
    assert find_package(script).contents == (script,)
    script.chmod(0o644)
    with pytest.raises(LaunchError, match="chmod"):
        find_package(script)


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def source(folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "package.json").write_text("{}")
    return folder


@pytest.fixture
def electron(home, monkeypatch):
    """Laid out as on Arch: a script on PATH, and the runtime elsewhere."""
    program = unpack(home / "lib/electron37", "electron")
    script(home / "path/electron37", f'name=electron37\nexec {home}/lib/${{name}}/electron "${{flags[@]}}" "$@"')
    script(home / "path/electron9", f'exec {unpack(home / "lib/electron9", "electron")} "$@"')
    monkeypatch.setenv("PATH", str(home / "path"))
    return program


@pytest.mark.parametrize(
    "text",
    [
        'exec "$HOME/My Apps/one/app" "$@"',
        "~/My\\ Apps/one/app >/dev/null 2>&1 &",
        'HERE="$(dirname "$(readlink -f "$0")")"\nexec -a "$0" "$HERE/../one/app" "$@"',
        'export W="`readlink -f "$0"`"\nHERE="`dirname "$W"`"\nnohup "${HERE}/../one/app" "$@" &',
        'D="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"\nexec env A=b \\\n "$D/one/app" "$@"',
        'cd "${0%/*}/../one" || exit\n./chrome_crashpad_handler "$@"\n./app',
        'if true; then\nP="$(dirname "$0")/../one"\nelse\nP=/usr/share/gone\nfi\n'
        'ELECTRON_RUN_AS_NODE=1 "$P/app" "$P/cli.js" --for-node "$@"',
        'P="$0"\nP="$(dirname "$P")"\nP="$P/../one"\n"${UNSET:-$P}/app"',
    ],
)
def test_a_wrapper_leads_to_its_app_and_is_not_run(home, text):
    app = unpack(home / "My Apps/one")
    (home / "link").symlink_to(script(home / "My Apps/scripts/start", f"touch {home}/ran $(touch {home}/ran)\n{text}"))
    package = find_package(home / "link")
    assert (package.command, package.contents) == ((str(app),), (app.parent,))
    assert not (home / "ran").exists()


def test_a_wrappers_flags_are_kept_unless_they_weaken_chromium(home):
    app = unpack(home / "one")
    wrapper = script(home / "start", f'exec {app} --no-sandbox --title="a b" --disable-gpu-sandbox --x=$UNSET "$@"')
    assert find_package(wrapper).arguments == ("--title=a b",)


@pytest.mark.parametrize(
    "text",
    [
        'exec ~/private/tool "$@"',
        'exec ~/private "$@"',
        'exec ~/private/fifo "$@"',
        'exec electron37.x ~/private "$@"',
        'exec "$0" "$@"',
        "A=aaaaaaaa\n" + "A=$A$A$A$A$A$A$A$A\n" * 40 + "$A/$A",
    ],
)
def test_a_wrapper_gets_nothing_mounted_that_is_not_an_app(home, text):
    (source(home / "private") / "tool").write_bytes(b"\x7fELF")
    (home / "private/tool").chmod(0o755)
    os.mkfifo(home / "private/fifo", 0o755)
    wrapper = script(home / "download/start", text)
    assert find_package(wrapper).contents == (wrapper,)


@pytest.mark.parametrize("named", ["~/private", '"$(dirname "$0")/app"'])
def test_a_wrapper_cannot_pass_off_a_project_as_its_code(home, electron, named):
    wrapper = script(home / "download/start", f'exec electron37 {named} "$@"')
    (home / "download/app").symlink_to(source(home / "private"))
    with pytest.raises(LaunchError, match="not its own"):
        find_package(wrapper)


def test_code_without_an_electron_gets_the_newest_on_path(home, electron):
    code = source(home / "notes/app")
    for target in (code, script(home / "notes/start", 'exec electron37 "$(dirname "$0")/app" "$@"')):
        package = find_package(target)
        assert (package.command, package.contents) == ((str(electron), str(code)), (electron.parent, code))
    own = unpack(code / "node_modules/electron/dist", "electron")
    assert find_package(code).executable == own


def test_code_is_refused_in_a_shared_folder_or_without_any_electron(home, electron, monkeypatch):
    with pytest.raises(LaunchError, match="folder of its own"):
        find_package(source(home / "Downloads"))
    monkeypatch.setenv("PATH", str(home))
    with pytest.raises(LaunchError, match="needs an Electron"):
        find_package(source(home / "notes"))


def test_hermes_is_found_as_an_appimage_but_not_among_downloads(home):
    for name in ("Downloads/Hermes-9.AppImage", "Applications/hermes-other-tool.AppImage"):
        script(home / name, "")
    assert find_desktop() is None
    os.utime(script(home / "Applications/Hermes-0.19.0-linux-x86_64.AppImage", ""), (1, 1))
    newer = script(home / "Applications/Hermes-0.22.0-linux-x86_64.AppImage", "")
    assert find_desktop() == newer
