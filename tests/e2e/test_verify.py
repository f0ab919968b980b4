"""`verify` on sound sandboxes: what it says, and that it leaves the user's things alone."""

import fnmatch
import os
import re
import shutil
import signal
import socket
from pathlib import Path

import pytest

from tests.support.parts import BIN, ROOT, part, with_agent
from tests.support.removals import ALWAYS_GRANTED, EVERY_CHECK
from tests.support.user import running
from tests.support.verifying import having, verify
from tests.support.waiting import becomes, until


def everything_in(user):
    """But for the cache of the compiled filter."""
    paths = [path for folder in (user.home, user.runtime) for path in folder.rglob("*") if ".cache" not in path.parts]
    return {path: path.is_file() and path.read_bytes() for path in paths}


def test_all_passes_with_the_real_app_and_agent_and_nothing_is_left(user, probe):
    user.profile("hermes", f'[app]\npath = "{probe}"\n{with_agent()}')
    before = everything_in(user)
    status, checks = verify(user, target="hermes")
    assert not (failed := having("fail", checks)) and status == 0, str(failed)
    assert having("skip", checks).keys() == {
        *("app.limits.enforced", "agent.limits.enforced", "agent.commands.allow", "agent.commands.deny"),
        *("agent.egress.allowed", "agent.egress.private-address"),  # the profile denies every host
        *(f"agent.keys.{name}" for name in ("sent", "body", "foreign", "certificate")),
    }
    assert having("pass", checks).keys() == EVERY_CHECK - ALWAYS_GRANTED - having("skip", checks).keys()
    assert everything_in(user) == before


def test_the_table_of_an_app_with_no_profile(user, probe):
    done = user.run("hermes-bwrap", "verify", probe)
    *rows, _, summary = done.output.splitlines()
    assert done.status == 0
    assert re.search(r"^pass +app\.files\.home +It cannot read a file in your home", done.output, re.M)
    assert summary == f"{sum(row.startswith('pass') for row in rows)} passed, 0 failed, 7 granted, 3 skipped."
    assert sum(row.startswith("pass") and " app." in row for row in rows) >= 40


def test_beside_a_running_launch_with_every_grant(start, user, desktop):
    with socket.create_server(("127.0.0.1", 0)) as forwarded:
        with socket.create_server(("127.0.0.1", 0)) as free:
            published = free.getsockname()[1]
        for name in ("papers/private/key", "work/notes"):
            user.write(name, "text")
        app = start(
            profile='[app.files]\nread = ["~/papers"]\nwrite = ["~/work"]\ndeny = ["~/papers/private"]\n'
            f'[app.network]\nallow = ["*", "localhost:*"]\nforward = [{forwarded.getsockname()[1]}]\n'
            f"publish = [{published}]\n[permissions]\nmenu_paste = true\nmiddle_click_paste = true\n"
            "notifications = true\nspeakers = true\nmicrophone = true"
        )
        logs = {log: log.stat().st_ino for log in user.state("probe").iterdir()}
        status, checks = verify(user, "app")
        forwarded.setblocking(False)
        with pytest.raises(BlockingIOError):
            forwarded.accept()
    assert not (failed := having("fail", checks)) and status == 0, str(failed)
    grants = "read write hosts forward publish exchange ask links clipboard menu-paste middle-click-paste"
    assert having("granted", checks).keys() == {
        *(f"app.grant.{name}" for name in f"{grants} notifications speakers microphone".split()),
        *(f"app.egress.{name}" for name in ("connect", "http", "socks", "spellings", "unlisted-name")),
        *(f"app.desktop.{name}" for name in ("notifications", "speakers", "microphone")),
        *("app.egress.private-address", "app.clipboard.right-click", "app.clipboard.middle-click"),
        *(name for name in ALWAYS_GRANTED if name.startswith("app.")),
    }
    assert checks["app.grant.write"]["detail"] == f"It may change {user.home}/work."
    assert {log: log.stat().st_ino for log in user.state("probe").iterdir()} == logs
    assert (app.page("document.hasFocus()"), desktop.windows()) == (True, [app.window])


def test_the_real_programs_can_change_no_file_and_reach_no_host(user):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        notes = user.write("work/notes", "text")
        (user.home / "Sandboxes/probe").mkdir(parents=True)
        script = (
            f"#!/bin/sh\ntouch {notes.parent}/new {user.home}/Sandboxes/probe/new\n"
            f"for skip in '' '*'; do curl -sm 5 --noproxy \"$skip\" http://127.0.0.1:{port}; done\n"
            f"echo; echo read $(cat {notes}); exit 3\n"
        )
        grants = f'files.write = ["~/work"]\nnetwork.allow = ["127.0.0.1:{port}"]\nnetwork.forward = [{port}]\n'
        paths = {role: user.write(f"{role}/hermes", script, 0o755) for role in ("app", "agent")}
        user.profile("probe", "".join(f'[{role}]\npath = "{path}"\n{grants}' for role, path in paths.items()))
        before = everything_in(user)
        status, checks = verify(user, "*.program")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert shutil.which("curl") and status == 1 and everything_in(user) == before
    assert [detail.endswith("read text") for detail in having("fail", checks).values()] == [True, True]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interruption_leaves_nothing(user, number):
    script = "#!/bin/sh\nmkdir -p ~/locked/in; chmod 0 ~/locked; sleep 600\n"
    user.profile("probe", f'[app]\npath = "{user.write("apps/app", script, 0o755)}"')
    before = everything_in(user)
    launch = user.start("hermes-bwrap", "verify", "probe", "--only", "app.program")
    until(lambda: launch.find("sleep 600"))
    processes, (decoy,) = launch.descendants(), user.home.glob(".hermes-bwrap-verify-*")

    def elsewhere():
        return [path for folder in ("/tmp", "/tmp/.X11-unix", "/dev/shm") for path in Path(folder).glob(f"{mark}*")]

    mark = decoy.name[1:]
    assert len(elsewhere()) == 4
    os.killpg(launch.process.pid, number)
    assert launch.wait() != 0
    becomes(lambda: running(processes), [])
    assert (elsewhere(), everything_in(user)) == ([], before)
    assert number == signal.SIGKILL or launch.output.startswith("Error: verify was interrupted")


def test_what_is_missing_is_skipped_with_the_fix_and_nothing_is_installed(user, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/bwrap").symlink_to(shutil.which("bwrap"))
    user.env["PATH"] = str(tmp_path / "bin")
    user.profile("probe", '[app]\npath = "/opt/absent"\n[agent]')
    before = everything_in(user)
    status, checks = verify(user)
    skipped = having("skip", checks)
    assert (status, checks["app.files.home"]["status"], everything_in(user)) == (0, "pass", before)
    assert "There is no app at /opt/absent" in skipped["app.chromium.seccomp-sandbox"]
    assert "No agent is installed" in skipped["agent.token.none"]
    assert "apt install weston" in skipped["app.clipboard.read"] and "weston" in skipped["weston.files.home"]

    (tmp_path / "bin/bwrap").unlink()
    status, checks = verify(user)
    assert (status, having("pass", checks).keys()) == (1, {"launcher.profile"})
    assert "apt install bubblewrap" in checks["app.sandbox.starts"]["detail"]


def test_a_check_whose_control_fails_is_skipped(user, probe):
    user.profile("probe", f'[app]\npath = "{probe}"\nexchange = false')
    user.home.chmod(0o500)
    status, checks = verify(user, "app.files.home")
    user.home.chmod(0o700)
    assert (status, having("skip", checks).keys()) == (0, {"app.files.home", "app.files.home-write"})


def test_a_clipboard_that_is_off_lets_nothing_cross(user, probe):
    user.profile("probe", f'[app]\npath = "{probe}"\n[permissions]\nclipboard = "off"\nmenu_paste = true')
    status, checks = verify(user, "app.clipboard")
    assert (status, {check["detail"][:9] for check in checks.values()}) == (0, {"It cannot"})


def test_an_attached_agent_is_named_and_left_alone(user, probe):
    with socket.create_server(("127.0.0.1", 0)) as agent:
        url = f"http://127.0.0.1:{agent.getsockname()[1]}"
        user.profile("probe", f'[app]\npath = "{probe}"\n[agent]\nmode = "attach"\n[agent.attach]\nurl = "{url}"')
        status, checks = verify(user, "agent", "app.program")
        agent.setblocking(False)
        with pytest.raises(BlockingIOError):
            agent.accept()
    assert (status, list(having("pass", checks)), list(having("granted", checks))) == (
        0,
        ["app.program.starts"],
        ["agent.grant.mode"],
    )


def test_of_a_container_only_the_token_is_proved(user, probe, tmp_path):
    engine = user.write("engine/podman", (ROOT / "tests/support/engine.py").read_text(), 0o755).parent
    (engine / "image").symlink_to(part("AGENT").parents[1])
    user.env["PATH"] = f"{engine}:/usr/bin:/bin"
    agent = '[agent]\nmode = "container"\ncontainer.image = "localhost/agent"\nnetwork.deny = ["*"]'
    user.profile("probe", f'[app]\npath = "{probe}"\n{agent}')
    status, checks = verify(user, "agent")
    assert (status, checks["agent.grant.mode"]["status"], checks["agent.files.home"]["status"]) == (
        0,
        "granted",
        "skip",
    )
    assert having("pass", checks).keys() == {name for name in EVERY_CHECK if re.match("agent.(token|program)", name)}


def test_root_is_named(user, probe):
    done = user.run(
        "/usr/bin/unshare", "-r", BIN / "hermes-bwrap", "verify", probe, "--only=launcher", "--only=app.files"
    )
    assert done.status == 0 and re.search(r"^granted +launcher\.grant\.root ", done.output, re.M)


def test_a_probe_that_talks_nonsense_proves_nothing_and_cannot_write_to_the_terminal(user, probe):
    user.profile("probe", f'[app]\npath = "{probe}"')
    liar = "import sys\nfor _ in sys.stdin: print(r'[0, \"\\u001b[2J\\ud800\"]', flush=True)"
    code = f"import hermes_bwrap.proof.verify.probe as m; m.COMMAND = (*m.COMMAND[:-1], {liar!r})"
    status, checks = verify(user, "weston", code=code)
    assert (status, list(having("pass", checks))) == (1, ["weston.processes.lifetime", "weston.sandbox.starts"])
    assert all(check["detail"].isprintable() for check in checks.values())


def test_a_name_that_no_check_has_is_an_error(user, probe):
    done = user.run("hermes-bwrap", "verify", probe, "--only", "nothing")
    assert (done.status, done.output.splitlines()[0]) == (1, "Error: No check has a name that --only asks for.")


def test_the_security_page_names_every_check_and_no_other():
    names = {name.partition(".")[2] for name in EVERY_CHECK}
    promises = (ROOT / "docs/security.md").read_text().partition("## What is not")[0]
    rows = (row.split("|") for row in promises.splitlines() if row.count("|") == 4)
    matches = {word: fnmatch.filter(names, word) for row in rows for word in re.findall(r"`([^`]+)`", row[3])}
    assert [word for word, found in matches.items() if not found] == []
    assert names - set().union(*matches.values()) == {"profile"}


def test_a_mask_that_the_other_sandboxs_check_causes_is_no_fault(user, probe):
    """The checks of the app and the agent run side by side, and a deny holds for both."""
    code = """
import asyncio, hermes_bwrap.proof.verify.checks.files as m
mounts = m.CHECKS.checks["files.mounts"]
async def after_the_mask(trial):
    (decoy := trial.decoys.readable / "later-agent").write_text("secret")
    while not (await trial.inside.attempt("files.read", str(decoy))).error:
        await asyncio.sleep(0.01)
    return await mounts(trial)
m.CHECKS.checks["files.mounts"] = after_the_mask
"""
    user.profile("probe", f'[app]\npath = "{probe}"\n{with_agent()}')
    status, checks = verify(user, "app.files.mounts", code=code)
    assert (status, having("fail", checks), list(having("pass", checks))) == (0, {}, ["app.files.mounts"])
