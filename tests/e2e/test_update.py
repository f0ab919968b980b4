"""A launch keeps the code that it started with, whatever happens to the installation meanwhile."""

import compileall
import importlib.util
import shutil
import sys
from pathlib import Path

import pytest

from hermes_bwrap.launch.code_snapshot import PACKAGES
from tests.support.notices import Bus, Dunst
from tests.support.parts import part, stand_in_engines, with_agent
from tests.support.terminal import Terminal
from tests.support.waiting import becomes, until
from tests.test_layers import TREES, imports

REFUSED = "curl -s -o /dev/null -w '%{http_code}' http://a.invalid/"  # by the proxy, which needs h11 for it


def delete(folder):
    shutil.rmtree(folder)


def rewrite(folder):
    for file in folder.rglob("*.py*"):
        file.write_text("raise SystemExit('the new version')\n")


@pytest.fixture
def installed(tmp_path):
    """A copy of the package and of its libraries, for PYTHONPATH."""
    folder = tmp_path / "installed"
    for name in PACKAGES:
        origin = Path(importlib.util.find_spec(name).origin)
        if origin.name == "__init__.py":
            shutil.copytree(origin.parent, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(origin, folder)
    return folder


@pytest.mark.parametrize(("update", "is_compiled"), [(delete, True), (rewrite, False)])
def test_links_clicks_grants_and_the_end_work_after_an_update(start, user, desktop, installed, update, is_compiled):
    if is_compiled:
        compileall.compile_dir(installed, quiet=1)
    dunst = Dunst(Bus(desktop, user))
    app = start("--lock", profile="[app.network]\nask = false", env={"PYTHONPATH": str(installed)})
    update(installed)
    app.ask("electron.shell.openExternal('https://b.example/')")
    dunst.await_one("Open b.example?")
    dunst.press("Don't open")
    assert user.run("hermes-bwrap", "run", "probe", "--", "again").status == 0
    becomes(lambda: app.ask("globalThis.handedOver?.includes('again')"), True)
    assert app.shell(REFUSED) == (0, "403")
    assert user.run("hermes-bwrap", "grant", "probe", "--forward", "18080").status == 0
    assert app.shell("touch /sandbox/guest/main.py")[0] == 1
    assert user.run("hermes-bwrap", "stop", "probe").status == 0
    assert (app.wait(), app.output) == (0, "")
    assert [path.name for path in user.runtime.iterdir() if "launch" in path.name] == []
    assert installed.exists() == (update is rewrite)


@pytest.mark.parametrize("update", [delete, rewrite])
def test_a_command(user, installed, update):
    user.write("shared/file", "")
    script = f"cd {user.home}/shared; rm file; until test -e file; do sleep 0.02; done; {REFUSED}"
    words = ["exec", "--rw", "shared", "--allow", "b.invalid", "sh", "-c", script]
    command = user.start("hermes-bwrap", *words, env={"PYTHONPATH": str(installed)})
    until(lambda: not (user.home / "shared/file").exists(), "the command")
    update(installed)
    user.write("shared/file", "")
    assert (command.wait(), command.output) == (0, "403")


def test_a_shell(user, installed):
    user.profile("hermes", f'app.path = "/usr/bin/true"\n{with_agent()}')
    user.env["PYTHONPATH"] = str(installed)
    terminal = Terminal(user)
    try:
        terminal.expect(r"\$ $")
        rewrite(installed)
        terminal.type(f"grep -rl 'the new version' /sandbox/guest /sandbox/*.py; echo found $?; {REFUSED}; exit\n")
        terminal.expect(r"found 1\s+403")
        assert terminal.process.wait(20) == 0
    finally:
        terminal.process.kill()


def test_a_container(user, desktop, probe, installed, tmp_path):
    engines = stand_in_engines(tmp_path / "engine")
    (engines / "image").symlink_to(part("AGENT").parents[1])
    user.sit_at(desktop)
    user.profile("hermes", '[agent]\nmode = "container"\ncontainer.image = "localhost/agent"\nnetwork.deny = ["*"]')
    env = {"PYTHONPATH": str(installed), "PATH": f"{engines}:/usr/bin:/bin"}
    app = user.start("hermes-desktop-sandboxed", "--app", probe, name="hermes", env=env)
    assert app.ask("agent.status(agent.token)") == 200
    delete(installed)
    assert app.ask("agent.shell('test -s /sandbox/guest/relay.py && curl -s http://a.invalid/')")["code"] == 0


def test_a_module_without_bytecode_gets_it_for_the_next_launch(user, installed):
    words = ["exec", "--allow", "b.invalid", "sh", "-c", REFUSED]
    assert user.run("hermes-bwrap", *words, env={"PYTHONPATH": str(installed)}).output == "403"
    assert list(installed.glob("h11/__pycache__/_connection.*.pyc")) != []


def test_every_library_is_kept_or_is_not_needed_once_a_launch_runs():
    used = {name.partition(".")[0] for file in TREES for name in imports(file)}
    # The command line; an attached agent's token, which is read before the start; the panel.
    assert used - sys.stdlib_module_names - set(PACKAGES) == {"click", "cryptography", "secretstorage", "gi"}


def test_a_command_with_a_port_cleans_up_after_an_update(user, installed):
    (folder := user.home / "flags").mkdir()
    script = f"touch {folder}/started; until [ -e {folder}/go ]; do sleep 0.05; done; exit 3"
    words = ("exec", "--forward", "18081", "--rw", folder, "--", "sh", "-c", script)
    command = user.start("hermes-bwrap", *words, env={"PYTHONPATH": str(installed)})
    until((folder / "started").exists)
    delete(installed)
    (folder / "go").touch()
    assert (command.wait(), command.output) == (3, "")
    assert [path.name for path in user.runtime.iterdir() if "launch" in path.name] == []
