"""The real agent in container mode. docs/testing.md says how to run these with real Podman."""

import json
import os
import shutil
import signal
import socket
import subprocess
import urllib.request

import psutil
import pytest

from tests.support.git import repository
from tests.support.model import Model
from tests.support.parts import ROOT, part, stand_in_engines
from tests.support.user import running
from tests.support.waiting import becomes, until

HERMES_HOME = ".local/share/hermes-bwrap/hermes/agent-home/.hermes"
IMAGE = "localhost/agent"
REAL_RUNTIME = os.environ.get("HERMES_BWRAP_TEST_RUNTIME")


@pytest.fixture
def stand_in(user, tmp_path):
    """The folder of the stand-in engines, which come first on the user's PATH."""
    folder = stand_in_engines(tmp_path / "engine")
    (folder / "image").symlink_to(part("AGENT").parents[1])
    user.env["PATH"] = f"{folder}:/usr/bin:/bin"
    return folder


@pytest.fixture
def podman(user, request):
    def podman(*words):
        return subprocess.run(["podman", *words], env=user.env, capture_output=True, text=True, check=True).stdout

    if REAL_RUNTIME:
        subprocess.run([ROOT / "tests/support/container_image.sh", part("AGENT"), IMAGE], env=user.env, check=True)
    else:
        request.getfixturevalue("stand_in")
    yield podman
    if REAL_RUNTIME:
        podman("system", "migrate")  # ends the process that holds its user namespace


@pytest.fixture
def hermes(user, desktop, probe):
    user.sit_at(desktop)

    def hermes(container=f'image = "{IMAGE}"', network="", more=""):
        text = f'[agent]\nmode = "container"\n[agent.container]\n{container}\n'
        user.profile("hermes", f'{text}[agent.network]\ndeny = ["*"]\n{network}\n{more}')
        shutil.rmtree(user.data("hermes") / "app-home/mailbox", ignore_errors=True)
        return user.start("hermes-desktop-sandboxed", "--app", probe, name="hermes")

    return hermes


def settings():
    return f'image = "{IMAGE}"\n' + (f'runtime = "{REAL_RUNTIME}"' if REAL_RUNTIME else "")


def containers(podman):
    return podman("ps", "--all", "--format={{.Names}}").split()


def in_agent(app, script):
    (app.app_home.parent / "agent-home/script").write_text(script)
    result = app.ask("agent.shell('. ~/script 2>&1')")
    return result["code"], result["stdout"].strip()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def test_a_whole_launch(podman, hermes, user, desktop, agent_port):
    decoy, published = user.write("decoy", "the secret"), free_port()
    user.write(f"{HERMES_HOME}/.env", "HERMES_DASHBOARD_SESSION_TOKEN=planted\nHTTPS_PROXY=http://127.0.0.1:1\n")
    user.write("Sandboxes/hermes/note", "handed over")
    with Model() as model, Model() as other:
        user.write(f"{HERMES_HOME}/config.yaml", model.configuration())
        app = hermes(settings(), f"forward = [{model.port}]\npublish = [{published}]")
        statuses = "Promise.all([agent.status(agent.token), agent.status(), agent.status('planted')])"
        assert app.ask(statuses) == [200, 401, 401]
        answer = app.ask(f"agent.turn({json.dumps(f'run: cat note {decoy}; touch ~/made')})")[-1]["payload"]["text"]
        assert "handed over" in answer and "No such file" in answer
        assert (user.data("hermes") / "agent-home/made").stat().st_uid == os.geteuid()

        fetch = f"curl -s http://127.0.0.1:{other.port}/v1/models"
        assert in_agent(app, fetch)[0] == 7  # cannot connect
        assert user.run("hermes-bwrap", "grant", "--forward", other.port).status == 0
        until(lambda: "stand-in" in in_agent(app, fetch)[1], "the granted port")
        model.shutdown()
        other.shutdown()
    assert in_agent(app, "echo $HTTPS_PROXY") == (0, "http://127.0.0.1:3128")
    assert in_agent(app, "curl -s -o /dev/null -w '%{http_code}' http://example.invalid/") == (0, "403")
    assert in_agent(app, "grep CapEff /proc/self/status") == (0, "CapEff:\t0000000000000000")
    assert in_agent(app, "touch /usr/x")[0] == 1

    in_agent(app, f"python3 -m http.server -b 127.0.0.1 {published} >/dev/null 2>&1 &")
    until(lambda: in_agent(app, f"curl -s http://127.0.0.1:{published}/")[0] == 0, "the server inside")
    with urllib.request.urlopen(f"http://127.0.0.1:{published}/note") as page:
        assert page.read() == b"handed over"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", agent_port))

    token, (name,) = app.ask("agent.token"), containers(podman)
    assert token not in podman("container", "inspect", name)
    assert [p for p in psutil.process_iter(["cmdline"]) if token in " ".join(p.info["cmdline"] or ())] == []
    desktop.press_close_button(*desktop.await_windows(1))
    assert app.wait() == 0, app.output
    assert containers(podman) == []
    kept = [file for top in (user.data("hermes"), user.state("hermes")) for file in top.rglob("*") if file.is_file()]
    assert [file for file in kept if "mailbox" not in file.parts and token.encode() in file.read_bytes()] == []


def test_a_killed_launcher_leaves_no_container_even_if_the_guest_hangs(podman, hermes):
    app = hermes(settings())
    assert app.ask("agent.status(agent.token)") == 200
    (name,) = containers(podman)
    first = psutil.Process(int(podman("container", "inspect", "--format={{.State.Pid}}", name)))
    inside = [first, *first.children(recursive=True)]
    if REAL_RUNTIME != "runsc":  # there this process is gVisor's kernel, not the guest
        first.send_signal(signal.SIGSTOP)
    app.process.kill()
    becomes(lambda: running(inside), [])
    becomes(lambda: containers(podman), [])


def test_file_grants_hold_and_a_lost_mask_ends_the_launch(podman, hermes, user):
    for name in ("code/.env", "code/private/key", "code/main", "specs/one", "Sandboxes/hermes/site/.git/config"):
        user.write(name, f"text of {name}")
    rules = 'read = ["~/specs"]\nwrite = ["~/code"]\ndeny = ["~/code/.env", "~/code/private"]'
    app = hermes(more=f"[agent.files]\n{rules}")
    app.ask("0")
    seen = in_agent(app, f"cd {user.home}; cat code/main specs/one code/.env code/private/key")[1]
    assert seen.count("text of") == 2 and "text of code/main" in seen and "text of specs/one" in seen
    for name, status in (("code/new", 0), ("specs/new", 1), ("Sandboxes/hermes/site/.git/new", 1)):
        assert in_agent(app, f"touch {user.home / name}")[0] == status
    user.write("code/draft", "saved anew").rename(user.home / "code/.env")
    assert app.wait() == 1
    assert "code/.env" in app.output
    assert containers(podman) == []


def test_commits_cross_and_only_the_apps_files_change_without_a_restart(stand_in, hermes, user):
    site = repository(user.home)
    app = hermes(more='[projects]\npaths = ["~/site"]')
    app.ask("0")
    assert in_agent(app, f"cd {site.folder}; git config a.b c; git commit -q --allow-empty -m second") == (0, "")
    becomes(site.log, ["second", "first"])
    assert "a.b" not in site("git config --list")

    note = user.write("note", "for the app")
    assert "has the new file rules" in user.run("hermes-bwrap", "grant", "--app", "--ro", note).output
    assert app.shell(f"cat {note}") == (0, "for the app")
    said = user.run("hermes-bwrap", "revoke", "--project", site.folder).output
    assert "runs in a container" in said and "restart it for this" in said and "has the new" not in said
    assert in_agent(app, f"git -C {site.folder} commit -q --allow-empty -m third") == (0, "")
    becomes(site.log, ["third", "second", "first"])


def test_an_agent_that_does_not_enforce_the_token_ends_the_launch(stand_in, hermes, user):
    lax = "import http.server as h, os; os.mkdir('api'); open('api/sessions', 'w')\n"
    lax += "h.test(h.SimpleHTTPRequestHandler, port=9119, bind='127.0.0.1')\n"
    user.write("lax/bin/hermes", f"#!/usr/bin/python3\n{lax}", 0o755)
    (stand_in / "image").unlink()
    (stand_in / "image").symlink_to(user.home / "lax")
    app = hermes(f'engine = "docker"\nimage = "{IMAGE}"')
    assert app.wait() == 1
    assert "it answered 200 with it, 200 without" in app.output
    assert list(stand_in.glob("container-*")) == []
    assert f"--user={os.geteuid()}:{os.getegid()} " in (stand_in / "calls").read_text()


def test_an_image_without_hermes(stand_in, hermes, user):
    user.write("wrapped/bin/hermes", "#!/bin/sh\n", 0o755)
    (stand_in / "image").unlink()
    (stand_in / "image").symlink_to(user.home / "wrapped")
    app = hermes()
    assert app.wait() == 1
    assert f"The image {IMAGE} has no Python script named hermes" in app.output
