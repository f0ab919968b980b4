"""What crosses between the private repository and the real one, and what is kept aside."""

import pytest

from hermes_bwrap.projects import git_sandboxes
from tests.support.git import Pair, Shell, repository


@pytest.fixture
def pair(home):
    pair = Pair(home, repository(home), hidden=("secret",))
    assert pair.sync() == ""
    return pair


def test_commits_and_branches_cross_both_ways_and_staged_work_stays(pair):
    user, agent = pair.user, pair.agent
    user("echo u > ours; git add ours")
    agent("commit second; git branch topic; git tag theirs; echo a > theirs; git add theirs")
    assert pair.sync() == ""
    assert (user.log(), user.branches(), user("git tag")) == (["second", "first"], ["main", "topic"], "")
    assert (user("git status -s"), user("git log -1 --format=%ae")) == ("A  ours\n?? theirs", "ada@example.org")
    user("git commit -qm third; git tag -am v1 v1; git branch -qD topic; git switch -qc next")
    assert pair.sync() == ""
    assert (agent.log(), agent.branches()) == (["third", "second", "first"], ["main", "next"])
    assert (agent("git status -sb"), agent("git describe")) == ("## next\nA  theirs", "v1")


@pytest.mark.parametrize(
    ("theirs", "ours", "reason"),
    [
        ("git commit -q --amend -m new", "", "rewrites history"),
        ("commit new", "commit other", "both sides have moved"),
        ("git update-index --add --cacheinfo 160000,$(git rev-parse @),s; git commit -qm new", "", "adds a submodule"),
        ("echo > secret; git add -f secret; git commit -qm new", "", "denied path"),
        ("commit new", "git rev-parse @ > .git/MERGE_HEAD", "middle of a merge"),
        ("commit new", "git switch -q --detach; git worktree add -q ../other main", "another worktree"),
        ("commit new", "echo mine > new; git add new", "is staged"),
        ("commit new", "rm new; mkdir new; echo > new/mine; git add new", "is staged"),
        ("commit new", "touch .git/index.lock", "holds the index"),
    ],
)
def test_anything_else_is_kept_under_sandbox(pair, theirs, ours, reason):
    pair.agent(theirs)
    pair.user(ours)
    before = pair.user("git rev-parse main; git ls-files -s")
    notice = pair.sync()
    assert "is kept as sandbox/main" in notice and reason in notice
    assert pair.user("git rev-parse main; git ls-files -s") == before
    assert pair.user.log("sandbox/main")[0] == pair.agent.log("main")[0] == "new"


def test_a_kept_branch_only_grows_and_the_sides_can_meet_again(pair):
    user, agent = pair.user, pair.agent
    for script in ("git commit -q --amend -m one", "commit two", "git commit -q --amend -m three"):
        agent(script)
        pair.sync()
    assert (user.log("sandbox/main"), user.log("sandbox/main-2")) == (["two", "one"], ["three", "one"])
    assert agent.log("user/main") == ["first"]
    user("git reset -q sandbox/main-2; commit four")
    assert (pair.sync(), agent.log(), agent("git branch -r")) == ("", ["four", "three", "one"], "")


def test_a_commit_that_the_user_has_taken_back_does_not_return(pair):
    pair.agent("commit second")
    pair.sync()
    pair.user("git reset -q @~")
    pair.agent("commit third")
    assert "moved the branch back" in pair.sync()
    assert pair.user.log() == ["first"]


def test_a_deletion_does_not_cross_and_a_switch_is_told(pair):
    pair.agent("git switch -qc topic; commit second; git branch -qD main")
    advice = pair.sync().partition("run: ")[2]
    assert (pair.user.log(), pair.user.branches(), pair.agent.branches()) == (["first"], ["main", "topic"], ["topic"])
    assert pair.user(f"{advice}; git status -sb") == "## topic"
    assert pair.sync() == ""


def test_the_sandboxs_staged_work_becomes_a_stash_if_it_is_in_the_way(pair):
    pair.agent("echo theirs > first; git add first")
    pair.user("commit first second")
    pair.sync()
    assert pair.agent("git status -s; git show stash:first") == "theirs"
    assert pair.agent.log() == ["second", "first"]


def test_detached_commits(pair):
    user, agent = pair.user, pair.agent
    agent("git switch -q --detach; commit lone")
    assert "kept as sandbox/detached" in pair.sync()
    user("git switch -qf --detach sandbox/detached")
    pair.sync()
    agent("commit next")
    assert (pair.sync(), user.log(), user("git status -s")) == ("", ["next", "lone", "first"], "")


def test_a_misleading_name_is_not_given_to_a_branch(pair):
    pair.user("git tag v1; git update-ref refs/remotes/origin/main @")
    pair.agent("for name in v1 origin/main '$(id)' HEAD sandbox -f; do git update-ref refs/heads/$name @; done")
    pair.sync()
    kept = [name for name in pair.user.branches() if name != "main"]
    assert kept == [f"sandbox/{name}" for name in ("-f", "-id-", "HEAD", "origin-main", "sandbox", "v1")]


def test_the_users_gc_takes_nothing_that_the_sandbox_needs(pair):
    user, agent = pair.user, pair.agent
    agent("commit second")
    user("git checkout -q --orphan new; git rm -qrf .; commit other; git branch -qD main")
    user("git reflog expire --expire=now --all; git gc -q --prune=now")
    pair.sync()
    assert user.log("sandbox/main") == ["second", "first"]
    assert user("git fsck --no-dangling") == agent("git fsck --no-dangling") == ""


@pytest.mark.parametrize("options", ["", "--object-format=sha256"])
def test_a_repository_with_no_commit(home, options):
    pair = Pair(home, repository(home, script=f"rm -r .git; git init -qb trunk {options}"))
    pair.sync()
    pair.agent("seq 150 | xargs -I@ sh -c 'echo @ > @'; git add .; git commit -qm first")  # enough for a pack
    assert (pair.sync(), pair.user("git status -sb"), pair.user.log()) == ("", "## trunk", ["first"])


def test_a_shallow_clone_that_is_deepened(home):
    repository(home, script="commit first; commit second; git clone -q --depth 1 file://$PWD ../clone")
    pair = Pair(home, Shell(home / "clone", home))
    pair.sync()
    pair.agent("commit third")
    assert (pair.sync(), pair.user.log()) == ("", ["third", "second"])
    pair.user("git fetch -q --unshallow")
    assert (pair.sync(), pair.agent.log()) == ("", ["third", "second", "first"])


def test_settings_come_along_without_secrets(home):
    user = repository(
        home, script="git remote add origin https://ada:token@example.org/x; git config http.extraHeader t"
    )
    (home / "work").write_text("[user]\nemail = ada@work.example\n[core]\nexcludesFile = ~/ignored\n")
    (home / "ignored").write_text("*.key\n")
    user("git config --global includeIf.gitdir:~/site/.path work; echo '*.log' >> .git/info/exclude; touch a.key a.log")
    (pair := Pair(home, user)).sync()
    found = pair.agent("git config user.email; git remote get-url origin; git status -s")
    assert found == "ada@work.example\nhttps://example.org/x"
    assert "extraheader" not in pair.agent("git config --list")


_WITH_DOT_GIT = """
tree=$(printf '040000 tree %s\\t.git\\n' $(git rev-parse @^{tree}) | git mktree)
git update-ref HEAD $(git commit-tree -p @ -m x $tree)
"""


@pytest.mark.parametrize(
    "damage",
    [
        _WITH_DOT_GIT,
        "commit new; rm -f $GIT_DIR/objects/$(git rev-parse @:new | sed 's,..,&/,')",
        "echo $(git rev-parse @:first) > $GIT_DIR/refs/heads/main",
        "echo junk > $GIT_DIR/HEAD",
        "echo junk > $GIT_DIR/index",
        "echo '[' > $GIT_DIR/config",
        "echo '[]' > $GIT_DIR/hermes-bwrap-settings; rm -r $GIT_DIR/info; ln -s $PWD/.git/info $GIT_DIR/info",
    ],
)
def test_a_damaged_private_repository_changes_nothing(pair, damage):
    pair.agent(damage)
    everything = "find . -type f | sort | xargs sha1sum"
    before = pair.user(everything)
    assert pair.attempt()["error"]
    assert pair.user(everything) == before


@pytest.mark.parametrize(
    "answer",
    ["7", "{'refs': {'refs/heads/main': '--all'}, 'head': 1, 'is_busy': 0, 'held': []}", "'x' * (1 << 25)", "exit()"],
)
def test_a_private_side_that_lies_changes_nothing(pair, answer):
    pair.programs["git_private.py"] += f"\nPrivateRepository.describe = lambda self: {answer}"
    assert pair.attempt()["error"]
    assert (pair.user.log(), pair.user.branches()) == (["first"], ["main"])


def test_an_emptied_private_repository_is_made_again(pair):
    pair.agent("rm -rf $GIT_DIR/*")
    pair.sync()
    assert (pair.agent.log(), pair.agent("git status -sb")) == (["first"], "## main")


def test_a_link_in_place_of_a_deleted_git_folder_leads_to_no_other_repository(pair, home, monkeypatch):
    theirs = repository(home, "theirs", "commit private")
    pair.agent("git branch planted")
    pair.user("rm -rf .git; ln -s ~/theirs/.git .git")
    assert "has been replaced" in pair.attempt()["error"]
    monkeypatch.setattr(git_sandboxes, "identity", lambda _: pair.store.real.identity)  # as if it came a moment later
    assert "has been replaced" in pair.attempt()["error"]
    assert (theirs.branches(), pair.agent.log("--all")) == (["main"], ["first"])
