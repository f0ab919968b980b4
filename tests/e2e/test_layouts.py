"""A chat turn with a tool call from each way of installing Hermes, found with no flags."""

import contextlib
import json
import shutil
import sqlite3

import pytest

from tests.e2e.test_agent import HERMES_HOME, TOKEN
from tests.support import layouts
from tests.support.appimage import pack
from tests.support.parts import stand_in_engines
from tests.support.terminal import Terminal


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    yield layouts.Parts(folder)
    shutil.rmtree(folder)


@pytest.fixture
def launch(user, desktop, model):
    user.sit_at(desktop)
    user.write(f"{HERMES_HOME}/config.yaml", model.configuration())
    user.write(f"{HERMES_HOME}/.env", f"{TOKEN}=planted\n")
    user.write(".hermes/.env", layouts.SECRET)

    def launch(more=""):
        user.profile("hermes", f"{more}\n[agent.network]\nforward = [{model.port}]\ndeny = ['*']")
        return user.start("hermes-desktop-sandboxed", name="hermes")

    yield launch
    user.close()
    shutil.rmtree(user.home)  # it lies in memory


def install_desktop(probe, folder, name="Hermes"):
    shutil.copytree(probe, folder)
    (folder / "electron").rename(folder / name)
    return folder


def run_in_a_turn(app, script):
    app.ask("0")
    (app.app_home.parent / "agent-home/script").write_text(script)
    return app.ask(f"agent.turn({json.dumps('run: sh ~/script')})")[-1]["payload"]["text"]


def assert_works(app, user, code):
    assert app.ask("Promise.all([agent.status(agent.token), agent.status('planted')])") == [200, 401]
    said = run_in_a_turn(app, f'hermes --version; touch {code}/new; grep -r "{layouts.SECRET}" {user.home}/.hermes')
    assert "Hermes Agent v0.19.0" in said and "Read-only file system" in said
    assert layouts.SECRET not in said and "using the default" not in app.output


@pytest.mark.parametrize("layout", ["older_installer", "pipx", "pip_user"])
def test_the_older_layouts(launch, user, probe, parts, layout):
    code = getattr(parts, layout)(user.home)
    install_desktop(probe, user.home / "Applications/Hermes")
    assert_works(launch(), user, code)


def test_the_present_installer_with_a_stale_venv_beside_it(launch, user, probe, parts):
    checkout = parts.present_installer(user.home)
    install_desktop(probe, checkout / "apps/desktop/release/linux-unpacked")
    before = set((user.home / ".hermes/installs").rglob("*"))
    app = launch()
    assert_works(app, user, checkout)
    (packages,) = user.home.glob(f".hermes/installs/*/environments/one/venv/{layouts.SITE}")
    said = run_in_a_turn(app, f"node; rg; python -V; touch {packages}/new {user.home}/.hermes/tools/new")
    assert "managed node\nmanaged rg\nPython 3.14" in said and said.count("Read-only file system") == 2
    assert set((user.home / ".hermes/installs").rglob("*")) == before
    assert "version 0.19.0" in user.run("hermes-bwrap", "doctor").output


def test_hermes_works_in_a_shell_with_no_launch(user, parts):
    parts.present_installer(user.home)
    with contextlib.closing(Terminal(user)) as terminal:
        assert "Python: 3.14" in terminal.run("hermes --version")


@pytest.mark.timeout(240)
def test_the_bundled_appimage_brings_its_agent(launch, user, probe, parts, tmp_path):
    layouts.managed_skeleton(user.home / ".hermes")  # another, which could not start
    (user.home / ".hermes/installs").rename(user.home / "gone")
    folder = install_desktop(probe, tmp_path / "image", "Hermes Agent")
    parts.payload(folder / "resources/agent-payload")
    (user.home / "Applications").mkdir()
    pack(
        folder,
        user.home / "Applications/HermesBundled-0.22.0-linux-x64.AppImage",
        "-noI",
        "-noD",
        "-noF",
        "-no-duplicates",
    )
    shutil.rmtree(folder)
    assert "not unpacked yet" in user.run("hermes-bwrap", "explain").output
    with contextlib.closing(sqlite3.connect(user.home / ".hermes/state.db")) as chats:
        chats.executescript("CREATE TABLE schema_version(version); INSERT INTO schema_version VALUES (99)")
    importing = user.start("hermes-bwrap", "import", "--dry-run")
    assert importing.wait(180) == 0 and "the agent that will get them (version 0.19.0)" in importing.output
    assert_works(launch(), user, "$(dirname $(which -a hermes | tail -1))")


def test_the_present_container_image(launch, user, probe, parts, tmp_path):
    launcher = parts.payload(image := tmp_path / "image", repo=".", launcher="libexec/hermes")
    layouts.forwarder(image / "bin/hermes", launcher)
    (stand_in_engines(tmp_path / "engine") / "image").symlink_to(image)
    user.env["PATH"] = f"{tmp_path / 'engine'}:/usr/bin:/bin"
    install_desktop(probe, user.home / "Applications/Hermes")
    assert_works(launch("[agent]\nmode = 'container'\n[agent.container]\nimage = 'localhost/agent'"), user, image)
