"""`grant` and `revoke` beside running launches."""

import os
import signal
import socket
import subprocess

import pytest

from tests.support.parts import BIN
from tests.support.waiting import until


def test_only_that_profiles_launch_is_told(start, user, probe):
    start()
    user.profile("other", f'[app]\npath = "{probe}"')
    other = user.start("hermes-bwrap", "run", "other", name="other")
    other.ask("0")
    other.process.send_signal(signal.SIGSTOP)
    said = user.run("hermes-bwrap", "grant", "probe", "--allow", "a.example", "links")
    assert said.status == 0
    assert "has the new network rules" in said.output and "restart it for the rest" in said.output


def test_a_launch_that_cannot_be_reached_needs_a_restart(start, user):
    start()
    said = user.run("hermes-bwrap", "grant", "probe", "--deny-host", "a.example", env={"XDG_RUNTIME_DIR": None})
    assert "restart it for this" in said.output and "new network rules" not in said.output


def test_a_grant_that_could_not_be_applied_can_be_repeated(start, user):
    start()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "saved, but not in force" in user.run("hermes-bwrap", "grant", "probe", "--publish", port).output
    assert user.run("hermes-bwrap", "grant", "probe", "--publish", port).status == 0
    socket.create_connection(("127.0.0.1", port)).close()


def test_ctrl_z_does_not_leave_the_sandboxes_unwatched(start):
    app = start()
    app.process.send_signal(signal.SIGTSTP)
    until(lambda: "cannot be suspended" in app.output, "the launcher's answer")


def test_a_link_to_a_grant_goes_with_it_and_replaces_nothing(start, user):
    for name in ("code/site", "notes"):
        user.write(f"{name}/file", "the user's")
    user.write(".local/share/hermes-bwrap/probe/app-home/notes/file", "its own")
    for granted, expected in (('"~/code/site", "~/notes"', "site the user's its own"), ("", " its own")):
        app = start(profile=f"[app.files]\nread = [{granted}]")
        script = 'echo -n "$(ls ~/code 2>&-) $(cat ~/code/site/file 2>&-) $(cat ~/notes/file)" | tr -s " "'
        assert app.shell(script) == (0, expected)
        assert user.run("hermes-bwrap", "stop", "probe").status == 0


def test_variables_reach_the_program_and_no_command_line(start, user, probe):
    env = {"MINE": "a secret value", "OTHER": "not passed"}
    options = ("--env", "MINE", "--env", "SET=a=b c", "--env", "UNSET", "--")
    script = 'echo "$MINE|$SET|${UNSET-none}|${OTHER-none}"'
    assert (
        user.run("hermes-bwrap", "exec", *options, "sh", "-c", script, env=env).output
        == "a secret value|a=b c|none|none\n"
    )
    user.profile("other", f'[app]\npath = "{probe}"')
    assert user.run("hermes-bwrap", "grant", "other", "--env", "MINE").status == 0
    app = user.start("hermes-bwrap", "run", "other", name="other", env=env)
    assert app.ask("process.env.MINE") == "a secret value"
    assert not any("a secret value" in line for line in app.command_lines().values())
    told = user.run("hermes-bwrap", "explain", "other", env=env).output
    assert "read the variable MINE" in told and "a secret value" not in told


@pytest.mark.parametrize("entry", ["PATH=/x", "https_proxy", "1a", "=b", "HERMES_DASHBOARD_SESSION_TOKEN=x", "CI=1"])
def test_a_variable_that_is_not_the_users_to_set_is_refused(user, entry):
    done = user.run("hermes-bwrap", "exec", "--browser", "--env", entry, "--", "true")
    assert done.status == 125 and entry.partition("=")[0] in done.output


@pytest.mark.parametrize(("answer", "is_granted"), [("y", True), ("", False)])
def test_a_path_through_a_link_is_granted_only_when_confirmed(user, answer, is_granted):
    real = user.write("disk/x/file", "").parent
    (link := user.write("code/other", "").with_name("x")).symlink_to(real)
    assert "could have made" in user.run("hermes-bwrap", "grant", "--rw", link).output
    ours, theirs = os.openpty()
    os.write(ours, f"{answer}\n".encode())
    done = subprocess.run([BIN / "hermes-bwrap", "grant", "--rw", link], env=user.env, stdin=theirs, stderr=theirs)
    said = os.read(ours, 4096).decode()
    os.close(ours), os.close(theirs)
    assert f"Use {real}? [y/N]" in said and done.returncode == (not is_granted)
    assert (user.home / ".config/hermes-bwrap/hermes.toml").exists() == is_granted
