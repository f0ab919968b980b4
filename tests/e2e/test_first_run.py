"""A first run asks only about what the user caused, and offers what is at hand."""

import contextlib
import json
import os

import pytest

from hermes_bwrap.launch.agent_advice import SERVERS
from tests.e2e.test_agent import HERMES_HOME, close, in_agent
from tests.e2e.test_doctor import doctor
from tests.e2e.test_install import asar, make_app
from tests.e2e.test_logins import api
from tests.support import layouts
from tests.support.notices import Bus, Dunst
from tests.support.parts import BIN, part
from tests.support.terminal import Terminal
from tests.support.waiting import until

AGENT = "version 0.22.0, commit aaaaaaaaa"


def test_the_agents_own_checks_raise_no_question_and_a_users_request_does(hermes, user, desktop, model):
    dunst = Dunst(Bus(desktop, user))
    user.write(f"{HERMES_HOME}/config.yaml", model.configuration())
    app = hermes(f"forward = [{model.port}]")
    api(app, "/api/hermes/update/check?force=true")
    assert app.ask("agent.turn('hello')")[-1]["payload"]["text"] == "Hello."
    log = (user.state("hermes") / "network.log").read_text()
    assert log.count("pypi.org 443: no rule allows it, and nobody is asked about the agent's own checks") > 1
    assert dunst.received() == []
    app.ask("agent.turn('run: python -m pip download six')")
    assert "PyPI" in dunst.await_one("use the network")


def test_its_own_checks_follow_the_same_rules(hermes, user, model):
    app = hermes(f"allow = ['localhost:{model.port}']")
    ask = f"curl -sS --noproxy '' -x $HERMES_BWRAP_QUIET_PROXY http://localhost:{model.port}/v1/models"
    assert "stand-in" in in_agent(app, ask)[1]
    assert user.run("hermes-bwrap", "revoke", "--allow", f"localhost:{model.port}").status == 0
    assert "refused" in in_agent(app, ask)[1]


@pytest.fixture
def ollama():
    """A launch sees every server in its network, so this one is in a network namespace of its own with the launch."""
    serve = f"from tests.support.model import Model; import subprocess, sys; Model({next(iter(SERVERS))})"
    script = f"{serve}; sys.exit(subprocess.call(sys.argv[1:]))"
    within = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--unshare-net", "--chdir", os.getcwd()]
    return ["/usr/bin/env", *within, BIN / "python", "-c", script, BIN / "hermes-desktop-sandboxed"]


@pytest.mark.parametrize("answer", ["Allow", "No"])
def test_a_local_model_server_is_offered_once(user, desktop, probe, ollama, answer):
    dunst = Dunst(Bus(desktop, user))
    user.sit_at(desktop)
    file = user.profile("hermes", f'[app]\npath = "{probe}"\n[agent]\npath = "{part("AGENT")}"\nnetwork.deny = ["*"]')
    app = user.start(*ollama, name="hermes")
    assert "port 11434" in dunst.await_one("Let Hermes use Ollama?")
    dunst.choose(answer)
    if answer == "Allow":
        dunst.await_one("http://127.0.0.1:11434/v1")
    reached = "stand-in" in in_agent(app, "curl -s http://127.0.0.1:11434/v1/models")[1]
    assert reached == ("11434" in file.read_text()) == (answer == "Allow")
    close(app, desktop)
    again = user.start(*ollama, name="hermes")
    until(desktop.windows, "the window")
    in_agent(again, "true")
    close(again, desktop)
    assert sum("use Ollama" in each for each in dunst.received()) == 1


def test_an_agent_that_has_a_model_is_offered_none(user, desktop, probe, ollama):
    user.sit_at(desktop)
    user.write(f"{HERMES_HOME}/config.yaml", "model:\n  default: some/model\n")
    user.profile("hermes", "[agent.network]\ndeny = ['*']")
    app = user.start(*ollama, "--app", probe, "--agent", part("AGENT"), name="hermes")
    in_agent(app, "true")
    close(app, desktop)
    assert "Ollama" not in app.output and not list(user.state("hermes").glob("offered-*"))


def test_paths_given_as_flags_are_mentioned_once_and_install_saves_them(hermes, user, desktop, probe):
    command = f"hermes-bwrap install --app {probe} --agent {part('AGENT')}"
    for is_first in (True, False):
        close(app := hermes(), desktop)
        assert (command in app.output) == is_first
    assert user.run(*command.split()).status == 0
    found = doctor(user)
    found.has("app", "pass", str(probe))
    found.has("agent", "pass", str(part("AGENT")))


@pytest.mark.parametrize("flag", ["--app", "--agent"])
def test_install_refuses_a_wrong_path_and_saves_nothing(user, flag):
    done = user.run("hermes-bwrap", "install", flag, "absent")
    assert done.status == 1 and f"at {user.home}/absent" in done.output
    assert [file for file in user.home.rglob("*") if file.is_file()] == []


@pytest.mark.parametrize(
    ("own", "stamp", "status", "words"),
    [
        ("0.17.0", {"commit": "a" * 40}, "pass", f"app: commit aaaaaaaaa; agent: {AGENT}; they match"),
        ("0.17.0", {"commit": "b" * 40}, "note", f"(commit bbbbbbbbb) and the agent ({AGENT}) differ"),
        ("0.0.0", {"baseVersion": "0.23.1"}, "note", "The app (version 0.23.1)"),
        ("0.22.0", {}, "pass", f"app: version 0.22.0; agent: {AGENT}; they match"),
        ("\x1b[31m", [], "pass", f"app: version unknown; agent: {AGENT}; they cannot be compared"),
    ],
)
def test_doctor_compares_the_versions(user, own, stamp, status, words):
    checkout, _ = layouts.managed_skeleton(user.home / ".hermes")
    files = {"hermes_cli/__init__.py": "", "install-stamp.json": {"baseVersion": "0.22.0"}}
    files |= {".git/HEAD": "ref: refs/heads/main\n", ".git/packed-refs": f"{'a' * 40} refs/heads/main\n"}
    for name, text in files.items():
        layouts.write(checkout / name, text)
    resources = {"resources/app.asar": asar({"package.json": json.dumps({"version": own}).encode()})}
    app = make_app(user, resources | {"resources/install-stamp.json": json.dumps(stamp)})
    user.profile("hermes", f'[app]\npath = "{app}"')
    doctor(user).has("versions", status, words)


def test_hermes_in_a_shell_raises_no_question_either(user):
    user.profile("hermes", f'[agent]\npath = "{part("AGENT")}"')
    with contextlib.closing(Terminal(user)) as terminal:
        assert "Hermes Agent v" in terminal.run("hermes --version")
        assert "usage: hermes" in terminal.run("env -u HTTPS_PROXY hermes --help")
    (decision,) = user.run("hermes-bwrap", "logs", "--network").output.splitlines()
    assert "pypi.org 443: no rule allows it, and nobody is asked about the agent's own checks" in decision
