"""Logins that send the user's browser back to a port in a sandbox."""

import json
import signal
import socket
import sys
import urllib.error
import urllib.request
from urllib.parse import quote

from tests.e2e.test_agent import HERMES_HOME, in_agent
from tests.e2e.test_links import open_external
from tests.network.internet import free_port
from tests.support.mcp_server import McpServer
from tests.support.notices import Bus, Dunst
from tests.support.waiting import becomes, until

LISTEN = """globalThis.heard = []; new Promise(done => require('http').createServer((request, response) => {{
    heard.push([request.url, request.headers.cookie ?? null]);
    response.setHeader('Set-Cookie', 'a=b'); response.end('in')
}}).listen({}, '127.0.0.1', done))"""


def fetch(url, **headers):
    """As the user's browser. Gives the status, the page and the headers, or None if nothing listens."""
    try:
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=30) as answer:
            return answer.status, answer.read().decode(), answer.headers
    except urllib.error.HTTPError as answer:
        return answer.code, answer.read().decode(), answer.headers
    except (urllib.error.URLError, ConnectionError):
        return None


def link_to(port):
    return f"https://login.example/?redirect_uri={quote(f'http://localhost:{port}/callback', '')}"


def agree(app, dunst, url, opened):
    open_external(app, url)
    dunst.press("Open")
    return until(opened, "the browser")[-1][1]


def api(app, path, method="GET", **body):
    headers = "{'X-Hermes-Session-Token': agent.token, 'Content-Type': 'application/json'}"
    options = f"{{method: '{method}', headers: {headers}, body: {json.dumps(json.dumps(body) if body else None)}}}"
    return app.ask(f"fetch(process.env.HERMES_DESKTOP_REMOTE_URL + '{path}', {options}).then(r => r.json())")


def test_a_real_mcp_login_as_the_desktop_makes_it(agent_port, hermes, user, desktop, opened):
    dunst = Dunst(Bus(desktop, user))
    with McpServer() as server:
        settings = {"mcp_servers": {"own": {"url": f"{server.url}/mcp", "auth": "oauth"}}, "model": "any"}
        user.write(f"{HERMES_HOME}/config.yaml", json.dumps(settings))
        app = hermes(f"forward = [{server.port}]")
        flow = api(app, "/api/mcp/servers/own/auth", "POST")
        assert fetch("http://127.0.0.1:9119/api/mcp/oauth/callback/own") is None
        link = agree(app, dunst, flow["authorization_url"], opened)
        assert "port 9119 of this computer leads into the sandbox for 5 minutes" in dunst.await_one("a login")
        assert "Authorization received" in fetch(link)[1]
        becomes(lambda: api(app, f"/api/mcp/oauth/flows/{flow['flow_id']}")["status"], "approved")
        assert [tool["name"] for tool in api(app, f"/api/mcp/oauth/flows/{flow['flow_id']}")["tools"]] == ["greet"]
    token = {"X-Hermes-Session-Token": app.ask("agent.token")}
    for path in ("/", "/api/sessions", "/api/mcp/oauth/callback/../../../sessions", "/api/mcp/oauth/callback/%2E%2e/a"):
        assert fetch(f"http://127.0.0.1:9119{path}", **token)[0] == 403, path


def test_a_port_in_the_app_opens_only_after_a_yes_and_closes_when_its_time_is_up(user, desktop, probe, opened):
    dunst, port = Dunst(Bus(desktop, user)), free_port()
    user.sit_at(desktop)
    user.profile("probe", f'[app]\npath = "{probe}"')
    # The launcher's timers of five minutes run out on a signal.
    early = (
        "import asyncio, signal; from hermes_bwrap.cli.entry import hermes_bwrap; L = asyncio.BaseEventLoop\n"
        "old = L.call_later\n"
        "def call_later(self, seconds, *work, **more):\n"
        "    if seconds == 300: self.add_signal_handler(signal.SIGUSR1, *work)\n"
        "    return old(self, seconds, *work, **more)\n"
        "L.call_later = call_later; hermes_bwrap()"
    )
    app, url = user.start(sys.executable, "-c", early, "run", "probe"), f"http://127.0.0.1:{port}/callback?code=1"
    app.ask(LISTEN.format(port))
    open_external(app, link_to(port))
    dunst.await_one(f"port {port} of this computer")
    assert fetch(url) is None
    dunst.press("Don't open")
    assert fetch(url) is None

    agree(app, dunst, link_to(port), opened)
    status, page, headers = fetch(url, Cookie="of=another-server")
    assert (status, page, headers["Set-Cookie"]) == (200, "in", None)
    assert headers["Content-Security-Policy"].startswith("sandbox;")
    assert fetch(url, Host=f"rebound.example:{port}")[0] == 403
    assert app.ask("heard") == [["/callback?code=1", None]]
    app.process.send_signal(signal.SIGUSR1)
    becomes(lambda: fetch(url), None)
    assert app.status is None


def test_the_apps_link_reaches_a_login_that_waits_in_the_agent(hermes, user, desktop, opened):
    dunst, port = Dunst(Bus(desktop, user)), free_port()
    app = hermes()
    in_agent(app, f"mkdir ~/w; cd ~/w; printf mine >callback; setsid python -m http.server {port} >/dev/null 2>&1 &")
    agree(app, dunst, link_to(port), opened)
    becomes(lambda: fetch(f"http://localhost:{port}/callback")[:2], (200, "mine"))


def test_a_taken_port_is_reported_and_the_launch_goes_on(start, user, desktop, opened):
    dunst = Dunst(Bus(desktop, user))
    app = start()
    with socket.create_server(("127.0.0.1", 0)) as other:
        open_external(app, link_to(other.getsockname()[1]))
        dunst.await_one("a login")
        dunst.choose("Open")
        dunst.await_one("cannot be opened for this login: Address already in use")
    until(opened, "the browser")
    assert app.ask("1") == 1
