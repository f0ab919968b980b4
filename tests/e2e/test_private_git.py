"""Git in a project, through the commands."""

import contextlib
import json
import os
import sys

import psutil
import pytest

from tests.support.git import Shell, repository
from tests.support.parts import BIN
from tests.support.waiting import until

COMMIT = "commit() { echo $1 >> $1; git add $1; git commit -qm $1; }\n"


@pytest.fixture
def site(user):
    return repository(user.home)


def command(site, script, *options, grant="--project"):
    return "exec", grant, site.folder, *options, "--", "sh", "-ec", f"{COMMIT}cd {site.folder}\n{script}"


def inside(user, site, script, *options, **more):
    done = user.run("hermes-bwrap", *command(site, script, *options, **more))
    assert done.status == 0, done.output
    return done.output


def test_a_days_work_and_the_next_days(user, site):
    site("mkdir .husky; echo 'touch hooked' > .husky/pre-commit; chmod +x .husky/*; git add .; git commit -qm hooks")
    site("echo hooked > .git/info/exclude")
    work = """
        git config core.hooksPath .husky; git switch -qc topic; commit a; git switch -q main; commit b
        git rebase -q main topic; git switch -q main; git merge -q topic; git branch -qd topic
        echo draft >> a; git stash -q; git gc -q; test -e hooked
    """
    assert inside(user, site, work) == ""
    assert (site.log(), site("git status -s; git stash list")) == (["a", "b", "hooks", "first"], "")
    assert site("git log -1 --format='%an <%ce>'") == "Ada Lovelace <ada@example.org>"
    site("commit c; git switch -qc next; git gc -q --prune=now")
    seen = inside(user, site, "git log -1 --format=%s; git config core.hooksPath; git stash pop -q; git status -sb")
    assert seen == "c\n.husky\n## next\n M a\n"


def test_commits_cross_while_it_runs_and_nothing_wakes_in_between(user, site):
    script = "commit second; until git log --oneline | grep -q third; do sleep .05; done; touch seen; sleep 100"
    launch = user.start("hermes-bwrap", *command(site, script))
    until(lambda: site.log() == ["second", "first"], "the sandbox's commit")
    until(lambda: not site.attempt("commit third").returncode, "the index")
    until((site.folder / "seen").exists, "the user's commit")

    def switches():
        return [psutil.Process(thread.id).num_ctx_switches() for thread in psutil.Process(launch.process.pid).threads()]

    def is_asleep():
        before = switches()
        psutil.wait_procs([psutil.Process(launch.process.pid)], 1.2)
        return switches() == before

    until(is_asleep, "a launcher that does not wake")
    assert launch.output == ""


def test_the_next_start_brings_out_what_a_killed_launch_could_not(user, site):
    script = "touch ready; until test -e go; do sleep .02; done; commit second; touch done; sleep 100"
    launch = user.start("hermes-bwrap", *command(site, script))
    until((site.folder / "ready").exists, "the command")
    psutil.Process(launch.process.pid).suspend()
    site("touch go")
    until((site.folder / "done").exists, "the commit")
    launch.kill()
    assert site.log() == ["first"]
    inside(user, site, "true")
    assert site.log() == ["second", "first"]


RUN = "touch $PWD/ran; false"
PLANTS = {
    "a hook": (f"mkdir -p .git/hooks; echo '{RUN}' > .git/hooks/post-commit; chmod +x .git/hooks/*", "commit x"),
    "fsmonitor": (f"git config core.fsmonitor '{RUN}'", "git status"),
    "a filter": (f"git config filter.x.clean '{RUN}'; echo '* filter=x' > .gitattributes", "commit first"),
    "commondir": (
        f"cp -r .git common; git config -f common/config core.fsmonitor '{RUN}'; echo ../common > .git/commondir",
        "git status",
    ),
    "a gitlink": (
        f"git init -q s; (cd s; commit x); git add s 2>&-; git commit -qm s; git -C s config core.fsmonitor '{RUN}'",
        "git status",
    ),
    "modules/": (f"git config -f .git/modules/lib/config core.fsmonitor '{RUN}' || true", "git -C lib status"),
    "worktrees/": (
        f"cp -r .git common; git config -f common/config core.fsmonitor '{RUN}'; mkdir -p .git/worktrees/other\n"
        "echo $PWD/common > .git/worktrees/other/commondir",
        "git -C ../other status",
    ),
    "a rebase's list": (
        f"GIT_EDITOR='sed -i 1ibreak' git rebase -qi @~; echo 'exec {RUN}' > .git/rebase-merge/git-rebase-todo",
        "git rebase --continue",
    ),
}
ADD_SUBMODULE = "git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib"


@pytest.mark.parametrize("way", PLANTS)
@pytest.mark.parametrize("grant", ["--project", "--rw"])
def test_a_planted_command_runs_on_the_host_only_with_the_real_git_folder(user, site, way, grant):
    plant, trigger = PLANTS[way]
    repository(user.home, "lib")
    site(f"{ADD_SUBMODULE if way == 'modules/' else 'commit second'}; git worktree add -q ../other")
    control = ["--rw", site.folder / ".git", "--rw", site.folder / "lib/.git"][: 4 if way == "modules/" else 2]
    inside(user, site, plant, *(control if grant == "--rw" else ()), grant=grant)
    site.attempt(trigger)
    assert any(user.home.rglob("ran")) == (grant == "--rw")


def test_denied_paths_are_left_as_they_are(user, site):
    site("mkdir secrets; commit secrets/key; commit .env; echo local > 'un tracked*'")
    denied = [word for name in ("secrets", ".env", "un tracked*") for word in ("--deny", site.folder / name)]
    work = "echo 1 >> first; git diff --quiet || git stash -q; git stash pop -q; git commit -qam one"
    work += "; echo > new; git add -A; git commit -qm two; git reset -q --hard; git status -s"
    for _ in range(2):
        (said,) = inside(user, site, work, *denied).splitlines()
        assert "git tracks .env, secrets: it is denied, but its history can be read" in said
        assert site("git diff --name-status @~2; git status -s") == 'M\tfirst\nA\tnew\n?? "un tracked*"'
        site("git reset -q --hard @~2")
    assert inside(user, site, "echo more >> .env; git status -s") == ' M .env\n?? "un tracked*"\n'


def test_a_second_exec_does_not_unmark_what_the_first_hides(user, site):
    site("mkdir secrets; commit secrets/key")
    script = "touch .ready; until test -e .go; do sleep .02; done; echo >> first; git commit -qam second"
    first = user.start("hermes-bwrap", *command(site, script, "--deny", site.folder / "secrets"))
    until((site.folder / ".ready").exists, "the first command")
    assert inside(user, site, "git ls-files -t secrets; touch .go") == "S secrets/key\n"
    assert (first.wait(), site("git diff --name-status @~ @")) == (0, "M\tfirst")


def test_the_buttons_of_the_real_agent_and_one_repository_for_both_sandboxes(hermes, user, site):
    site("commit .env")
    app = hermes(more=f'[projects]\npaths = ["{site.folder}"]\n[agent.files]\ndeny = ["{site.folder}/.env"]')

    def press(button, **body):
        request = f"method: 'POST', body: {json.dumps(json.dumps({'path': str(site.folder), **body}))}"
        headers = "headers: {'Content-Type': 'application/json', 'X-Hermes-Session-Token': agent.token}"
        url = f"process.env.HERMES_DESKTOP_REMOTE_URL + '/api/git/review/{button}'"
        assert app.ask(f"fetch({url}, {{{request}, {headers}}}).then(reply => reply.json())") == {"ok": True}

    site("echo edit >> first; echo new > new")
    press("commit", message="second")
    until(lambda: site.log()[0] == "second", "the commit")
    assert site("git diff --name-status @~ @; git log -1 --format=%an") == "M\tfirst\nA\tnew\nAda Lovelace"
    assert app.shell(f"git -C {site.folder} log -1 --format=%s") == (0, "second\n")
    site("echo edit >> first; echo newer > newer")
    press("revert")
    assert site("git status -s") == ""


def test_a_git_folder_that_the_user_replaces_is_not_left_writable(user, site):
    launch = user.start("hermes-bwrap", *command(site, "touch ready; sleep 100"))
    until((site.folder / "ready").exists, "the command")
    inner = f"/proc/{launch.find('sleep').pid}/root{site.folder}/.git"
    site("cp -a .git ../copy; rm -rf .git; mv ../copy .git")

    def is_covered():
        with contextlib.suppress(OSError):
            return launch.status is not None or not os.path.samefile(inner, site.folder / ".git")

    until(is_covered, "a mount over the new .git, or the end")


def test_a_worktree_commits_and_no_other_can_be_pruned(user, site):
    site("git worktree add -q ../other; git worktree add -q nested; echo nested > .git/info/exclude")
    other = Shell(user.home / "other", user.home)
    assert inside(user, site, "git worktree prune; cd nested; commit inner") == ""
    assert inside(user, other, "commit outer") == ""
    assert (site.log("other"), site.log("nested")) == (["outer", "first"], ["inner", "first"])
    assert other("git status -s; git -C ../site/nested status -s; git -C ../site status -s") == ""


def test_a_worktree_or_clone_that_the_sandbox_adds_lasts_until_it_deletes_it(user, site):
    inside(user, site, "git worktree add -q .worktrees/task; cd .worktrees/task; commit one")
    assert inside(user, site, "cd .worktrees/task; commit two") == ""
    assert site.log("task") == ["two", "one", "first"]
    inside(user, site, "git worktree remove .worktrees/task; git clone -q . copy")
    inside(user, site, "(cd copy; commit three); rm -rf copy .worktrees")
    assert site("git status -s") == ""


def test_a_submodule(user, site):
    repository(user.home, "lib")
    site(f"{ADD_SUBMODULE}; git -C lib switch -q --detach")
    work = "git submodule -q update; (cd lib; commit inner); git commit -qam outer; git submodule status | cut -c1"
    assert inside(user, site, work) == " \n"
    assert site("git log -1 --format=%s; git -C lib log -1 --format=%s; git status -s") == "outer\ninner"


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("git config filter.crypt.clean cat", "uses a filter"),
        ("mkdir -p .git/lfs/objects", "uses LFS"),
        ("git sparse-checkout set a", "sparse checkout"),
        ("git config remote.origin.promisor true", "partial clone"),
        ("echo ~/theirs/.git/objects > .git/objects/info/alternates", "borrows objects"),
        # What a sandbox could have left in a project that had no .git, to be given another repository:
        ("rm -rf .git; echo gitdir: ~/theirs/.git > .git", "does not name it"),
        ("echo ~/theirs/.git > .git/commondir; echo $PWD/.git > .git/gitdir", "does not name it"),
        ("rm -rf .git/objects; ln -s ~/theirs/.git/objects .git", "behind a link"),
    ],
)
def test_a_kind_that_cannot_be_supported_stays_read_only(user, site, script, reason):
    repository(user.home, "theirs")
    site(script)
    (said,) = inside(user, site, "test ! -w .git; test ! -e /sandbox/git").splitlines()
    assert f"{site.folder}/.git stays read-only" in said and reason in said


def test_a_damaged_store_is_named_and_can_be_moved_away(user, site):
    said = inside(user, site, "commit second; echo junk > .git/HEAD; rm -r .git/refs; ln -s / .git/refs; chmod 0 .git")
    (store,) = (user.data("exec") / "git").iterdir()
    assert "commits cannot cross now" in said and str(store) in said
    (store / "format").write_text("2\n")
    assert "has a format that this version does not know" in user.run("hermes-bwrap", *command(site, "true")).output
    store.rename(user.home / "damaged")
    inside(user, site, "commit third")
    assert (site.log()[0], site("git fsck --no-dangling")) == ("third", "")


def test_a_full_disk_under_the_real_repository(user, site):
    """The commit is in the private repository, which is on another disk, and crosses once there is room."""
    script = f"""
        cp -a site copy; mount -t tmpfs -o size=1m disk site; cp -a copy/. site
        run() {{ setpriv --ambient-caps=-all --inh-caps=-all {BIN}/hermes-bwrap exec --project site -- sh -ec "$1"; }}
        state() {{ find site/.git -type f | sort | xargs sha1sum; }}
        head -c 300000 /dev/urandom > site/big; run true; cat /dev/zero > site/filler 2>&- || true; state > before
        run 'cd {site.folder}; git add big; git commit -qm big'; state | cmp before
        rm site/filler; run true; git -C site log --format=%s; git -C site status -s
    """
    done = user.run("/usr/bin/unshare", "--map-current-user", "--keep-caps", "--mount", "sh", "-ec", script)
    said, *rest = done.output.splitlines()
    assert "commits cannot cross now" in said and "No space left on device" in said
    assert (done.status, rest) == (0, ["big", "first"])


def test_explain_says_what_crosses(user, site):
    user.profile("probe", f'[app]\npath = "/usr/bin/true"\n[projects]\npaths = ["{site.folder}"]')
    words = " ".join(user.run("hermes-bwrap", "explain", "probe").output.split())
    assert "through a private .git; hooks, settings and deletions stay in it" in words
    assert not user.data("probe").exists()


def test_with_no_inotify_watch_left_commits_still_cross(user, site):
    limited = "import errno, hermes_bwrap.permissions.files.inotify as m; add = m.Inotify.add\n"
    limited += "def full(self, folder, *more):\n if folder[:5] == '/proc': raise OSError(errno.ENOSPC, 'no watch')\n"
    limited += " return add(self, folder, *more)\nm.Inotify.add = full\n"
    limited += "from hermes_bwrap.cli.main import hermes_bwrap; hermes_bwrap()"
    launch = user.start(sys.executable, "-c", limited, *command(site, "commit second; sleep 100"))
    until(lambda: site.log() == ["second", "first"], "the commit")
    assert "looked for every second" in launch.output
