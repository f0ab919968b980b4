"""A repository that a sandbox made stays its own, and every other is protected."""

import pytest

from hermes_bwrap.permissions.files import own_repositories
from hermes_bwrap.permissions.files.survey import take_survey
from hermes_bwrap.profile.model import Agent, App, Profile
from hermes_bwrap.projects import git_files
from tests.permissions.files.test_grants import GIT, bench

__all__ = ["bench"]

COMMIT = "commit -q --allow-empty -m m"
LOCAL = "-c protocol.file.allow=always"


def view_of(bench, agent=None, **keys):
    agent = agent and Agent(files=bench.files(**agent))
    return take_survey(Profile("p", App(exchange=False, files=bench.files(**keys)), agent))["app"]


@pytest.mark.parametrize(("top", "settings"), [("p", {"write": ["p"]}), ("Sandboxes/p", {"exchange": True})])
def test_a_later_launch_changes_and_deletes_what_an_earlier_one_made(bench, top, settings):
    bench.host(f"git init lib; {GIT} -C lib {COMMIT}; git init origin")
    bench.host(f"cd origin; git {LOCAL} submodule add ../lib; {GIT} {COMMIT}")
    settings = {**settings, "read": ["origin", "lib"]}
    make = (
        f"cd {top}; git init new && git {LOCAL} clone --recursive ~/origin clone && git -C clone worktree add ../tree"
    )
    assert bench.works(make, **settings)
    bench.host(f"git init {top}/users")
    probes = [f"git -C {top}/{name} {COMMIT}" for name in ("new", "clone", "clone/lib", "tree")]
    probes += [f"cd {top}; rm -rf new clone tree"]
    assert bench.works(*probes, f"touch {top}/users/.git/hooks/x", **settings) == probes


@pytest.fixture
def made(bench):
    """A repository and its worktree as a sandbox leaves them, which the first test shows."""
    git = "git -c user.name=Sandbox -c user.email=user@sandbox.invalid -C p/made"
    bench.host(f"git init p/made; {git} {COMMIT}; {git} {COMMIT}; {git} worktree add ../tree")
    (bench.home / "p/made/.git/description").write_text(own_repositories.MARK)
    paths = [f"{bench.home}/p/{name}/.git" for name in ("made", "tree")]
    view = view_of(bench, write=["p"])
    assert [remark.split()[0] for remark in view.remarks if "can still change it" in remark] == paths
    return paths


@pytest.mark.parametrize(
    "change",
    [
        f"{GIT} {COMMIT}",
        f"{GIT} switch -c topic",
        f"{GIT} -C ../tree {COMMIT}",
        f"{GIT} worktree add ../../elsewhere",
        f"{GIT} commit --allow-empty -m '<user@sandbox.invalid>'",
        "rm .git/description",
        "sed -i 1d .git/logs/HEAD",
        "git reflog expire --expire=now --all",
        "mkdir .git/reftable",
        "mv .git/logs .git/moved; ln -s moved .git/logs",
        "rm .git/logs/HEAD; mkfifo .git/logs/HEAD",
        "truncate -s 1G .git/logs/HEAD",
    ],
)
def test_one_that_the_user_has_worked_in_or_that_is_in_doubt_is_protected(bench, made, change):
    bench.host(f"cd p/made; {change}")
    view = view_of(bench, write=["p"])
    assert not any(map(view.writer_of, made)) and "can still change it" not in str(view.remarks)


@pytest.mark.parametrize("settings", [{"write": ["p", "p/made"]}, {"write": ["p"], "agent": {"write": ["p/made"]}}])
def test_one_at_the_top_of_a_grant_is_protected_with_its_worktree(bench, made, settings):
    assert not any(map(view_of(bench, **settings).writer_of, made))


def test_past_the_limit_on_reading_all_are_protected(bench, made, monkeypatch):
    monkeypatch.setattr(git_files, "MAX_TOTAL_BYTES", 0)
    assert not any(map(view_of(bench, write=["p"]).writer_of, made))


@pytest.mark.parametrize(
    ("named", "is_own"),
    [("../.git/worktrees/a", True), ("/sandbox/git/p-0/git/worktrees/a", True), ("/gone/.git/worktrees/a", False)],
)
def test_a_pointer_to_a_missing_folder_is_the_sandboxes_only_in_a_private_git(bench, named, is_own):
    bench.host(f"git init p; echo gitdir: {named} > p/a/.git")
    assert bool(view_of(bench, write=["p"]).writer_of(f"{bench.home}/p/a/.git")) == is_own


def test_the_template_is_as_on_the_host_without_a_writable_grant_and_obeys_deny(bench):
    assert "Unnamed repository" in bench.run(f"cat {own_repositories.TEMPLATE}", read=["p"])[0]
    assert bench.works(f"cat {own_repositories.TEMPLATE}", write=["p"], deny=["/usr/share"]) == []
