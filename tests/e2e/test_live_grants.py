"""File grants and projects that change while a sandbox runs."""

import contextlib
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile

import pytest

from hermes_bwrap.manage import grants
from hermes_bwrap.permissions.files.survey import take_survey
from hermes_bwrap.permissions.files.view import Access
from hermes_bwrap.permissions.registry import load_profile
from tests.support.git import Shell, repository
from tests.support.waiting import until

IN_FORCE = "The running launch has the new"


class Live:
    """A shell in a profile's sandbox, and the commands that change the profile."""

    def __init__(self, user, shell, profile):
        self.user = user
        user.profile("probe", f'{profile}\n[app]\npath = "/usr/bin/true"\n')
        self.said = user.write("said", "")
        with self.said.open("w") as said:
            self.terminal = shell("probe", stderr=said)
        assert self.run("echo ready") == "ready"

    def run(self, script):
        """Run it in the shell itself, so that `cd` and `exec` last."""
        self.terminal.type(f'echo "<""<"; {{ {script}; }} 2>&1; echo ">"">"\r')
        return self.terminal.expect("<<(.*?)>>")[1].strip().replace("\r", "")

    def works(self, script):
        return self.run(f"({script}) >/dev/null 2>&1; echo $?") == "0"

    def change(self, command, *options):
        done = self.user.run("hermes-bwrap", command, "probe", *options)
        assert done.status == 0, done.output
        return done.output

    def applied(self, command, *options):
        said = self.change(command, *options)
        assert IN_FORCE in said and "restart" not in said, said


@pytest.fixture
def live(user, shell):
    for name in ("p/file", "p/a/.env", "p/a/other", "p/.git/config", "single"):
        user.write(name, "content")
    return lambda profile="": Live(user, shell, profile)


def test_a_folder_arrives_with_its_masks_and_goes_again(live, user):
    user.write("p/a/b/.git/config", "")
    launch, p = live('[app.files]\ndeny = ["~/p/a/.env"]'), user.home / "p"
    allowed = [f"cat {p}/file", "cat ~/p/a/other", f"touch {p}/new"]
    never = [f"cat {p}/a/.env", f"touch {p}/.git/new", f"touch {p}/a/b/.git/new", f"mv {p}/a {p}/z", "touch /new"]
    for _ in range(2):
        assert not any(map(launch.works, allowed))
        launch.applied("grant", "--rw", p)
        assert all(map(launch.works, allowed)) and not any(map(launch.works, never))
        launch.applied("revoke", "--rw", p)
    assert launch.run("ls -A ~ | grep -cx p") == "0"


@pytest.mark.parametrize("outside_tmp", [False, True])
def test_a_revoked_file_or_folder_leaves_no_name(live, user, outside_tmp):
    launch = live()
    folder = user.home / "p/a"
    if outside_tmp:  # its mount point is in the read-only root
        folder = "/etc/skel" if os.path.isdir("/etc/skel") else "/etc/default"
    for path in (folder, "/etc/debian_version" if outside_tmp else user.home / "single"):
        launch.applied("grant", "--ro", path)
        assert launch.works(f"test -r {path} -a ! -w {path}")
        launch.applied("revoke", "--ro", path)
        assert "No such file" in launch.run(f"ls {path}")


def test_a_deny_reaches_a_process_that_works_beside_the_file(live, user):
    launch = live('[app.files]\nwrite = ["~/p"]')
    assert launch.run("cd ~/p/a; cat .env") == "content"
    launch.applied("grant", "--deny", "p/a/.env")
    assert "Permission denied" in launch.run("cat .env") and launch.works("touch new")
    os.replace(user.write("draft", "saved"), user.home / "p/a/.env")
    until(lambda: not launch.works("cat .env || cat ~/p/a/.env"), "the new masks")
    launch.applied("revoke", "--deny", "p/a/.env")
    assert launch.run("cd .; cat ~/p/a/.env") == "saved"


def test_a_revoke_names_what_still_holds_it_and_keeps_its_masks(live, user):
    launch = live('[app.files]\nwrite = ["~/p"]\ndeny = ["~/p/a/.env"]')
    launch.run("cd ~/p/a")
    said = launch.change("revoke", "--rw", "p")
    (pid,) = re.findall(rf"{user.home}/p is still open in bash \(process (\d+)\), which can read it", said)
    assert os.readlink(f"/proc/{pid}/cwd") == f"{user.home}/p/a"
    assert launch.run("cat other") == "content"
    assert not any(map(launch.works, ["touch new", "cat .env", "touch ../.git/new", f"cat {user.home}/p/file"]))
    os.replace(user.write("draft", "saved"), user.home / "p/a/.env")
    until(lambda: not launch.works("cat .env"), "the new mask")
    shutil.rmtree(user.home / "p")
    assert launch.run("cd; echo runs") == "runs"


def test_a_file_that_is_open_for_writing_is_named(live):
    launch = live('[app.files]\nwrite = ["~/single"]')
    launch.run("exec 7>>~/single")
    assert re.search(r"single is still open in bash .*can change it", launch.change("revoke", "--rw", "single"))


def test_a_mount_namespace_of_its_own_is_named(live):
    launch = live('[app.files]\nread = ["~/p"]')
    launch.run("(unshare -Um --propagation unchanged sleep 100 &); until pgrep -xf 'sleep 100'; do sleep .01; done")
    assert "is still open in sleep (process" in launch.change("revoke", "--ro", "p")


def test_renaming_the_folders_above_a_grant_escapes_neither_a_mask_nor_a_revoke(live, user):
    launch = live('[app.files]\nwrite = ["~/p"]\ndeny = ["~/p/a/.env"]')
    assert launch.run(f"mv {user.home} /tmp/moved; cat /tmp/moved/p/file") == "content"
    os.replace(user.write("draft", "saved"), user.home / "p/a/.env")
    until(lambda: not launch.works("cat /tmp/moved/p/a/.env"), "the new mask")
    launch.applied("revoke", "--rw", "p")
    assert not launch.works("cat /tmp/moved/p/file")


def test_a_grant_that_cannot_be_mounted_holds_no_other_up_and_can_be_repeated(live, user):
    launch = live()
    launch.run(f"mkdir -p {user.home} /tmp/decoy; ln -s /tmp/decoy {user.home}/p")
    said = launch.change("grant", "--ro", "p/a", "--ro", "single")
    assert "there is a link on the way" in said and "restart it" in said and IN_FORCE not in said
    assert launch.run("ls /tmp/decoy") == "" and launch.works("cat ~/single")
    launch.applied("revoke", "--ro", "single")
    assert not launch.works(f"cat {user.home}/single")
    launch.applied("grant", "--ro", "single")
    launch.run(f"rm {user.home}/p")
    launch.applied("grant", "--ro", "p/a")
    assert launch.run("cat ~/p/a/other ~/single") == "contentcontent"


def test_what_a_sandbox_made_in_a_grant_stays_its_own_and_stops_no_revoke(live, user):
    launch = live('[app.files]\nwrite = ["~/p"]\nread = ["~/single"]')
    launch.run("mkdir -p ~/p/x/.git ~/p/y; ln -s ../x/.git ~/p/y/.git")
    launch.applied("revoke", "--ro", "single")
    assert launch.works("touch ~/p/x/.git/new") and not launch.works(f"cat {user.home}/single")


def test_a_new_folder_of_the_path_is_told_of(live, user):
    user.write("tools/bin/tool", "")
    user.env["PATH"] += f":{user.home}/tools/bin"
    assert "tools/bin can be read now, and is on PATH inside after a restart" in live().change("grant", "--ro", "tools")


def test_a_project_arrives_with_git_and_a_checkpoint(live, user):
    site, launch = repository(user.home, script="commit first; commit .env"), live()
    launch.applied("grant", "--project", site.folder)
    work = "cd ~/site; echo more >first; git commit -qam second; git config alias.planted status; cd"
    assert launch.run(work) == ""
    until(lambda: site.log()[0] == "second", "the commit")
    assert "planted" not in (site.folder / ".git/config").read_text()
    assert "first" in user.run("hermes-bwrap", "changes", "probe").output
    launch.applied("grant", "--deny", site.folder / ".env")
    assert launch.run("cd ~/site; echo third >first; git add -A; git commit -qm third; cd") == ""
    launch.applied("revoke", "--project", site.folder)
    until(lambda: site.log()[0] == "third", "the last commit")
    assert site("git ls-files; git status -s") == ".env\nfirst"
    assert not launch.works(f"ls {site.folder}/first") and launch.run("find /sandbox/git -mindepth 2") == ""
    site("commit fourth")
    launch.applied("grant", "--project", site.folder)
    assert launch.run("git -C ~/site log -1 --format=%s | cat") == "fourth"


def test_a_project_with_no_checkpoint_stays_read_only(live, user):
    launch = live('[projects]\nstore_limit = "32M"')
    user.write("p/large", bytes(20 << 20))
    patched = "import hermes_bwrap.manage.grants as m; m.CHECKPOINT_SECONDS = 0\n"
    patched += "from hermes_bwrap.cli.main import hermes_bwrap; hermes_bwrap()"
    said = user.run(sys.executable, "-c", patched, "grant", "probe", "--project", "p").output
    assert "p is read-only until its first checkpoint" in said
    until(lambda: "stays read-only, because no checkpoint" in launch.said.read_text(), "the notice")
    assert launch.works("cat ~/p/file") and not launch.works("touch ~/p/a/new")
    launch.change("revoke", "checkpoints")
    until(lambda: launch.works("touch ~/p/a/new"), "the release")


def test_a_git_folder_that_the_sandbox_could_write_gets_no_private_one(live, user):
    site = repository(user.home)
    launch = live('[app.files]\nwrite = ["~/site", "~/site/.git"]')
    launch.applied("grant", "--project", site.folder)
    launch.applied("revoke", "--rw", site.folder / ".git")
    until(lambda: "the running sandbox could write it" in launch.said.read_text(), "the notice")
    assert not launch.works("touch ~/site/.git/new") and not (user.data("probe") / "git").exists()


def test_a_process_in_a_folder_that_stays_granted_is_named_and_can_still_write_there(live, user):
    user.write("p/a/b/file", "")
    launch = live('[app.files]\nread = ["~/p"]\nwrite = ["~/p/a/b"]\ndeny = ["~/p/a/.env"]')
    launch.run("cd ~/p/a/b")
    assert "is still open in bash" in launch.change("revoke", "--ro", "p")
    assert launch.works("touch new && cat ../other")
    os.replace(user.write("draft", "saved"), user.home / "p/a/.env")
    until(lambda: not launch.works("cat ../.env"), "the new mask")
    launch.applied("grant", "--deny", "p/a/other")
    assert not launch.works("cat ../other")


def test_what_becomes_writable_is_searched_anew(live, user):
    site = repository(user.home)
    for name in ("replaced/file", "w/read/file", "w/denied/file"):
        user.write(name, "")
    launch = live('[app.files]\nwrite = ["~/w", "~/replaced"]\nread = ["~/w/read"]\ndeny = ["~/w/denied"]')
    clones = ["replaced", "w/read/clone", "w/denied/clone"]
    site(f"mv ../replaced ../old; for name in {' '.join(clones)}; do git clone -q . ../$name; done")
    launch.applied("revoke", "--ro", "w/read", "--deny", "w/denied")
    launch.applied("grant", "--ro", "single")
    for clone in clones:
        assert launch.works(f"touch ~/{clone}/first") and not launch.works(f"touch ~/{clone}/.git/hooks/planted")


def test_what_the_user_deletes_or_replaces_stops_no_later_change(live, user):
    repository(user.home, "origin")("git clone -q . ../site")
    for name in ("out/file", "p/out/file"):
        user.write(name, "")
    launch = live('projects.paths = ["~/site"]\n[app.files]\nread = ["~/single", "~/out", "~/p"]\nwrite = ["~/p/out"]')
    launch.applied("revoke", "--project", "site")
    Shell(user.home, user.home)("rm -rf site out p/out; git clone -q origin site; mkdir out; echo new >out/file")
    os.replace(user.write("draft", "saved"), user.home / "single")
    launch.applied("grant", "--project", "site", "--deny", "p/file")
    assert launch.run("cat ~/single ~/out/file") == "savednew" and not launch.works("cat ~/p/file")
    assert launch.run("git -C ~/site commit -q --allow-empty -m second") == ""
    until(lambda: Shell(user.home / "site", user.home).log()[0] == "second", "the commit")


def test_a_denied_file_that_was_granted_alone_does_not_come_back_when_it_is_saved(live, user):
    launch = live('[app.files]\nread = ["~/single"]')
    launch.applied("grant", "--rw", "single")
    launch.run("exec 7<~/single")
    assert "is still open in bash" in launch.change("grant", "--deny", "single")
    os.replace(user.write("draft", "saved"), user.home / "single")
    assert not launch.works(f"cat {user.home}/single")


def test_files_that_are_saved_during_a_grant_are_hidden_again(live, user):
    names = [f"p/secret{number}" for number in range(24)]
    for name in names:
        user.write(name, "secret")
    launch = live(f'[app.files]\nwrite = ["~/p"]\ndeny = {[f"~/{name}" for name in names]}')
    for command in ("grant", "revoke"):
        running = user.start("hermes-bwrap", command, "probe", "--ro", "single")
        for _ in range(20):
            for name in names:
                os.replace(user.write("draft", "secret"), user.home / name)
            with contextlib.suppress(subprocess.TimeoutExpired):
                running.wait(0.03)
                break
        assert running.wait() == 0 and IN_FORCE in running.output
        until(lambda: launch.run("grep -ls secret ~/p/secret*") == "", "the masks")


def test_the_sandbox_may_make_its_own_repository_again_after_a_grant(live, user):
    profile = '[app.files]\nwrite = ["~/p"]'
    assert user.run("hermes-bwrap", "exec", "--rw", "p", "--", "git", "init", user.home / "p/own").status == 0
    launch = live(profile)
    assert launch.works("rm -rf ~/p/own")
    launch.applied("grant", "--ro", "single")
    assert launch.works("git init ~/p/own")
    launch.applied("revoke", "--ro", "single")
    assert launch.works("touch ~/p/own/.git/new")


def test_a_wider_grant_takes_over_the_link_in_the_home(live, user):
    launch = live('[app.files]\nread = ["~/p/a"]')
    launch.applied("grant", "--rw", "p")
    assert launch.works("touch ~/p/new") and (user.home / "p/new").exists()


def test_var_tmp_outlasts_the_grant_that_brought_it(live):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        launch = live(f'[app.files]\nread = ["{folder}"]')
        launch.run("echo mine >/var/tmp/own")
        launch.applied("revoke", "--ro", folder)
        assert launch.run("cat /var/tmp/*") == "mine"


FOLDERS = ["t", "t/a", "t/a/b", "t/a/b/c", "t/a/.git", "t/d", "u"]


@pytest.mark.parametrize("seed", range(3))
def test_after_any_changes_a_sandbox_has_what_a_new_one_would(live, user, monkeypatch, seed):
    """And a process that stays in a folder has no more than that, unless it has been named."""
    for name in ("HOME", "XDG_RUNTIME_DIR", "PATH"):
        monkeypatch.setenv(name, user.env[name])
    files = [str(user.write(f"{folder}/f", "")) for folder in FOLDERS]
    launch, chance, granted, is_named = live(), random.Random(seed), set(), False
    attempts = "f=$($1 $f); (: <$f) && printf r; (: <$f >>$f) && printf w; echo -n ,"
    launch.run(f"can() {{ for f in {' '.join(files)}; do {attempts}; done 2>/dev/null; }}")
    launch.run('from_here() { realpath -sm --relative-to="$here" $1; }; here=$PWD')
    for _ in range(25):
        options = [
            (
                chance.choice(["ro", "rw", "rw", "deny"]),
                chance.choice([*files[:4], *(f"{user.home}/{n}" for n in FOLDERS * 2)]),
            )
        ]
        option = chance.choice(sorted(granted)) if chance.random() < len(granted) / 8 else options[0]
        said, command = [], grants.revoke if option in granted else grants.grant
        command(load_profile("probe"), "app", [], {option[0]: [option[1]]}, said.append)
        granted ^= {option}
        print(command.__name__, *option)
        assert IN_FORCE in " ".join(said), said
        view = take_survey(load_profile("probe"))["app"]
        due = [{Access.READ: "r", Access.WRITE: "rw"}.get(view.access(file), "") for file in files]
        assert launch.run("can echo").split(",")[:-1] == due
        is_named |= "still open in bash" in " ".join(said)
        kept = launch.run("can from_here").split(",")[:-1]
        assert is_named or all(has in may for has, may in zip(kept, due, strict=True)), (kept, due)
        if is_named or chance.random() < 0.2:
            launch.run(f"cd -P {user.home}/{chance.choice(FOLDERS)} || cd; here=$PWD")
            is_named = False
