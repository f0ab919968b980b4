"""Which Python the default agent is installed on."""

import sys

import pytest

from hermes_bwrap.agents.hermes import default_install, installation, versions
from hermes_bwrap.errors import LaunchError
from tests.support.layouts import write
from tests.support.parts import part


@pytest.fixture
def too_new(home, monkeypatch):
    """A system whose only Python is 3.14."""
    python = str(part("NEWER_AGENT") / "python/bin/python3")
    monkeypatch.setattr(default_install, "GUEST_PYTHON", python)
    monkeypatch.setattr(sys, "executable", python)
    monkeypatch.setenv("PATH", str(home / "bin"))
    return python


def test_with_no_suitable_python_it_says_what_to_install_and_installs_nothing(too_new):
    with pytest.raises(LaunchError, match=r"needs Python 3.11 to 3.13, and this machine has 3.14.*uv python install"):
        default_install.default_agent(print)
    assert list(default_install.folder().iterdir()) == []


@pytest.mark.parametrize("place", ["bin", ".local/share/uv/python/cpython-3.13.2/bin", ".pyenv/versions/3.13.2/bin"])
def test_a_suitable_python_is_used(too_new, home, place):
    python = write(home / place / "python3.13", '#!/bin/sh\nexec /usr/bin/python3 "$@"\n')
    assert default_install.find_python() == str(python)


def test_an_environment_whose_python_was_upgraded_is_not_taken_as_installed(too_new):
    write(default_install.folder() / "finished")
    (default_install.folder() / "bin").mkdir()
    (default_install.folder() / "bin/python").symlink_to(too_new)
    (default_install.folder() / "lib/python3.13").mkdir(parents=True)
    assert not default_install.is_installed()
    (default_install.folder() / "lib/python3.14").mkdir()
    assert default_install.is_installed()


def test_an_environment_that_lacks_an_extra_is_tried_once_and_starts_either_way(home):
    write(default_install.folder() / "finished")
    write(default_install.folder() / "bin/python", f"#!/bin/sh\necho tried >>{home}/tries\nexit 1\n")
    write(default_install.folder() / "bin/hermes", f"#!{default_install.folder()}/bin/python\n")
    said = []
    assert default_install.default_agent(said.append) == default_install.default_agent(said.append)
    assert (home / "tries").read_text() == "tried\n" and "That failed" in said[-1]


def test_what_is_assumed_of_it_before_it_is_installed(home):
    code = installation.examine(part("AGENT")).code_folder()
    assert (versions.of_code(code).number, versions.database_schema(code)) == (
        default_install.VERSION,
        default_install.DATABASE_SCHEMA,
    )
