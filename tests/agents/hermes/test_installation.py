import json
import shutil

import pytest

from hermes_bwrap.agents.hermes import desktop_app, server
from hermes_bwrap.agents.hermes.installation import examine, find_bundled, find_installed
from hermes_bwrap.errors import LaunchError
from tests.support import layouts


def write(file, text=""):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(0o755)
    return file


def environment(folder, python="/usr/bin/python3", head="#!{}\n"):
    write(folder / "pyvenv.cfg")
    program = write(folder / "bin/hermes", head.format(folder / "bin/python") + "from hermes_cli.main import main\n")
    (folder / "bin/python").symlink_to(python)
    return program


def test_the_installers_layout(home):
    real = home / ".local/share/uv/python/cpython-3.11.9"
    write(real / "lib/python3.11/os.py")
    write(real / "bin/python3.11")
    (minor := real.with_name("cpython-3.11")).symlink_to(real)
    checkout = home / ".hermes/hermes-agent"
    program = environment(checkout / "venv", minor / "bin/python3.11")
    for folder in (checkout / "hermes_cli", home / ".hermes/node", home / ".hermes/bin", home / ".hermes/sessions"):
        folder.mkdir()
    shim = write(home / ".local/bin/hermes", f'#!/usr/bin/env bash\nunset PYTHONPATH\nexec "{program}" "$@"\n')
    found = find_installed()
    assert found == examine(shim) == examine(checkout)
    assert (found.program, found.interpreter) == (program, checkout / "venv/bin/python")
    assert set(found.code) == {checkout, checkout / "venv", minor, program}
    assert set(found.tools) == {home / ".hermes/node", home / ".hermes/bin"}
    assert not found.has_dashboard()
    write(checkout / "hermes_cli/web_dist/index.html")
    assert found.has_dashboard()


def test_a_path_with_a_space_and_an_editable_source(home):
    folder = home / "my agent"
    program = environment(folder, head="#!/bin/sh\n'''exec' \"{}\" \"$0\" \"$@\"\n' '''\n")
    (source := home / "code/her mes" / "hermes_cli").mkdir(parents=True)
    origin = {"url": source.parent.as_uri(), "dir_info": {"editable": True}}
    write(folder / "lib/python3.11/site-packages/hermes_agent-1.dist-info/direct_url.json", json.dumps(origin))
    found = examine(program)
    assert (found.interpreter, set(found.code)) == (folder / "bin/python", {folder, source.parent, program})


def test_pip_user_opens_only_the_packages(home):
    program = write(home / ".local/bin/hermes", "#!/usr/bin/python3\nfrom hermes_cli.main import main\n")
    packages = write(home / ".local/lib/python3.11/site-packages/hermes_cli/main.py").parents[1]
    assert set(find_installed().code) == {program, packages}


def test_another_program_called_hermes_is_not_taken(home):
    write(home / ".local/bin/hermes", "#!/bin/sh\necho a JavaScript engine\n")
    assert find_installed() is None


@pytest.mark.parametrize("folder", ["", ".local", ".hermes"])
def test_an_environment_that_holds_more_than_code_is_refused(home, folder):
    with pytest.raises(LaunchError, match="would be open to it"):
        examine(environment(home / folder))


def test_the_present_installer_is_found_from_each_of_its_paths(home):
    checkout, state = layouts.managed_skeleton(home / ".hermes")
    write(checkout / "hermes")
    found = find_installed()
    named = (home / ".local/bin/hermes", checkout, checkout / "hermes", checkout / "venv/bin/hermes")
    assert {examine(path) for path in named} == {found}
    assert found.interpreter == home / ".hermes/tools/python-3.14/bin/python3"
    assert set(found.code) == {checkout, home / ".hermes/tools", state / "facts.json", state / "environments/one/venv"}


def test_the_package_managers_own_dependencies_come_along(home):
    _, state = layouts.managed_skeleton(home / ".hermes")
    write(state / "pm-runtime/selected.json", '{"generation": "generations/new"}')
    for name in ("new/pyvenv.cfg", "new/.lease-managed", "old/pyvenv.cfg"):
        write(state / "pm-runtime/generations" / name)
    given = {path.relative_to(state / "pm-runtime") for path in find_installed().code if "pm-runtime" in path.parts}
    assert set(map(str, given)) == {"selected.json", "generations/new/pyvenv.cfg"}


@pytest.mark.parametrize("name", ["it's \u00e9 here", "plain"])
def test_a_moved_home_behind_a_link_and_moved_tools(home, monkeypatch, name):
    (home / "disk").mkdir()
    (home / name).symlink_to(home / "disk")
    monkeypatch.setenv("HERMES_HOME", str(home / name))
    _, state = layouts.managed_skeleton(home / name)
    (state / "facts.json").write_bytes(b"\xef\xbb\xbf" + (state / "facts.json").read_bytes())
    found = find_installed()
    assert dict(found.managed.aliases) == {home / name / "tools": home / "disk/tools", state: state.resolve()}
    monkeypatch.setenv("HERMES_RUNTIME_DIR", str(shutil.copytree(home / "disk/tools", home / "more/tools")))
    variables = {each.name: each.value for each in server.fragment(find_installed()).variables}
    assert f"{home}/more/tools/node-26/bin" in variables["PATH"].split(":")


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda checkout, state: (checkout / ".hermes/bin/hermes").unlink(), "no launcher"),
        (lambda checkout, state: write(checkout / ".hermes/bin/hermes", "#!/bin/sh\n$OTHER"), "no launcher"),
        (lambda checkout, state: shutil.rmtree(state), "no record"),
        (lambda checkout, state: write(state / "facts.json", "[]"), "not a record"),
        (lambda checkout, state: write(state / "facts.json", '{"packages": {}}'), "names no environment"),
        (lambda checkout, state: shutil.rmtree(state / "environments/one/venv"), "are gone"),
        (lambda checkout, state: (checkout.parent / "tools/facts.json").unlink(), "not a record"),
    ],
)
def test_a_damaged_install_is_an_error_and_its_stale_venv_is_not_used(home, damage, named):
    damage(*layouts.managed_skeleton(home / ".hermes"))
    with pytest.raises(LaunchError, match=named) as raised:
        find_installed()
    assert f"{home}/.hermes" in raised.value.cause


def test_a_record_cannot_name_a_folder_elsewhere(home):
    _, state = layouts.managed_skeleton(home / ".hermes")
    other = write(home / "code/site/pyvenv.cfg").parent
    write(state / "facts.json", json.dumps({"packages": {"venv": {"environment": str(other)}}}))
    with pytest.raises(LaunchError, match="names no environment"):
        find_installed()


@pytest.mark.parametrize(
    "files",
    [
        {".hermes/hermes-agent/new-way/start": ""},
        {".local/bin/hermes": "#!/bin/sh\nsomething hermes-agent"},
        {".local/bin/hermes": "\x7fELF", ".hermes/config.yaml": ""},
    ],
)
def test_an_unknown_hermes_is_an_error_that_names_it(home, files):
    for name, text in files.items():
        write(home / name, text)
    with pytest.raises(LaunchError, match=f"{home}/(.hermes/hermes-agent|.local/bin/hermes) looks like a Hermes"):
        find_installed()


def test_a_shim_that_runs_the_checkouts_script_and_one_of_pyenv(home, monkeypatch):
    program = environment(home / "code/hermes/venv")
    shim = write(home / "shim", f'#!/bin/bash\nexec "{program.with_name("python")}" "{home}/code/hermes/hermes" "$@"\n')
    assert examine(shim).program == program
    program = environment(home / ".pyenv/versions/3.12.1")
    monkeypatch.setenv("PATH", str(write(home / ".pyenv/shims/hermes", "#!/bin/bash\nexec pyenv exec\n").parent))
    assert find_installed().program == program


@pytest.mark.parametrize("python", ["python", "../../secret", "link", "absent"])
def test_a_bundled_agent_gets_nothing_mounted_but_its_own_folder(home, python):
    root = write(home / "app/resources/agent-payload/bin/hermes").parents[1]
    write(root / "python")
    (root / "link").symlink_to(write(home / "app/secret"))
    runtime = {"commands": {"hermes": "bin/hermes"}, "storePython": python, "repoDir": ".", "sitePackages": "."}
    write(root / "manifest.json", json.dumps({"runtime": runtime}))
    if python == "python":
        assert find_bundled(home / "app/Hermes Agent") == examine(root)
        assert examine(root).code == (root,)
        write(root / "manifest.json", "{}")
    with pytest.raises(LaunchError, match="agent-payload"):
        find_bundled(home / "app/Hermes Agent")


@pytest.mark.parametrize("name", ["HermesLight-0.22.0-linux-x64", "HermesBundled-0.22.0-linux-arm64", "Hermes-0.17.0"])
def test_each_appimage_is_found(home, name):
    image = write(home / f"Applications/{name}.AppImage")
    assert desktop_app.find_desktop() == image
