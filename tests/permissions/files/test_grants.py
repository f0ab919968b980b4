"""What a real sandbox can do with its grants."""

import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch.exec_command import command_plan, run_with_streams
from hermes_bwrap.profile.model import Agent, App, Files, Profile
from hermes_bwrap.sandbox.bwrap import Streams
from hermes_bwrap.sandbox.plan import PlanFragment
from tests.support.parts import BIN
from tests.support.waiting import until

GIT = "git -c user.name=n -c user.email=n@example.invalid"

SHELL = 'while read -r line; do echo "$(eval "$line" 2>&1 | tail -n 1)"; done'


class Bench:
    """Runs scripts in the sandboxes of a profile whose paths are relative to the home."""

    def __init__(self, home):
        self.home = home
        self.said = []

    def make(self, *names):
        for name in names:
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).write_text("content")

    def host(self, script):
        subprocess.run(["sh", "-ec", script], cwd=self.home, check=True, capture_output=True)

    def files(self, **keys):
        return Files(**{key: tuple(self.home / name for name in names) for key, names in keys.items()})

    def run(self, script, *, role="app", agent=None, exchange=False, meanwhile=lambda: None, **keys):
        agent = agent and Agent(files=self.files(**agent))
        profile = Profile("p", App(exchange=exchange, files=self.files(**keys)), agent)

        def plan(context, grantee):
            meanwhile()
            return command_plan(grantee, ["sh", "-c", f"START=$PWD; cd {self.home}; {script}"], PlanFragment())

        with (self.home.parent / "output").open("w+") as output, open(os.devnull, "r+") as null:
            streams = Streams(null.fileno(), output.fileno(), null.fileno())
            run_with_streams(profile, role, plan, streams, self.said.append)
            output.seek(0)
            return output.read().splitlines()

    def works(self, *commands, **settings):
        """Those of the commands that succeed."""
        script = "; ".join(f"({command}) >/dev/null && echo {n}" for n, command in enumerate(commands))
        *numbers, end = self.run(f"{script}; echo end", **settings)
        assert end == "end"
        return [commands[int(number)] for number in numbers]


@pytest.fixture
def bench(home, tmp_path, monkeypatch):
    (tmp_path / "run").mkdir()
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / "run"))
    bench = Bench(home)
    bench.make("p/file", "p/a/b/.env", "p/a/b/other", "p-beside/file")
    return bench


def test_a_grant_gives_that_path_and_nothing_beside_it(bench):
    (bench.home / "p/link").symlink_to("../p-beside/file")
    read, write, *beside = probes = ("cat p/file", "echo new >p/file", "cat p-beside/file", "cat p/link")
    assert bench.works(*probes) == []
    assert bench.works(*probes, read=["p"]) == [read]
    assert bench.works(*probes, write=["p"]) == [read, write]
    assert (bench.home / "p/file").read_text() == "new\n"
    assert bench.works(*probes, read=["p-beside", "p"]) == [read, *beside]
    assert bench.works(*probes, "ls p/a", write=["p/file"]) == [read, write]


def test_each_sandbox_has_its_own_grants(bench):
    probes = ("cat p/file", "cat p-beside/file")
    settings = {"read": ["p"], "agent": {"read": ["p-beside"]}}
    assert bench.works(*probes, **settings) == [probes[0]]
    assert bench.works(*probes, role="agent", **settings) == [probes[1]]


def test_the_deeper_of_read_and_write_decides(bench):
    outer, inner, move = probes = ("touch p/new", "touch p/a/b/new", "mv p/a p/moved && mv p/moved p/a")
    assert bench.works(*probes, read=["p"], write=["p/a/b"]) == [inner]
    assert bench.works(*probes, write=["p"], read=["p/a/b"]) == [outer]
    assert bench.works(*probes, write=["p"], read=["p"]) == [outer, inner, move]


def test_a_denied_file_cannot_be_reached_or_moved(bench):
    env = "p/a/b/.env"
    probes = [f"cat {env}", f"echo >>{env}", f"chmod 644 {env}", f"ln {env} p/a/b/copy", "cat p/a/b/other"]
    probes += [f"mv {name} {name}2 && mv {name}2 {name}" for name in (env, "p/a/b", "p/a")] + [f"rm {env}"]
    assert bench.works(*probes, write=["p"], deny=[env]) == ["cat p/a/b/other"]
    assert (bench.home / env).read_text() == "content"
    assert bench.works(*probes, write=["p"]) == probes


@pytest.mark.parametrize("key", ["read", "write"])
def test_deny_wins_over_a_deeper_grant(bench, key):
    probes = ["cat p/file", "cat p/a/b/other", "ls p/a"]
    assert bench.works(*probes, **{key: ["p", "p/a/b"]}) == probes
    assert bench.works(*probes, "chmod 777 p/a", "touch p/a/x", deny=["p/a"], **{key: ["p", "p/a/b"]}) == probes[:1]
    assert bench.works(*probes, deny=["p"], **{key: ["p/a/b"]}) == []


def test_deny_masks_the_system_and_shows_nothing_elsewhere(bench):
    probes = ["cat /usr/bin/id", "ls /usr/share", "test -e p-beside"]
    assert bench.works(*probes, read=["p-beside"]) == probes
    assert bench.works(*probes, read=["p"], deny=["/usr/bin/id", "/usr/share", "p-beside/file"]) == []


def test_one_sandbox_cannot_undo_the_others_rules(bench):
    probes = ["cat p/a/b/.env", "mv p/a p/z && mv p/z p/a"]
    assert bench.works(*probes, write=["p"], agent={"read": ["p"]}) == probes
    assert bench.works(*probes, write=["p"], agent={"deny": ["p/a/b/.env"]}) == []
    assert bench.works(*probes, write=["p"], agent={"write": ["p/a/b"]}) == probes[:1]


def test_secrets_are_given_only_by_name(bench):
    bench.make(".config/editor/settings", ".config/gh/hosts.yml", ".config/gh/config.yml", "p/ssh/key")
    (bench.home / ".ssh").symlink_to("p/ssh")
    probes = ["cat .config/editor/settings", "cat .config/gh/config.yml", "cat .config/gh/hosts.yml", "cat p/ssh/key"]
    assert bench.works(*probes, read=[".config", "p"]) == probes[:1]
    assert bench.works(*probes, read=[".config", ".config/gh/config.yml"]) == probes[:2]
    assert bench.works(*probes, read=[".config", ".config/gh", "p", ".ssh"]) == probes
    assert sorted(os.listdir(bench.home / ".config")) == ["editor", "gh"]


def test_sockets_and_pipes_inside_a_grant_are_hidden(bench, monkeypatch):
    connect = "python3 -c 'import socket as s; s.socket(s.AF_UNIX).connect(\"{}\")'".format
    bench.make("p/1/2/3/4/5/file")
    os.mkfifo(bench.home / "p/pipe")
    monkeypatch.chdir(bench.home)
    probes = [connect("p/near"), connect("p/1/2/3/4/5/s"), "exec 3<>p/pipe"]
    with (
        socket.create_server("p/near", family=socket.AF_UNIX),
        socket.create_server(str(bench.home / "p/1/2/3/4/5/s"), family=socket.AF_UNIX),
    ):
        bench.host("; ".join(probes))
        assert bench.works(*probes, "cat p/file", read=["p"]) == ["cat p/file"]


def test_git_is_read_only_unless_named(bench):
    bench.host("git init p; git init p/1/2/3/4; git init p/1/2/3/4/5")
    probes = ["git -C p status", "touch p/new", "touch p/1/2/3/4/5/.git/past-the-bound"]
    probes += ["touch p/.git/hooks/x", f"{GIT} -C p commit --allow-empty -m m"]
    never = ["touch p/1/2/3/4/.git/hooks/x", "mv p/.git p/old", "mv p/1 p/old"]
    assert bench.works(*probes, *never, write=["p"]) == probes[:3]
    assert bench.works(*probes, never[0], write=["p", "p/.git"]) == probes
    assert bench.said == []


def test_a_commit_keeps_what_a_denied_folder_holds(bench):
    bench.host(f"cd p; git init; git add .; {GIT} commit -m first")
    settings = {"write": ["p", "p/.git"], "deny": ["p/a"]}
    script = f"cd p; echo new >file; git add -A; {GIT} commit -qam second; git ls-files; git log --format=%s"
    assert bench.run(script, **settings) == ["a/b/.env", "a/b/other", "file", "second", "first"]


def test_a_large_folder_hides_no_repository_and_is_told(bench):
    bench.host("git init p/work/site; mkdir p/big p/zbig; seq 25000 | (cd p/big; xargs touch); cp -al p/big/. p/zbig")
    assert bench.works("touch p/work/site/.git/hooks/x", "touch p/work/site/x", write=["p"]) == ["touch p/work/site/x"]
    assert ["too large to search" in line for line in bench.said] == [True]


def test_a_git_link_in_the_exchange_folder_stops_no_launch(bench):
    assert bench.works("ln -s /usr Sandboxes/p/.git", exchange=True)
    bench.said.clear()
    assert bench.works("touch Sandboxes/p/new", exchange=True)
    assert ["Sandboxes/p/.git is a link" in line for line in bench.said] == [True]


def test_a_grant_in_the_home_answers_to_a_tilde(bench):
    bench.make(".config/tool/settings", ".hermes/notes/file")
    probes = ["cat ~/p/a/b/other", "cat ~/.config/tool/settings", "touch ~/p/a/new", "ls ~/p/file", "ls ~/.hermes"]
    assert bench.works(*probes, write=["p/a"], read=[".config/tool", ".hermes/notes"]) == probes[:3]
    assert (bench.home / "p/a/new").exists()


def test_granted_folders_of_the_path_keep_their_order(bench, monkeypatch):
    for name in ("tools/first/id", "tools/second/id", "tools/last/id", "tools/last/only", "hidden/id"):
        bench.make(name)
        (bench.home / name).write_text(f"#!/bin/sh\necho {name}")
        (bench.home / name).chmod(0o755)
    first, second, last = (f"{bench.home}/tools/{name}" for name in ("first", "second", "last"))
    monkeypatch.setenv("PATH", f"{bench.home}/hidden:{first}:{second}:/usr/bin:/bin:{last}")
    expected = f"/sandbox/bin:{first}:{second}:/usr/local/bin:/usr/bin:/bin:{last}"
    assert bench.run("id; only; echo $PATH", read=["tools"]) == ["tools/first/id", "tools/last/only", expected]
    assert bench.run("echo $PATH", read=["p"]) == ["/sandbox/bin:/usr/local/bin:/usr/bin:/bin"]


def test_a_git_file_and_what_it_points_to_are_read_only(bench):
    bench.host(f"git init --bare p/store; git init p-beside; {GIT} -C p-beside commit --allow-empty -m m")
    bench.host("git -C p-beside push ../p/store HEAD:refs/heads/b; git -C p/store worktree add ../tree b")
    (bench.home / "p/a/.git").write_text("gitdir: ../../p-beside/.git\n")
    probes = ["touch p/tree/new", "echo >>p/tree/.git", "touch p/store/hooks/x", "ls p-beside/.git"]
    assert bench.works(*probes, write=["p"]) == probes[:1]
    assert bench.works(*probes, write=["p", "p/tree/.git"], read=["p-beside"]) == probes


def test_a_repository_cannot_be_kept_from_the_scan_by_locking_it(bench):
    bench.host("git init p/a")
    assert bench.works("chmod 0 p/a", write=["p"]) == ["chmod 0 p/a"]
    assert bench.works("chmod 755 p/a; touch p/a/.git/hooks/x", "touch p/new", write=["p"]) == ["touch p/new"]
    (bench.home / "p/a").chmod(0o755)


def test_a_repository_made_inside_is_reported_and_then_sealed(bench):
    assert bench.works("git init p", write=["p"]) == ["git init p"]
    assert [f"{bench.home}/p/.git was made during this launch" in line for line in bench.said] == [True]
    assert bench.works("touch p/.git/x", write=["p"]) == []


def test_a_link_planted_in_one_launch_does_not_count_in_the_next(bench):
    bench.run("mv p/a p/moved; ln -s ../p-beside p/a", write=["p"])
    for settings in ({"read": ["p/a"]}, {"write": ["p"], "deny": ["p/a/b/.env"]}, {"agent": {"write": ["p/a"]}}):
        with pytest.raises(LaunchError, match="a sandbox could have made"):
            bench.run("true", **settings)


@pytest.mark.parametrize(
    ("swap", "settings"),
    [
        ("mv p p2; ln -s p-beside p", {"read": ["p"]}),
        ("mv p p2; mkdir p", {"write": ["p"]}),
        ("mv p/file p/exposed; touch p/file", {"read": ["p"], "deny": ["p/file"]}),
    ],
)
def test_nothing_runs_if_a_path_is_swapped_after_the_check(bench, swap, settings):
    with pytest.raises(LaunchError, match="was replaced while"):
        bench.run("echo ran", meanwhile=lambda: bench.host(swap), **settings)
    assert (bench.home.parent / "output").read_text() == ""


def test_the_exchange_folder_obeys_deny_and_can_be_moved_or_turned_off(bench):
    assert bench.works("ls Sandboxes") == []
    assert bench.works("ls Sandboxes", exchange=True, deny=["Sandboxes"]) == []
    assert not (bench.home / "Sandboxes").exists()
    assert bench.run("echo $START", exchange=True, role="agent", agent={"read": []}) == [f"{bench.home}/Sandboxes/p"]
    assert (bench.home / "Sandboxes/p").stat().st_mode & 0o777 == 0o700
    bench.make("Sandboxes/p/private", "Sandboxes/other/file")
    probes = ["touch Sandboxes/p/new", "cat Sandboxes/p/private", "cat Sandboxes/other/file"]
    assert bench.works(*probes, exchange=True) == probes[:2]
    assert bench.works(*probes, exchange=True, deny=["Sandboxes/p/private"]) == probes[:1]
    assert bench.works(*probes, exchange=bench.home / "Sandboxes/other") == probes[2:]


def test_a_hundred_grants_with_odd_names(bench):
    names = [f"many/{number} \\ é\n" for number in range(100)]
    bench.make(*(f"{name}/{file}" for name in names for file in ("file", ".git/HEAD")))
    script = "cat many/*/file | wc -c; touch many/*/file many/*/.git/HEAD 2>&1 | grep -c Read-only"
    assert bench.run(script, write=names) == ["700", "100"]


@pytest.fixture
def live(bench):
    """Start `exec` around a shell that has answered once and waits for more."""
    processes = []

    def live(*options):
        command = [BIN / "hermes-bwrap", "exec", "--rw", "p", *options, "--", "sh", "-c", f"cd {bench.home}; {SHELL}"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        processes.append(subprocess.Popen(command, cwd=bench.home, text=True, **pipes))
        assert answers(processes[-1])
        return processes[-1]

    yield live
    for process in processes:
        process.kill()
        process.communicate()


def answers(process):
    return ask(process, "echo hello") == "hello"


def ask(process, command):
    """The last line of the command's output."""
    print(command, file=process.stdin, flush=True)
    return process.stdout.readline().rstrip("\n")


@pytest.mark.parametrize("more", [[], ["--browser"]])
@pytest.mark.parametrize(
    ("path", "change"),
    [
        ("p/a/b/.env", "echo new >p/draft; mv p/draft p/a/b/.env"),
        ("p/a/b/.env", "mv -f p/a/b/.env p/a/b/.env~; echo new >p/a/b/.env; rm p/a/b/.env~"),
        ("p/a/b", "rm -r p/a/b; mkdir p/a/b"),
        ("p/absent", "rm -f p/absent; echo new >p/absent"),
    ],
)
def test_a_lost_mask_is_put_back_each_time(bench, live, path, change, more):
    process = live("--deny", path, *more)
    for _ in range(3):
        bench.host(change)
        until(lambda: ask(process, f"grep -c ' {bench.home}/{path} ' /proc/self/mountinfo") != "0", "the mask")
        assert "Permission denied" in ask(process, f"cat {path}")
    _, said = process.communicate(timeout=30)
    assert (process.returncode, said.count(f"{path} was made anew, and is hidden again")) == (0, 1)


# No other test may bind this name: a socket is hidden while the host has one of the same name, in any folder.
SERVE = "python3 -c 'import socket as s; a = s.create_server(\"p/a/left-behind\", family=s.AF_UNIX); {}'".format
CONNECT = 's.socket(s.AF_UNIX).connect("p/a/left-behind")'


@pytest.mark.parametrize("was_stale", [False, True])
@pytest.mark.parametrize("more", [[], ["--browser"]])
def test_a_socket_that_the_host_binds_again_is_hidden_each_time(bench, live, monkeypatch, was_stale, more):
    monkeypatch.chdir(bench.home)
    server = socket.create_server("p/a/socket", family=socket.AF_UNIX)
    if was_stale:
        server.close()
    process = live(*more)
    for _ in range(3):
        server.close()
        os.unlink("p/a/socket")
        server = socket.create_server("p/a/socket", family=socket.AF_UNIX)
        until(lambda: "Permission denied" in ask(process, "cat p/a/socket"), "the mask")
    _, said = process.communicate(timeout=30)
    server.close()
    assert (process.returncode, said.count("p/a/socket was made anew, and is hidden again")) == (0, 1)


def test_a_later_run_can_delete_and_bind_the_socket_that_an_earlier_one_left(bench):
    assert bench.works(SERVE("pass"), write=["p"])
    again = f"rm p/a/left-behind && {SERVE(f'import time; time.sleep(.2); {CONNECT}')}"
    assert bench.works(again, "rm -r p/a", write=["p"]) == [again, "rm -r p/a"]
    assert bench.said == []


@pytest.mark.parametrize("change", ["sed -i s/$/!/ p/file", "mv p/file p/old; sed s/$/!/ p/old >p/file; rm p/old"])
def test_a_read_only_file_that_the_user_saves_is_read_only_again(bench, live, change):
    process = live("--ro", "p/file")
    for marks in ("!", "!!"):
        bench.host(change)
        until(lambda: "Read-only" in ask(process, "touch p/file"), "the mount")
        assert ask(process, "cat p/file") == f"content{marks}"
    _, said = process.communicate(timeout=30)
    assert (process.returncode, said.count("p/file was made anew, and is read-only again")) == (0, 1)


def test_a_denied_file_that_appears_just_before_the_start_is_hidden(bench):
    settings = {"write": ["p"], "deny": ["p/late"], "meanwhile": lambda: bench.make("p/late")}
    assert bench.works("cat p/late", "cat p/file", **settings) == ["cat p/file"]


def test_a_denied_file_that_the_sandbox_makes_is_kept_and_hidden(bench, live):
    process = live("--deny", "p/.env")
    assert ask(process, "cp p/file p/.env; echo $?") == "0"
    until(lambda: "Permission denied" in ask(process, "cat p/.env"), "the mask")
    assert (bench.home / "p/.env").read_text() == "content"


@pytest.mark.parametrize(
    ("options", "change", "told"),
    [
        (
            "--strict --deny p/a/b/.env",
            "echo new >p/draft; mv p/draft p/a/b/.env",
            "p/a/b/.env was moved, replaced or deleted",
        ),
        ("--strict --deny p/a/b/.env", "rm p/a/b/.env", "p/a/b/.env was moved"),
        ("--deny p/a/b/.env", "mv p/a p/z", "p/a/b/.env was moved"),
        ("--strict --ro p/file", "sed -i s/c/k/ p/file", "p/file was moved"),
        ("--ro p/file", "rm p/file", "p/file was moved"),
        ("--ro p/file", "rm p/file; mkdir p/file", "p/file was moved"),
        ("--ro p/a/b", "rm -r p/a/b; mkdir p/a/b", "p/a/b was moved"),
        ("--deny p/x/y/key", "mkdir -p p/x/y; touch p/x/y/key", "p/x/y/key appeared"),
        ("--deny p/a/b/.env", "ln -s other p/draft; mv -T p/draft p/a/b/.env", "p/a/b/.env was moved"),
        ("--deny p/x/other", "ln -s a/b p/x", "p/x/other appeared"),
        ("--ro p-beside", "rm -r p/.git; mkdir p/.git", "p/.git was moved"),
    ],
)
def test_the_launch_ends_when_a_mask_fails(bench, live, options, change, told):
    bench.make("p/.git/HEAD")
    process = live(*options.split())
    bench.host(change)
    assert process.wait(30) == 125
    assert told in process.stderr.read()


def test_the_launch_ends_when_changes_were_lost(bench, live):
    process = live("--deny", "p/file")
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 2 + 1):
        (bench.home / "p/noise").mkdir()
        (bench.home / "p/noise").rmdir()
    process.send_signal(signal.SIGCONT)
    assert process.wait(30) == 125
    assert "faster than" in process.stderr.read()


def test_other_changes_leave_it_running_and_nothing_is_made_on_the_host(bench, live):
    bench.make("p/a/.git/HEAD")
    before = set((bench.home / "p").rglob("*"))
    process = live("--deny", "p/a/b/.env", "--deny", "p/x/key")
    assert set((bench.home / "p").rglob("*")) == before
    bench.host("echo more >>p/a/b/.env; sed -i s/c/k/ p/a/b/other; mkdir p/x; touch p/x/fine; rm -r p/a/.git")
    assert answers(process)
    assert process.communicate(timeout=30) == ("", "")
    assert process.returncode == 0
