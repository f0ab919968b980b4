"""A downloaded script cannot get the user's other code mounted beside its own."""

import pytest

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.registry import check
from hermes_bwrap.profile.apps import find_package
from hermes_bwrap.profile.model import App, Files, Profile


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    file.chmod(0o755)
    return file


@pytest.fixture
def start_script(home):
    """The user's own project, with an ordinary script that starts it."""
    electron = write(home / "tools/electron", b"\x7fELF" + bytes(100))
    write(home / "tools/resources.pak", "")
    (home / "tools/locales").mkdir()
    write(home / "code/mine/package.json", '{"main": "main.js"}')
    return write(home / "code/mine/start.sh", f'#!/bin/sh\nexec {electron} {home}/code/mine "$@"\n')


def test_only_the_users_own_wrapper_may_call_a_projects_script(home, start_script):
    calling = f'#!/bin/sh\nexec {start_script} "$@"\n'
    assert start_script.parent in find_package(write(home / ".local/bin/mine", calling)).contents
    with pytest.raises(LaunchError, match="not its own"):
        find_package(write(home / "Downloads/thing/run", calling))


@pytest.mark.parametrize("script", ["Downloads/thing/run", "Documents/run"])
def test_nor_may_a_download_name_any_archive(home, start_script, script):
    archive = write(home / "Documents/private.asar", b"\x04\0\0\0" + bytes(12) + b'{"files":{}}')
    naming = f"#!/bin/sh\nexec {home}/tools/electron {archive}\n"
    assert archive in find_package(write(home / "bin/mine", naming)).contents
    with pytest.raises(LaunchError, match="not its own"):
        find_package(write(home / script, naming))


def test_no_script_of_a_chain_can_be_granted_for_writing(home, start_script):
    inner = write(home / "site/start", f"#!/bin/sh\nexec {home}/tools/electron\n")
    files = Files(write=(inner.parent,))
    check(Profile("one", App(home / "tools/electron", files=files)))
    with pytest.raises(LaunchError, match="site"):
        check(Profile("one", App(write(home / "bin/outer", f"#!/bin/sh\nexec {inner}\n"), files=files)))
