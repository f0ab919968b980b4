"""Whatever both sides do, and wherever a sync is killed, no commit and no staged work is lost."""

import os
import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.git import Pair, repository

EXAMPLES = int(os.environ.get("HERMES_BWRAP_TEST_GIT_EXAMPLES", "12"))
COMMANDS = [
    *["commit {file} {text}"] * 4,
    "echo {text} >> {file}; git add {file}",
    "git rm -qf {file}",
    "git commit -qm {text}",
    "git commit -q --amend -m {text}",
    "git reset -q --hard @~",
    "git switch -qc {branch}",
    "git checkout -qf {branch}",
    "git checkout -q --detach",
    "git branch -f {branch}",
    "git branch -D {branch}",
    "git merge {branch}",
    "git rebase {branch}",
    "git rebase --abort || git merge --abort",
    "git stash",
    "git reflog expire --expire=now --all; git gc -q --prune=now",
]
STEP = st.tuples(
    st.sampled_from(["user", "agent"]),
    st.sampled_from(COMMANDS),
    st.sampled_from(["a", "b", "c"]),
    st.sampled_from(["main", "x", "x/y"]),
)
# Ends the sandbox, as SIGKILL would, when one side is about to run git or change a file for the nth time.
KILLER = """
import os, sys
left = [{}]
def count(event, _):
    if event in ("subprocess.Popen", "os.rename", "os.remove", "os.symlink"):
        left[0] -= 1
        left[0] or os._exit(137)
sys.addaudithook(count)
"""
# The same after some seconds, so also in the middle of a git command.
TIMER = "\nimport signal\nsignal.signal(14, lambda *_: os._exit(137))\nsignal.setitimer(0, {})"


def tips(shell):
    rows = shell("git for-each-ref --format='%(refname:lstrip=2) %(objectname)' refs/heads").splitlines()
    return dict(row.split() for row in rows)


def staged(shell):
    base = "$(git rev-parse -q --verify HEAD || git hash-object -t tree /dev/null)"
    rows = shell(f"git diff-index --cached --diff-filter=AM {base}").splitlines()
    return {f"{row.split()[3]}\t{row.split()[5]}" for row in rows}


def entries(shell):
    return {f"{row.split()[1]}\t{row.split()[3]}" for row in shell("git ls-files -s").splitlines()}


def killed_sync(pair, file, moment, killer=KILLER):
    """Whether the sync got as far as the kill."""
    whole = pair.programs
    pair.programs = whole | {file: whole[file] + killer.format(moment)}
    report = pair.attempt()
    pair.programs = whole
    return "error" in report


@settings(max_examples=EXAMPLES, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    rounds=st.lists(
        st.tuples(
            st.lists(STEP, min_size=1, max_size=4),
            st.none() | st.tuples(st.sampled_from(["git_sync.py", "git_private.py"]), st.integers(1, 40)),
        ),
        min_size=4,
        max_size=6,
    )
)
def test_random_commands_on_both_sides(home, tmp_path_factory, rounds):
    folder = tmp_path_factory.mktemp("pair")
    pair = Pair(folder, repository(folder))
    user, agent = pair.user, pair.agent
    pair.sync()
    for number, (steps, kill) in enumerate(rounds):
        earlier, agreed = tips(agent), tips(agent).items() & tips(user).items()
        for index, (who, command, file, branch) in enumerate(steps):
            getattr(pair, who).attempt(command.format(file=file, branch=branch, text=f"t{number}.{index}"))
        ours, theirs, head = tips(user), tips(agent), user("git symbolic-ref -q HEAD || true")
        our_work, their_work = staged(user), staged(agent)
        if kill:
            killed_sync(pair, *kill)
        pair.sync()
        assert user("git symbolic-ref -q HEAD || true") == head
        for name, commit in ours.items():
            user(f"git merge-base --is-ancestor {commit} refs/heads/{name}")
        for name, commit in theirs.items():
            assert commit == earlier.get(name) or user(f"git branch --contains {commit}")
        if not agent("ls $GIT_DIR | grep -e MERGE_HEAD -e rebase- || true"):
            followed = {(name, ours[name]) for name, _ in agreed & theirs.items() if name in ours}
            assert followed <= tips(agent).items()
        assert staged(user) <= our_work <= entries(user)
        for entry in their_work - entries(agent):
            assert entry in agent("git rev-list -g stash | xargs -n1 git ls-tree -r")
    assert user("git fsck --no-dangling; find .git -name '*.lock'") == agent("git fsck --no-dangling") == ""


@pytest.mark.parametrize("file", ["git_sync.py", "git_private.py"])
def test_the_next_sync_finishes_one_that_was_killed_at_any_moment(home, file):
    pair = Pair(home, repository(home, script="commit first; git branch other; echo > staged; git add staged"))
    pair.sync()
    stride = 1 if EXAMPLES > 100 else 4
    for moment in range(1, 1000, stride):
        committer = pair.agent if file == "git_sync.py" else pair.user
        committer(f"echo {moment} >> first; git commit -qm {moment} first")
        was_killed = killed_sync(pair, file, moment)
        assert pair.sync() == ""
        assert pair.user.log()[0] == pair.agent.log()[0] == str(moment)
        assert (pair.user("git status -s"), pair.agent("git status -s")) == ("A  staged", "?? staged")
        if not was_killed:
            break
    assert 15 < moment < 100


def test_kills_in_the_middle_of_git_commands(home):
    pair = Pair(home, repository(home))
    pair.sync()
    for number in range(EXAMPLES):
        random.choice([pair.user, pair.agent])(f"commit first {number}")
        killed_sync(pair, random.choice(["git_sync.py", "git_private.py"]), random.uniform(0.001, 0.1), TIMER)
        assert (pair.sync(), pair.user.log()[0], pair.agent.log()[0]) == ("", str(number), str(number))
        assert pair.user("git status -s; git fsck --no-dangling") == pair.agent("git status -s") == ""


def test_locks_that_a_killed_git_left_are_removed_and_no_others(home):
    pair = Pair(home, repository(home))
    pair.sync()
    pair.agent("commit second")
    whole = pair.programs
    dying = "lambda self, *words, **more: (open(self.common / 'refs/heads/main.lock', 'w'), os._exit(137))"
    patch = (
        f"\ngit = Repository.git\nRepository.git = lambda *a, **k: (({dying}) if 'update-ref' in a else git)(*a, **k)"
    )
    pair.programs = whole | {"git_sync.py": whole["git_sync.py"] + patch}
    pair.user("touch .git/refs/heads/other.lock")
    assert "error" in pair.attempt()
    assert pair.user("find .git -name '*.lock' | wc -l") == "3"
    pair.programs = whole
    assert (pair.sync(), pair.user.log()) == ("", ["second", "first"])
    assert pair.user("git status -s; find .git -name '*.lock'") == ".git/refs/heads/other.lock"
