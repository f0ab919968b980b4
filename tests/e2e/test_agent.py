"""The real agent, behind the test app."""

import json
import shutil
import socket

import psutil
import pytest

from tests.support.parts import part
from tests.support.waiting import until

TOKEN = "HERMES_DASHBOARD_SESSION_TOKEN"
HERMES_HOME = ".local/share/hermes-bwrap/hermes/agent-home/.hermes"


def in_agent(app, script):
    app.ask("0")
    (app.app_home.parent / "agent-home/script").write_text(script)
    result = app.ask("agent.shell('. ~/script 2>&1')")
    return result["code"], result["stdout"].strip()


def close(app, desktop):
    desktop.press_close_button(*desktop.await_windows(1))
    assert app.wait() == 0, app.output


def test_the_token_is_enforced_fresh_and_secret(agent_port, hermes, user, desktop):
    app = hermes()
    assert app.ask("Promise.all([agent.status(agent.token), agent.status(), agent.status('wrong')])") == [200, 401, 401]
    token = app.ask("agent.token")
    app.ask("console.log(agent.token)")
    assert token not in " ".join(app.command_lines().values())
    assert [c for c in psutil.Process(app.process.pid).net_connections("inet") if c.status == "LISTEN"] == []
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", agent_port))
    close(app, desktop)
    assert "[token]" in (user.state("hermes") / "app.log").read_text()
    files = [file for file in user.home.rglob("*") if file.is_file() and "mailbox" not in file.parts]
    assert [file for file in files if token.encode() in file.read_bytes()] == []

    again = hermes()
    assert again.ask(f"Promise.all([agent.status(agent.token), agent.status('{token}')])") == [200, 401]


@pytest.mark.parametrize("hiding_place", ["plain", "utf-16", "managed"])
def test_a_planted_token_is_refused(hermes, user, hiding_place):
    planted = f"{TOKEN}=planted\nHTTPS_PROXY=http://127.0.0.1:1\nOPENAI_API_KEY=kept\n"
    if hiding_place == "managed":
        user.write(f"{HERMES_HOME}/managed/.env", planted)
        planted = "HERMES_MANAGED_DIR=/sandbox/home/.hermes/managed\nOPENAI_API_KEY=kept\n"
    file = user.write(f"{HERMES_HOME}/.env", planted.encode("utf-16" if hiding_place == "utf-16" else "utf-8"))
    app = hermes()
    assert app.ask("Promise.all([agent.status(agent.token), agent.status('planted')])") == [200, 401]
    assert in_agent(app, "echo $HTTPS_PROXY") == (0, "http://127.0.0.1:3128")
    assert "OPENAI_API_KEY=kept" in file.read_text()


def test_an_agent_that_does_not_enforce_the_token_ends_the_launch(hermes, user):
    lax = "#!/bin/sh\nmkdir -p api && touch api/sessions\nexec python3 -m http.server -b 127.0.0.1 9119\n"
    app = hermes(agent=user.write("lax/hermes", lax, 0o755))
    assert app.wait() == 1
    assert "does not enforce this launch's token: it answered 200 with it, 200 without" in app.output


def test_a_turn_runs_only_allowed_commands(hermes, user, model):
    user.write(f"{HERMES_HOME}/config.yaml", model.configuration())
    app = hermes(f"forward = [{model.port}]", more='[agent.commands]\nallow = ["uname"]')
    answer = app.ask("agent.turn('run: uname; id')")[-1]["payload"]["text"]
    assert "Linux" in answer and "id: Permission denied" in answer and answer.count("Permission denied") == 1


def test_a_streamed_turn_whose_command_cannot_read_the_real_home(hermes, user, model):
    decoy = user.write(".ssh/id_decoy", "the secret")
    settings = user.write(f"{HERMES_HOME}/config.yaml", model.configuration())
    user.write(f"{HERMES_HOME}/../control", "within reach")
    app = hermes(f"forward = [{model.port}]")
    events = app.ask(f"agent.turn({json.dumps(f'run: cat ~/control {decoy}')})")
    kinds = [event["type"] for event in events]
    assert "tool.complete" in kinds and kinds.count("message.delta") >= 1
    answer = events[-1]["payload"]["text"]
    assert "within reach" in answer and "No such file" in answer
    assert decoy.read_text() not in json.dumps(events)
    assert "stand-in" in settings.read_text()


def test_its_only_way_out_is_the_proxy(hermes, user, web, model):
    app = hermes(f"allow = ['localhost:{web}']\nforward = [{model.port}]")
    by_proxy = "curl -sS --noproxy '' -w ' %{http_code}'"
    assert in_agent(app, f"{by_proxy} http://localhost:{web}/page") == (0, "served 200")
    assert in_agent(app, f"{by_proxy} --proxytunnel http://localhost:{web}/page") == (0, "served 200")
    assert in_agent(app, f"curl -s http://127.0.0.1:{web}/page")[0] == 7  # cannot connect
    assert "stand-in" in in_agent(app, f"curl -s http://127.0.0.1:{model.port}/v1/models")[1]
    refusal = in_agent(app, f"{by_proxy} http://example.invalid/secret-path")[1]
    assert refusal.endswith("403") and "no rule allows it" in refusal
    assert "403" in in_agent(app, "curl -sS https://openrouter.ai/")[1]
    assert app.shell(f"curl -s http://127.0.0.1:{model.port}/v1/models")[0] == 7
    log = (user.state("hermes") / "network.log").read_text()
    assert f"allowed localhost {web}" in log and "refused example.invalid 80" in log and "secret-path" not in log


def test_its_tools_work_and_extras_go_to_its_home(hermes, user, web):
    user.write(".hermes/node/bin/node", "#!/bin/sh\necho the installer\\'s node\n", 0o755)
    keys = user.write(".hermes/.env", "KEY=secret")
    index = f"[global]\nno-index = true\nfind-links = http://127.0.0.1:{web}/\n"
    user.write(f"{HERMES_HOME}/../.config/pip/pip.conf", index)
    app = hermes(f"forward = [{web}]")
    assert in_agent(app, "echo a b | awk '{print $2}'") == (0, "b")
    assert in_agent(app, "bash -lc node") == (0, "the installer's node")
    assert in_agent(app, f"cat {keys}")[0] == 1
    assert in_agent(
        app, "git init -q r && cd r && touch f && git add f && git commit -qm one && git log --format=%s"
    ) == (0, "one")
    count = "import anthropic, ssl; print(ssl.create_default_context().cert_store_stats()['x509_ca'] > 50)"
    assert in_agent(app, f'python -c "{count}"') == (0, "True")
    assert in_agent(app, "unshare --user true")[0] != 0
    for program in (part("AGENT"), "$(command -v hermes)"):
        assert in_agent(app, f"findmnt -no OPTIONS -T {program}")[1].startswith("ro,")
    install = "from tools import lazy_deps as l; print(l._allow_lazy_installs(), l._venv_pip_install(('six',)).success)"
    assert in_agent(app, f'python -c "{install}"') == (0, "True True")
    assert (user.home / HERMES_HOME / "lazy-packages/six.py").exists()


def test_app_and_agent_are_found_where_the_installer_puts_them(user, desktop, probe):
    checkout = user.home / ".hermes/hermes-agent"
    (checkout / "hermes_cli").mkdir(parents=True)
    real = part("AGENT").parents[1]
    shutil.copytree(real, checkout / "venv", symlinks=True)
    script = (real / "bin/hermes").read_text().replace(str(real), str(checkout / "venv"))
    user.write(checkout / "venv/bin/hermes", script, 0o755)
    secrets = [user.write(name, "KEY=secret") for name in (".hermes/.env", checkout / ".env")]
    release = checkout / "apps/desktop/release/linux-unpacked"
    shutil.copytree(probe, release)
    (release / "electron").rename(release / "Hermes")
    user.sit_at(desktop)
    user.profile("hermes", "[agent.network]\ndeny = ['*']")
    app = user.start("hermes-desktop-sandboxed", "hermes://open/this", name="hermes")
    assert app.ask("agent.status(agent.token)") == 200
    assert app.ask("process.argv.at(-1)") == "hermes://open/this"
    assert f"Install directory: {checkout}/venv/" in in_agent(app, "hermes --version")[1]
    assert "secret" not in in_agent(app, "cat {} {}".format(*secrets))[1]
    assert "secret" not in app.shell("cat {} {}".format(*secrets))[1]


def test_without_the_desktop_app_the_dashboard_serves_a_turn_in_chromium(user, desktop, model):
    user.write(f"{HERMES_HOME}/config.yaml", model.configuration())
    user.profile("hermes", f"[agent.network]\nforward = [{model.port}]\ndeny = ['*']")
    user.sit_at(desktop)
    app = user.start("hermes-desktop-sandboxed", "--agent", part("AGENT"), name="hermes")
    (window,) = desktop.await_windows(1)
    until(lambda: "Hermes" in desktop.title(window), "the dashboard")
    assert "Hermes Desktop is not installed" in app.output
    until(lambda: app.find("node", "entry.js"), "the chat page's terminal")
    proof = user.data("hermes") / "agent-home/proof"

    def ask_again():
        desktop.click(window, 600, 400)
        desktop.do("key", "ctrl+u", "type", "run: touch ~/proof")
        desktop.do("sleep", 0.3, "key", "Return", "sleep", 3)
        return proof.exists()

    until(ask_again, "the tool call", 90)  # the page drops what is typed before it is ready, and does not say when
    desktop.keep_picture("dashboard")
    assert desktop.windows() == [window]  # the nudge would make Chromium open another
    close(app, desktop)
