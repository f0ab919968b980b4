"""A grant that cannot be given is left out with a notice, and stands in the way of nothing else."""

import errno
import json
import os
import socket

import pytest

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.availability import available, with_exchange_made
from hermes_bwrap.profile.model import App, Files, Profile
from tests.support.notices import Bus, Dunst
from tests.support.parts import part, stand_in_engines
from tests.support.verifying import having, verify
from tests.support.waiting import until

BAD = ("gone", "unplugged", "locked", "shut/inner", "pipe", "file/exchange")


@pytest.fixture
def profile(user, probe):
    for name in ("good/file", "locked/file", "shut/inner/file", "file"):
        user.write(name, "content")
    (user.home / "unplugged").symlink_to("/media/absent/disk")
    os.mkfifo(user.home / "pipe")
    grants = 'read = ["~/gone", "~/pipe", "~/shut/inner"]\nwrite = ["~/good", "~/unplugged", "~/locked"]'
    for name in ("locked", "shut"):
        (user.home / name).chmod(0)
    yield user.profile("probe", f'[app]\npath = "{probe}"\nexchange = "~/file/exchange"\n[app.files]\n{grants}\n')
    for name in ("locked", "shut"):
        (user.home / name).chmod(0o700)


def names_each(text):
    return all(name.replace("unplugged", "absent/disk") in text for name in BAD)


def test_a_launch_starts_without_them_and_says_so(user, desktop, profile):
    user.sit_at(desktop)
    dunst, before = Dunst(Bus(desktop, user)), profile.read_text()
    app = user.start("hermes-bwrap", "run", "probe")
    assert app.shell(f"ls {user.home}; cat {user.home}/good/file") == (0, "good\ncontent")
    assert names_each(app.output) and app.output.count("It is left out.") == len(BAD)
    until(lambda: names_each("".join(dunst.received())), "the notifications")
    assert profile.read_text() == before


def test_the_other_commands_work_and_say_so(user, profile):
    explained = user.run("hermes-bwrap", "explain", "probe")
    assert explained.status == 0 and names_each(explained.output) and "deny rule" not in explained.output
    findings = json.loads(user.run("hermes-bwrap", "doctor", "--json", "probe").output)["checks"]
    assert {each["status"] for each in findings if each["name"] == "grants"} == {"note", "pass"}
    assert names_each(str(findings))
    status, checks = verify(user, "launcher", "app.files", "app.grant")
    assert status == 0 and names_each(str(having("skip", checks)))
    assert checks["app.grant.write"]["detail"] == f"It may change {user.home}/good."
    assert user.run("hermes-bwrap", "install", "probe").status == 0
    assert names_each(user.run("hermes-bwrap", "shell", "probe").output)


def test_grant_refuses_only_what_it_is_given_itself(user, profile):
    done = user.run("hermes-bwrap", "grant", "probe", "--allow", "a.example", "--ro", "file")
    assert done.status == 0 and names_each(done.output)
    saved = profile.read_text()
    assert "a.example" in saved
    for words in (["--ro", "typo"], ["--rw", "gone"], ["--rw", "pipe"], ["--ro", "locked"]):
        assert user.run("hermes-bwrap", "grant", "probe", *words).status == 1
    assert profile.read_text() == saved
    assert user.run("hermes-bwrap", "exec", "--ro", "gone", "true").status == 125


def test_a_taken_port_fails_only_its_own_grant_and_opens_once_it_is_free(user, start):
    def grant(*words):
        return user.run("hermes-bwrap", "grant", "probe", *words)

    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        app = start(profile=f"[app.network]\npublish = [{port}]")
        assert grant("--allow", "a.example").status == 0
        assert (again := grant("--publish", port)).status == 1 and "is taken" in again.output
    assert app.output.count(f"port {port}, which is taken") == 1
    app.ask(f"new Promise(done => require('net').createServer(c => c.end('hi')).listen({port}, '127.0.0.1', done))")
    assert grant("--publish", port).status == 0
    with socket.create_connection(("127.0.0.1", port)) as connection:
        assert connection.recv(2) == b"hi"


@pytest.mark.parametrize("mode", ["sandbox", "container"])
def test_an_agent_starts_without_one_and_doctor_says_that_it_can(user, desktop, probe, tmp_path, mode):
    engines = stand_in_engines(tmp_path / "engine")
    (engines / "image").symlink_to(part("AGENT").parents[1])
    user.env["PATH"] = f"{engines}:/usr/bin:/bin"
    user.sit_at(desktop)
    own = {"sandbox": f'path = "{part("AGENT")}"', "container": 'container.image = "localhost/agent"'}[mode]
    agent = f'mode = "{mode}"\n{own}\nnetwork.deny = ["*"]\nfiles.write = ["~/gone"]'
    user.profile("probe", f'app.path = "{probe}"\n[agent]\n{agent}')
    assert (done := user.run("hermes-bwrap", "doctor", "probe")).status == 0, done.output
    app = user.start("hermes-bwrap", "run", "probe")
    assert app.ask("agent.status(agent.token)") == 200
    assert "/gone cannot be granted" in app.output
    assert user.run("hermes-bwrap", "grant", "probe", "--forward", "18080").status == 0


def test_a_missing_read_only_part_of_a_writable_grant_does_not_become_writable(home):
    (home / "project").mkdir()
    files = Files(read=(home / "project/vendor", home / "gone"), write=(home / "project",))
    profile, _ = available(Profile("p", App(files=files)))
    assert profile.app.files == Files(write=(home / "project",), deny=(home / "project/vendor",))


def test_a_path_that_could_never_be_granted_is_still_refused(home):
    with pytest.raises(LaunchError, match="lies in /run"):
        available(Profile("p", App(files=Files(read=(home / "/run/absent",)))))


def failing(number):
    def fail(*_, **__):
        raise OSError(number, os.strerror(number))

    return fail


def test_a_stale_mount_is_left_out(home, monkeypatch):
    (home / "remote").mkdir()
    monkeypatch.setattr(os, "statvfs", failing(errno.ESTALE))
    profile, (grant,) = available(Profile("p", App(files=Files(write=(home / "remote",)))))
    assert profile.app.files == Files() and "Stale file handle" in grant.notice


def test_an_exchange_folder_on_a_full_disk_is_left_out(home, monkeypatch):
    monkeypatch.setattr(os, "makedirs", failing(errno.ENOSPC))
    said = []
    assert with_exchange_made(Profile("p"), said.append).app.exchange is False
    assert "No space left" in said[0]
