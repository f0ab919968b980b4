"""`explain`: its words, its line numbers, and its arguments beside those of a real launch."""

import json
import os
import re
import subprocess
import sys

import pytest

from hermes_bwrap.agents.hermes.providers import PROVIDER_HOSTS
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.registry import load_profile
from hermes_bwrap.profile.model import Agent, Profile
from hermes_bwrap.profile.reader import known_keys
from hermes_bwrap.proof.explain import explain
from tests.support.appimage import pack
from tests.support.parts import part, with_agent
from tests.support.waiting import until

EVERYTHING = """\
limits = { memory = "1.5G", tasks = 500, cpu = "150%" }
[app]
path = "/usr/bin/true"
exchange = "~/shared"
args = ["--lang=de",
  "--no-sandbox"]
files = { read = ["~/notes"], write = ["~/drafts"], deny = ["~/notes/diary"] }
network = { allow = ["*"], deny = ["*.example.net"], forward = [4000], publish = [4001], ask = true }
[agent]
files.write = [
  "~/site/**",  # "~/other",
  "~/site/docs",
]
files.read = ["~/site/vendor", "~/secret/inner"]
files.deny = ["~/site/.env", "~/secret"]
[agent.network]
allow = [
  "@github",
  "*.example.org:*",
]
deny = ["github.com:22", "api.openai.com"]
forward = [11434]
publish = [3000]
ask = false
[agent.commands]
allow = ["ls"]
deny = ["curl"]
[permissions]
clipboard = "gesture"
menu_paste = true
middle_click_paste = true
links = "off"
notifications = true
speakers = true
microphone = true
"""
OF_THE_APP = {
    "use at most 1.5G of memory": "1 limits.memory",
    "have at most 500 ": "1 limits.tasks",
    "use at most 1.5 of": "1 limits.cpu",
    "change ~/shared ": "4 app.exchange",
    "read ~/notes ": "7 app.files.read",
    "change ~/drafts ": "7 app.files.write",
    "not open ~/notes/diary ": "7 app.files.deny",
    "reach any public host on port 443": "8 app.network.allow",
    "never reach *.example.net on any port": "8 app.network.deny",
    "reach port 4000 on the host's": "8 app.network.forward",
    "serve port 4001 ": "8 app.network.publish",
    "ask you for any other public host": "8 app.network.ask",
    "reach port 3000 on the agent's": "23 agent.network.publish",
    "paste and copy": "29 permissions.clipboard",
    "read the clipboard after every right click": "30 permissions.menu_paste",
    "read your selection": "31 permissions.middle_click_paste",
    "open no link": "32 permissions.links",
    "show notifications": "33 permissions.notifications",
    "play sound": "34 permissions.speakers",
    "record sound": "35 permissions.microphone",
}
OF_THE_AGENT = {
    "Warning: the app's --no-sandbox turns off": "6 app.args",
    "change ~/site ": "11 agent.files.write",
    "change ~/site/docs (as part of": "12 agent.files.write",
    "read ~/site/vendor ": "14 agent.files.read",
    "not open ~/secret/inner (granted, but": "14 agent.files.read",
    "not open ~/site/.env ": "15 agent.files.deny",
    "reach @github": "18 agent.network.allow",
    "not reach github.com:22": "18 agent.network.allow",
    "reach *.example.org on any port": "19 agent.network.allow",
    "never reach api.openai.com": "21 agent.network.deny",
    "reach port 11434 ": "22 agent.network.forward",
    "serve port 3000 ": "23 agent.network.publish",
    "not ask you": "24 agent.network.ask",
    "start ls": "26 agent.commands.allow",
    "not start curl": "27 agent.commands.deny",
}
RECORDING_BWRAP = """#!/usr/bin/python3 -I
import json, os, sys
with open({record!r}, "a") as record:
    record.write(json.dumps(sys.argv) + "\\n")
os.execve("/usr/bin/bwrap", ["bwrap", *sys.argv[1:]], {{}})
"""
WATCHED = """
import os, sys
def watch(event, details):
    writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event.startswith(("subprocess", "os.fork", "os.posix_spawn", "os.system", "os.mkdir", "socket.conn")):
        print("It acted:", event, details, flush=True)
        os._exit(3)
sys.addaudithook(watch)
from hermes_bwrap.cli.main import hermes_bwrap
hermes_bwrap()
"""


def said(home, text, line_end="\n"):
    file = home / ".config/hermes-bwrap/hermes.toml"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.replace("\n", line_end).encode())
    return "\n".join(explain(load_profile("hermes"))).replace(str(home), "~")


def source(text, words):
    (line,) = (line for line in text.splitlines() if line.lstrip().startswith(words))
    return line.rpartition("  [")[2].removesuffix("]").removeprefix("~/.config/hermes-bwrap/hermes.toml:")


def test_a_desktop_service_is_asked_for_only_if_it_is_not_set_and_the_host_has_it(home, monkeypatch):
    profile = "[permissions]\nnotifications = true\nspeakers = false"
    assert (text := said(home, profile)).count("ask you to let it") == 1 and "play sound" not in text
    assert source(text, "ask you to let it use the microphone") == "permissions.microphone, default"
    monkeypatch.setenv("PATH", "/absent")
    assert "microphone" not in said(home, profile)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_each_grant_is_told_with_its_line(home, line_end):
    for folder in ("notes/diary", "drafts", "site/.git", "site/docs", "site/vendor", "secret/inner"):
        (home / folder).mkdir(parents=True)
    (home / "site/.env").touch()
    app, _, agent = said(home, EVERYTHING, line_end).partition("The agent can:")
    assert {words: source(app, words) for words in OF_THE_APP} == OF_THE_APP
    assert {words: source(agent, words) for words in OF_THE_AGENT} == OF_THE_AGENT
    assert source(agent, "read ~/site/.git ") == "always"
    assert "codeload.github.com" in agent and agent.count("api.openai.com") == 1
    assert "~/site" not in app and "sound" not in agent and "--lang" not in agent


@pytest.mark.parametrize(("key", "words"), [("browser", "run a browser"), ("debug", "debug: trace")])
@pytest.mark.parametrize("role", ["app", "agent"])
def test_a_switch_is_told_of_its_sandbox_alone(home, role, key, words):
    app, _, agent = said(home, f"{role}.{key} = true").partition("The agent can:")
    told, other = (app, agent) if role == "app" else (agent, app)
    assert source(told, words) == f"1 {role}.{key}" and words not in other


def test_a_project_is_told_for_both(home):
    (home / "site").mkdir()
    app, _, agent = said(home, '[projects]\npaths = ["~/site"]').partition("The agent can:")
    assert [source(text, "change ~/site (a project)") for text in (app, agent)] == ["2 projects.paths"] * 2


def test_a_new_key_cannot_go_unexplained():
    keys = set(known_keys())
    values = {key for key in keys if not any(other.startswith(f"{key}.") for other in keys)}
    told = {source.split()[1] for source in [*OF_THE_APP.values(), *OF_THE_AGENT.values()]}
    no_permission_or_tested_apart = (
        r"projects\.paths|window\..*|\w+\.(path|browser|debug)|agent\.(mode|container\..*|attach\..*)"
    )
    assert {key for key in values - told if not re.fullmatch(no_permission_or_tested_apart, key)} == set()


def test_the_default_profile_fits_a_screen_and_names_every_provider(home):
    text = "\n".join(explain(load_profile("hermes"))).replace(str(home), "~")
    assert len(text.splitlines()) <= 40 and max(map(len, text.splitlines())) <= 120
    assert set(PROVIDER_HOSTS) <= set(text.split())
    assert source(text, "not ask you") == "app.network.ask, built-in profile"
    assert source(text, "ask you for any") == "agent.network.ask, default"


def test_a_profile_without_a_file(home):
    assert "The agent can:" in list(explain(Profile("made", agent=Agent())))


def test_the_app_the_agent_and_the_users_fonts(home, probe):
    (home / ".fonts").mkdir()
    text = said(home, f'[app]\npath = "{probe}"\n{with_agent()}')
    assert source(text, f"read {probe} ") == "2 app.path"
    assert source(text, f"read {part('AGENT').parents[1]} ") == "4 agent.path"
    assert source(text, "read ~/.fonts ") == "always"
    assert "providers" not in text and "any other public host" not in text


def test_what_is_turned_off_is_not_promised(home):
    text = said(home, "app.exchange = false\n[permissions]\nclipboard = 'off'\nmenu_paste = true")
    assert "Sandboxes" not in text and "right click" not in text and "paste and copy" not in text
    assert source(text, "not use your clipboard") == "3 permissions.clipboard"


def test_the_other_modes(home):
    agent = said(home, "[agent]\nmode = 'container'\ncontainer.image = 'mine'").partition("The agent can:")[2]
    assert "read its image" in agent and "open a link" not in agent and "change ~/Sandboxes/hermes" in agent
    assert source(agent, "The agent runs in a container") == "2 agent.mode"
    assert source(agent, "Its image is mine") == "3 agent.container.image"
    text = said(home, "[agent]\nmode = 'attach'\n[agent.attach]\nsocket = '/s'")
    assert source(text, "The agent runs at /s, outside") == "4 agent.attach.socket" and "The agent can:" not in text


def test_an_absent_app_or_agent_is_a_remark_but_a_mistyped_target_an_error(home):
    text = said(home, "app.path = '/absent'\nagent.path = '/gone'")
    assert "There is no app at /absent" in text and "There is no agent at /gone" in text
    with pytest.raises(LaunchError, match="no app at"):
        list(explain(load_profile("/absent")))


def test_a_name_that_a_sandbox_chose_cannot_forge_a_line(home):
    (home / "site/a\n  reach nothing\x1b[2J/.git").mkdir(parents=True)
    text = said(home, "agent.files.write = ['~/site']")
    assert source(text, r"read ~/site/a\n  reach nothing\x1b[2J/.git") == "always"


@pytest.mark.parametrize("options", [[], ["--argv"]])
def test_it_starts_and_makes_nothing(user, tmp_path, options):
    image = pack(user.write("source/resources.pak", "").parent, user.home / "App.AppImage")
    user.profile("hermes", f"app.path = '{image}'\nagent.commands.allow = ['ls']")
    before = sorted(user.home.rglob("*"))
    launch = user.run(sys.executable, "-B", "-c", WATCHED, "explain", *options, env={"PATH": "/absent"})
    assert launch.status == 0, launch.output
    assert "/appimages/" in launch.output and "would fetch the default one" in launch.output
    assert sorted(user.home.rglob("*")) == before and not list(user.runtime.iterdir())


def test_argv_is_what_a_launch_passes_to_bwrap(user, desktop, probe, tmp_path):
    user.sit_at(desktop)
    record = tmp_path / "record"
    record.touch()
    wrapper = user.write("bin/bwrap", RECORDING_BWRAP.format(record=str(record)), 0o755)
    user.env |= {"PATH": f"{wrapper.parent}:/usr/bin:/bin", "GTK_THEME": "Mine"}
    for name in ("it's $HOME/.env", "it's $HOME/a\n\x1b\udcff/.git/config", ".themes/Mine/index.theme"):
        user.write(name, "")
    grants = (
        '[agent.files]\nwrite = ["~/it\'s $HOME"]\ndeny = ["~/it\'s $HOME/.env"]\n[agent.commands]\ndeny = ["curl"]'
    )
    user.profile("hermes", f'{with_agent()}{grants}\n[app]\npath = "{probe}"\n[permissions]\nspeakers = true')
    script = user.run("hermes-bwrap", "explain", "--argv").output
    assert "\x1b" not in script and "themes/Mine" in script and not record.read_text()
    printing = script.replace(f"\n{wrapper} ", f"\nprintf '%s\\0' {wrapper} ")
    printed = os.fsdecode(subprocess.run(["bash"], input=printing.encode(), capture_output=True, check=True).stdout)
    explained = [words.split("\0")[:-1] for words in printed.split(f"{wrapper}\0")[1:]]

    user.start("hermes-desktop-sandboxed")
    until(lambda: record.read_text().count("\n") == 3, "the three sandboxes")
    (sockets,) = user.runtime.glob("hermes-bwrap-launch-*")
    launched = []
    for _, *words in map(json.loads, record.read_text().splitlines()):
        for index, word in enumerate(words):
            if word in ("--ro-bind-data", "--file", "--seccomp", "--info-fd") or "guest.main" in word:
                assert words[index + 1].isdigit()
                words[index + 1] = "FD"
        launched.append([word.replace(str(sockets), "SOCKETS") for word in words])
    assert sorted(explained) == sorted(launched)
