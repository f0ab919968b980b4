"""Submodules that the user has not checked out, whose folders their `git status` enters."""

import pytest

from tests.e2e.test_private_git import ADD_SUBMODULE, command, inside, site
from tests.support.git import Shell, repository
from tests.support.waiting import until

__all__ = ["site"]

UPDATE = "git -c protocol.file.allow=always submodule -q update --init"
PLANT = 'git init -q lib && (cd lib; commit x) && git -C lib config core.fsmonitor "touch $PWD/../ran; false"'


@pytest.fixture
def clone(user, site):
    repository(user.home, "lib")
    site(f"git branch without; {ADD_SUBMODULE.replace('../lib', '~/lib')}; git clone -q . ../clone")
    return Shell(user.home / "clone", user.home)


@pytest.mark.parametrize(
    ("grant", "before", "control"),
    [
        ("--rw", "true", True),
        ("--rw", "true", False),
        ("--rw", "rmdir lib", False),
        ("--project", "git rm -q .gitmodules", False),
        ("--project", "rmdir lib", False),
    ],
)
def test_a_git_folder_planted_there_runs_nothing_unless_the_folder_is_granted(user, clone, grant, before, control):
    clone(before)
    was = clone("git status -s")
    more = ["--rw", clone.folder / "lib"] if control else []
    inside(user, clone, f"mv lib moved || rmdir lib || true; {PLANT} || true", *more, grant=grant)
    now = clone("git status -s")
    assert ((user.home / "ran").exists(), now != was) == (control, control)


def test_a_project_has_its_own_checkout_which_lasts(user, clone):
    (said,) = inside(user, clone, f"{UPDATE}; test -e lib/first", "--ro", user.home / "lib").splitlines()
    assert "you have not checked out lib" in said and "you do not see its files" in said
    assert clone("git status -s; ls -A lib") == ""
    assert inside(user, clone, "cat lib/first; git status -s; commit next").splitlines() == [said, "first"]
    assert clone.log()[0] == "next"
    clone(UPDATE)
    assert inside(user, clone, f"{UPDATE}; git status -s; cd lib; commit inner") == ""
    assert clone("git -C lib log -1 --format=%s") == "inner"


@pytest.mark.parametrize(
    ("grant", "change"),
    [
        ("--rw", UPDATE),
        ("--project", UPDATE),
        ("--rw", "git switch -q without; test ! -e lib; git switch -q main"),
        ("--project", "git switch -q without; test ! -e lib; git switch -q main"),
    ],
)
def test_the_launch_runs_on_when_the_user_checks_it_out_or_switches(user, clone, grant, change):
    script = "touch ready; until test -e go && grep -q ' /.*/clone/lib ' /proc/self/mountinfo; do sleep .02; done"
    script += "; touch lib/planted || true"
    launch = user.start("hermes-bwrap", *command(clone, script, grant=grant))
    until((clone.folder / "ready").exists, "the command")
    clone(f"{change}; touch go")
    assert (launch.wait(), (clone.folder / "lib/planted").exists()) == (0, False)
