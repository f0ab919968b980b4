"""An agent that is already running: the real one, outside any sandbox, and a real keyring for its token."""

import functools
import json
import os
import socket
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hermes_bwrap.agents.hermes.preflight import Preflight
from hermes_bwrap.network.endpoint import at_url
from hermes_bwrap.sandbox import sockets
from tests.e2e.test_commands import refused
from tests.network.internet import free_port
from tests.support.front import certificate, front, virtual_host
from tests.support.model import Model
from tests.support.notices import Bus
from tests.support.parts import BIN, part
from tests.support.waiting import PATIENCE, until

TOKEN = "a-lasting-token-of-the-tests"
STATUSES = "Promise.all([agent.status(agent.token), agent.status(), agent.status('wrong')])"
# As a page of the dashboard would open it.
UPGRADE = (
    "curl -si -m 20 -H 'Connection: Upgrade' -H 'Upgrade: websocket' -H 'Sec-WebSocket-Version: 13' "
    "-H 'Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==' -H 'Origin: {}' -D ~/head -o /dev/null "
    "$HERMES_DESKTOP_REMOTE_URL/api/ws?token=$HERMES_DESKTOP_REMOTE_TOKEN & "
    "until [ -s ~/head ] || ! kill -0 $!; do sleep 0.02; done; kill $! 2>/dev/null; head -c 12 ~/head; rm ~/head"
)


class Agent:
    def __init__(self, home, model):
        self.home, self.port = home, free_port()
        (home / ".hermes").mkdir()
        (home / ".hermes/config.yaml").write_text(model.configuration())
        # The model's server refuses to be a proxy, which keeps the agent from looking up any name.
        self._env = dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY"), f"http://127.0.0.1:{model.port}")
        self._env |= {"NO_PROXY": "127.0.0.1", "HOME": str(home), "PATH": "/usr/bin:/bin", "TIRITH_ENABLED": "0"}
        self._env |= {"HERMES_DASHBOARD_SESSION_TOKEN": TOKEN, "HERMES_DISABLE_LAZY_INSTALLS": "1"}

    def start(self):
        log, command = self.home / "log", [part("AGENT"), "serve", "--host", "127.0.0.1", "--port", str(self.port)]
        with log.open("wb") as output:
            self._process = subprocess.Popen(command, env=self._env, cwd=self.home, stdout=output, stderr=output)
        until(lambda: "READY" in log.read_text(), "the agent")

    def stop(self):
        self._process.kill()
        self._process.wait()


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    with Model() as model:
        agent = Agent(tmp_path_factory.mktemp("attached"), model)
        agent.start()
        yield agent
        agent.stop()
        model.shutdown()


@pytest.fixture
def attach(user, bare_desktop, probe):
    user.sit_at(bare_desktop.start())
    user.write("token", TOKEN + "\n", 0o600)

    def attach(where, agent="", kept="token_file = '~/token'", **options):
        user.profile("hermes", f"[agent]\nmode = 'attach'\n{agent}\n[agent.attach]\n{where}\n{kept}")
        return user.start("hermes-desktop-sandboxed", "--app", probe, name="hermes", **options)

    return attach


def url(port):
    return f"url = 'http://127.0.0.1:{port}'"


def fails(launch, *words):
    launch.wait()
    refused(launch, *words)
    assert TOKEN not in launch.output and not launch.app_home.exists()


def token(user, *words, typed=TOKEN):
    command = [BIN / "hermes-bwrap", "token", *words]
    done = subprocess.run(command, env=user.env, input=typed, capture_output=True, text=True, timeout=PATIENCE)
    assert TOKEN not in done.stdout + done.stderr
    return done.returncode, done.stderr


def test_a_turn_runs_where_the_agent_is_and_it_is_found_again_when_it_comes_back(attach, agent, user):
    app = attach(url(agent.port))
    assert app.ask(STATUSES) == [200, 401, 401]
    assert str(agent.home) in app.ask("agent.turn('run: echo $HOME')")[-1]["payload"]["text"]
    assert app.shell(f"curl -s http://127.0.0.1:{agent.port}/")[0] == 7
    agent.stop()
    try:
        assert app.ask("agent.status(agent.token).catch(() => 'away')") == "away"
        until(lambda: "cannot be reached" in app.output)
    finally:
        agent.start()
    assert app.ask("agent.shell('echo again')")["stdout"].strip() == "again"
    assert app.output.count("is back") == 1
    app.ask("console.log(agent.token)")
    until(lambda: "[token]" in (user.state("hermes") / "app.log").read_text())
    assert TOKEN not in " ".join(app.command_lines().values())
    assert not (user.data("hermes") / "agent-home").exists()
    app.process.terminate()
    assert app.wait() == 0


def test_https_through_a_proxy_that_serves_one_name_and_one_folder(attach, agent, tmp_path):
    listener, trust = socket.create_server(("127.0.0.1", 0)), {"SSL_CERT_FILE": str(tmp_path / "certificate.pem")}
    name = f"localhost:{listener.getsockname()[1]}"
    with front(listener, agent.port, certificate(tmp_path), virtual_host(name, "/hermes")):
        where = f"url = 'https://{name}/hermes'"
        fails(attach(where), "certificate", "not trusted")
        fails(attach(where.replace("localhost", "127.0.0.1"), env=trust), "certificate", "mismatch")
        app = attach(where, env=trust)
        for _ in range(2):  # the second time on connections that were kept open
            assert app.ask(STATUSES) == [200, 401, 401]
        assert "message.delta" in [event["type"] for event in app.ask("agent.turn('hello')")]
        assert app.shell(UPGRADE.format("http://127.0.0.1:9119"))[1] == "HTTP/1.1 101"
        assert app.shell(UPGRADE.format("https://other.test"))[1] == "HTTP/1.1 403"


@pytest.mark.parametrize(("keeps_host", "wanted"), [(True, "127.0.0.1:9119"), (False, "127.0.0.2:{}")])
def test_host_and_origin_are_chosen_by_asking_the_agent(agent, keeps_host, wanted):
    listener = socket.create_server(("127.0.0.2", 0))
    name = f"127.0.0.2:{(port := listener.getsockname()[1])}"
    with front(listener, agent.port, edit=bytes if keeps_host else virtual_host(name, "")):
        preflight = Preflight(at_url(f"http://{name}", {}).ask, name, "", TOKEN)
        assert (host := preflight.accepted_host([name, "127.0.0.1:9119"], "")) == wanted.format(port)
        assert preflight.accepted_origin(host, [f"http://{name}", "http://127.0.0.1:9119"]) == "http://127.0.0.1:9119"


def test_a_unix_socket_with_the_token_in_the_keyring(attach, agent, user, bare_desktop, tmp_path):
    where = f"socket = '{tmp_path}/agent'"
    fails(attach(where, kept=""), "No keyring", "token_file")
    bus = Bus(bare_desktop, user)
    daemon = ["gnome-keyring-daemon", "--foreground", "--components=secrets", "--unlock"]
    with bare_desktop.spawn(*daemon, stdin=subprocess.PIPE, env=user.env).stdin as password:
        password.write(b"password")
    bus.await_name("org.freedesktop.secrets")
    fails(attach(where, kept=""), "no token", "hermes-bwrap token set hermes")
    assert token(user, "set", typed="an-earlier-one")[0] == 0
    status, said = token(user, "set")
    assert status == 0 and "not rotated" in said
    assert [file for file in user.home.rglob("*") if file.is_file() and TOKEN.encode() in file.read_bytes()] == [
        user.home / "token"
    ]
    fails(attach(url(agent.port), kept=""), "no token")  # it belongs to the other address
    with front(sockets.listen(tmp_path / "agent"), agent.port):
        app = attach(where, kept="")
        assert app.ask(STATUSES) == [200, 401, 401]
        app.process.terminate()
        app.wait()
    assert token(user, "clear") == (0, "Removed the token from the keyring.\n")
    assert token(user, "clear") == (0, "No token was kept.\n")

    assert token(user, "set")[0] == 0
    lock = ["/org/freedesktop/secrets", "org.freedesktop.Secret.Service.Lock"]
    login = "array:objpath:/org/freedesktop/secrets/collection/login"
    bare_desktop.run("dbus-send", "--print-reply", "--dest=org.freedesktop.secrets", *lock, login)
    launch = attach(where, kept="")
    launch.wait()
    refused(launch, "keyring is locked")
    for verb in ("set", "clear"):
        status, said = token(user, verb)
        assert status == 1 and "keyring is locked" in said


def test_bad_input_is_refused_before_anything_starts(attach, agent, user):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        fails(attach(url(silent.getsockname()[1])), "cannot be reached", "refused")
    fails(attach("socket = '~/absent'"), "cannot be reached", "No such file")
    fails(attach(""), "neither", "agent.attach.url")
    fails(attach(f"url = 'https://127.0.0.1:{agent.port}'"), "TLS")
    unheld = "files.deny = ['~/x']\nnetwork.allow = ['@npm']\ncommands.allow = []"
    fails(attach(url(agent.port), unheld), "agent.files.deny, agent.network.allow, agent.commands.allow")
    os.mkfifo(user.home / "fifo", 0o600)
    fails(attach(url(agent.port), kept="token_file = '~/fifo'"), "not a regular file")
    for text, mode, words in [(TOKEN, 0o640, "not private"), ("wrong", 0o600, "refuses"), ("a\r\nb", 0o600, "ASCII")]:
        user.write("token", text, mode)
        fails(attach(url(agent.port)), words)


def test_a_server_that_asks_for_no_token_is_refused_and_never_sees_it(attach, user):
    heard = []

    class Lax(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            heard.append(f"{self.path} {self.headers}")

    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Lax, directory=user.home / "web")) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        fails(attach(url(server.server_address[1])), "No Hermes agent", "404")
        user.write("web/api/sessions", json.dumps([]))
        fails(attach(url(server.server_address[1])), "does not enforce")
        server.shutdown()
    assert heard and TOKEN not in str(heard)


def test_a_browser_needs_an_agent_that_serves_the_dashboard(attach, agent, user):
    user.profile("hermes", f"[agent]\nmode = 'attach'\n[agent.attach]\n{url(agent.port)}\ntoken_file = '~/token'")
    launch = user.run("hermes-desktop-sandboxed")
    assert launch.status == 1 and "serves no dashboard" in launch.output


def test_set_and_clear_with_a_token_file(user):
    assert "does not attach" in token(user, "set")[1]
    user.profile("far", "[agent]\nmode = 'attach'\n[agent.attach]\nsocket = '~/s'\ntoken_file = '~/kept/token'")
    file = user.write("kept/token", "old", 0o644)
    for words, typed in [(["far", TOKEN], TOKEN), ([TOKEN], TOKEN), (["far"], ""), (["far"], f"NAME = {TOKEN}")]:
        assert token(user, "set", *words, typed=typed)[0] == 1
    assert file.read_text() == "old"
    assert token(user, "set", "far")[0] == 0
    assert (file.read_text(), file.stat().st_mode & 0o777) == (TOKEN + "\n", 0o600)
    assert token(user, "clear", "far")[0] == 0 and list(file.parent.iterdir()) == []
