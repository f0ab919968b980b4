"""What must not cross silently, and what the user is told instead."""

import re

import pytest

from tests.e2e.test_private_git import inside, site
from tests.support.git import Pair, Shell, repository

__all__ = ["site"]


def test_the_command_that_joins_a_branch_keeps_staged_work_and_is_repeated(user, site):
    inside(user, site, "git switch -qc topic; commit feature")
    inside(user, site, "true")
    (join,) = re.findall("run: (.*)", inside(user, site, "true"))
    site(f"echo staged > mine; git add mine; echo later > mine; {join}")
    assert (site("git status -sb"), site("git show :mine")) == ("## topic\nAM mine", "staged")


def test_no_command_joins_a_branch_with_a_new_submodule(user, site):
    inside(user, site, "git init -q s; (cd s; commit x); git add s 2>&-; git commit -qm s")
    said = inside(user, site, "git switch -q sandbox/main")
    assert "Read it before you check it out" in said and "run:" not in said


@pytest.mark.parametrize("drop", ["rm -rf .git; git init -q", "git update-ref -d HEAD"])
def test_purged_history_does_not_return_to_the_branch(user, site, drop):
    inside(user, site, "true")
    site(drop)
    assert "commits that you have dropped" in inside(user, site, "commit new")
    assert site.branches() == ["sandbox/main"]


def test_a_dropped_commit_stays_dropped(home):
    site = repository(home, script="commit first; commit bad")
    (pair := Pair(home, site)).sync()
    site("git reset -q --hard @~")
    for name in ("one", "two"):
        pair.agent(f"commit {name}")
        assert "is kept as sandbox/main" in pair.sync()
    assert site.log() == ["first"]
    pair.agent("git reset -q --hard user/main; commit three")
    assert (pair.sync(), site.log()) == ("", ["three", "first"])


def test_one_bad_branch_does_not_stop_the_others(user, site):
    other = repository(user.home, "other", "commit a; commit b").folder
    said = inside(user, site, f"git fetch -q --depth=1 file://{other} main:cut; commit good", "--ro", other)
    assert "(cut: " in said
    assert (site.log(), site.branches()) == (["good", "first"], ["main"])


@pytest.mark.parametrize("mark", ["--skip-worktree", "--assume-unchanged"])
def test_local_edits_that_the_user_keeps_out_of_commits_stay_out(user, site, mark):
    site("commit conf")
    for _ in range(2):  # after the second, a start finds nothing to sync
        inside(user, site, "true")
    site(f"git update-index {mark} conf; echo password > conf")
    inside(user, site, "echo >> first; git commit -qam work")
    assert (site.log()[0], site("git show main:conf")) == ("work", "conf")


def test_a_worktree_of_a_bare_repository(user, site):
    site("git clone -q --bare . ../bare.git; git -C ../bare.git worktree add -q ../tree main")
    assert inside(user, tree := Shell(user.home / "tree", user.home), "commit new") == ""
    assert tree.log() == ["new", "first"]


def test_a_required_filter_of_the_users_is_not_passed_over(user, site):
    site("git config --global filter.own.clean rev; git config --global filter.own.required true")
    assert "filter" in inside(user, site, "echo 'new filter=own' > .gitattributes; echo ab > new; ! git add new")


def test_no_form_of_url_keeps_its_password(user, site):
    for name, url in enumerate(["https::https://u:SECRET@h.invalid/r", "git+ssh://git:SECRET@h.invalid/r"]):
        site(f"git remote add r{name} {url}")
    said = inside(user, site, "git remote -v")
    assert "SECRET" not in said and "https::https://h.invalid/r" in said and "git+ssh://git@h.invalid/r" in said


def test_a_part_of_a_repository_names_the_whole(user, site):
    site("mkdir part")
    assert f"grant {site.folder} instead" in inside(user, Shell(site.folder / "part", user.home), "true")
