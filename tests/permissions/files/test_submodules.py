"""Which folders the survey takes for submodules."""

import os

import pytest

from hermes_bwrap.projects import git_files
from tests.permissions.files.test_grants import GIT, bench
from tests.permissions.files.test_own_repositories import view_of

__all__ = ["bench"]


def gitlink(path, digits=40):
    return f"git update-index --add --cacheinfo 160000,{'1' * digits},{path}"


def read_only(bench, view):
    return [os.path.relpath(path, bench.home) for path in view.rules if not view.writer_of(path)]


@pytest.mark.parametrize(
    ("digits", "form"),
    [
        (40, "true"),
        (64, "true"),
        (40, "git update-index --skip-worktree file"),
        (40, "git update-index --index-version 4"),
        (64, "git update-index --index-version 4 --skip-worktree file"),
        (40, f"git update-index --split-index; {gitlink('lib').replace('111', '222')}"),
    ],
)
def test_each_form_of_the_index(bench, digits, form):
    bench.make(*(f"p/a/{'n' * length}" for length in (*range(1, 9), 200)))
    init = f"git init --object-format={'sha1' if digits == 40 else 'sha256'}; git add ."
    bench.host(f"cd p; {init}; {gitlink('lib', digits)}; {gitlink('a/z/é', digits)}; {form}")
    view = view_of(bench, write=["p"])
    assert (read_only(bench, view), view.warnings) == (["p/.git", "p/a/z/é", "p/lib"], [])


def test_a_grant_of_a_part_of_the_repository(bench):
    bench.host(f"cd p; git init; {gitlink('a/lib')}; {gitlink('lib')}")
    view = view_of(bench, write=["p/a"])
    assert read_only(bench, view) == ["p/a/lib"] and "p/a/lib stays read-only" in str(view.remarks)


def test_none_is_kept_if_git_is_granted_by_name(bench):
    bench.host(f"cd p; git init; {gitlink('lib')}")
    assert read_only(bench, view_of(bench, write=["p", "p/.git"])) == []


def test_one_that_is_checked_out_is_found_at_any_depth_with_its_own(bench):
    deep = "1/2/3/4/5"
    bench.host(f"cd p; git init; {gitlink(deep)}; git init {deep}; cd {deep}; {gitlink('lib')}")
    assert read_only(bench, view_of(bench, write=["p"])) == ["p/.git", f"p/{deep}/.git", f"p/{deep}/lib"]


def test_a_clone_of_the_sandbox_is_protected_once_the_user_adds_it(bench):
    assert bench.works("git init p/made; git -C p/made commit --allow-empty -m m", write=["p"])
    bench.host(f"cd p; git init; {GIT} add made")
    view = view_of(bench, write=["p"])
    assert read_only(bench, view) == ["p/.git", "p/made/.git"] and "can still change" not in str(view.remarks)


def test_one_with_files_is_read_only_and_one_outside_a_sparse_checkout_is_not_made(bench):
    bench.host(f"cd p; git init; {gitlink('a')}; {gitlink('lib')}; git update-index --skip-worktree lib")
    view = view_of(bench, write=["p"])
    assert (read_only(bench, view), view.empty_submodules) == (["p/.git", "p/a"], {})
    assert view.absent == [f"{bench.home}/p/lib"]


@pytest.mark.parametrize(
    ("damage", "told"),
    [
        ("ln -s ../p-beside lib", "not a plain folder"),
        ("touch lib", "not a plain folder"),
        ("sed -i s,lib/x,../xx, .git/index", "index is damaged"),
        ("truncate -s 76 .git/index", "index is damaged"),
        ("sed -i s/DIRC/JUNK/ .git/index", "index is damaged"),
        (f"truncate -s {git_files.MAX_TOTAL_BYTES + 1} .git/index", "too much to read"),
        ("mv .git/index .git/moved; ln -s moved .git/index", "behind a link"),
    ],
)
def test_one_that_cannot_be_protected_is_told_at_each_start(bench, damage, told):
    bench.host(f"cd p; git init; {gitlink('lib/x')}; {damage}")
    view = view_of(bench, write=["p"])
    assert (read_only(bench, view), [told in warning for warning in view.warnings]) == (["p/.git"], [True])
