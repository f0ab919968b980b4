"""Questions, grants and ports in a running launch."""

import json
import socket
import urllib.request

import psutil
import pytest

from hermes_bwrap.agents.hermes.providers import BACKGROUND_HOSTS
from hermes_bwrap.permissions.network.port_forwarding import MOST_PUBLISHED_CONNECTIONS
from tests.e2e.test_agent import HERMES_HOME, in_agent
from tests.network.internet import ADDRESS, Site, free_port
from tests.network.notifier import Notifier
from tests.network.sockets import PATIENCE, read_all
from tests.support.model import Model
from tests.support.parts import part
from tests.support.waiting import becomes, until


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path / "site") as site:
        yield site


@pytest.fixture
def notifier(user, desktop):
    notifier = Notifier(desktop)
    user.sit_at(desktop)
    user.env["DBUS_SESSION_BUS_ADDRESS"] = notifier.address
    return notifier


def change(user, *words, status=0):
    launch = user.run("hermes-bwrap", *map(str, words))
    assert launch.status == status, launch.output
    return launch.output


def begin_fetching(app, *urls):
    command = json.dumps(f"curl -sSZ --parallel-immediate --no-progress-meter {' '.join(urls)} 2>&1")
    return app.send(f"new Promise(done => require('child_process').exec({command}, (_, text) => done(text)))")


def test_questions(user, probe, site, notifier):
    file = user.profile("probe", f"[app]\npath = '{probe}'\n[app.network]\nallow = ['{ADDRESS}:*']  # mine\n")
    app = user.start(*site.command("hermes-bwrap"), "run", "probe")

    def fetched(*urls, answer=lambda: None):
        pending = begin_fetching(app, *urls)
        answer()
        return app.answer(pending)

    before = file.read_text()
    assert fetched(*[site.url()] * 3, answer=lambda: notifier.press("Allow once")) == "served" * 3
    assert fetched(site.url()) == "served"
    assert "403" in fetched(site.url("other"), answer=lambda: notifier.press("Deny"))
    assert "403" in fetched(site.url("third"), answer=notifier.dismiss)
    unasked = site.url("other"), site.url("third"), site.url("a" * 60 + "." + "b" * 60), "https://127.0.0.3/"
    assert fetched(*unasked).count("403") == len(unasked)
    assert file.read_text() == before
    assert fetched(site.url("fourth"), answer=lambda: notifier.press("Always")) == "served"
    assert f'"fourth.test:{site.port}"]  # mine' in file.read_text()
    names = ("site", "other", "third", "fourth")
    assert notifier.questions() == [f"The app wants to connect to {name}.test, port {site.port}." for name in names]

    change(user, "revoke", "probe", "--allow", f"fourth.test:{site.port}")
    assert "403" in fetched(site.url("fourth"), answer=notifier.dismiss)
    assert "403" in fetched("https://site.test:1/", answer=notifier.dismiss)  # an answer is for one port
    log = change(user, "logs", "probe", "--network")
    assert f"app allowed site.test {site.port}: the user allowed it once (4 times since " in log
    assert f"app refused other.test {site.port}: no rule allows it, and the user denied it" in log

    begin_fetching(app, "https://site.test:2/")
    until(notifier.showing, "a question")
    app.send("app.quit()")
    assert app.wait() == 0 and "Traceback" not in app.output, app.output


def test_grants_reach_a_running_app(user, desktop, probe, site):
    user.sit_at(desktop)
    user.profile("probe", f"[app]\npath = '{probe}'\n[app.network]\nask = false\n")
    app = user.start(*site.command("hermes-bwrap"), "run", "probe")
    by_chromium = f"electron.net.fetch('{site.url()}').then(reply => reply.text(), String)"
    assert "ERR_TUNNEL_CONNECTION_FAILED" in app.ask(by_chromium)
    change(user, "grant", "probe", "--allow", f"site.test:{site.port}", "--allow", f"{ADDRESS}:{site.port}")
    assert "ERR_CERT_AUTHORITY_INVALID" in app.ask(by_chromium)  # it gets there, and has a list of its own
    assert app.shell("echo $NODE_EXTRA_CA_CERTS") == (0, "/etc/ssl/certs/ca-certificates.crt\n")

    with socket.create_server(("127.0.0.1", 0)) as service:
        port = service.getsockname()[1]
        service.settimeout(PATIENCE)
        call = (
            f"new Promise(done => require('net').connect({port}, '127.0.0.1').on('error', () => 0).on('close', done))"
        )
        assert app.ask(call) is True  # it failed
        for _ in range(2):
            change(user, "grant", "probe", "--forward", port)
            until(lambda: f":{port:04X} " in app.shell("cat /proc/net/tcp")[1], "the port")
            pending = app.send(call)
            with service.accept()[0] as served:
                change(user, "revoke", "probe", "--forward", port)
                assert read_all(served) == b""
            app.answer(pending)
    with socket.create_server(("127.0.0.1", 0)) as other:
        assert "is taken" in change(user, "grant", "probe", "--publish", other.getsockname()[1], status=1)


def test_publishing_from_a_running_app(start, user):
    app, port = start(), free_port()
    app.ask(f"new Promise(done => require('net').createServer(c => c.write('hi')).listen({port}, '127.0.0.1', done))")
    assert "is in use" in change(user, "grant", "probe", "--forward", port, status=1)
    change(user, "revoke", "probe", "--forward", port)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
    change(user, "grant", "probe", "--publish", port)
    listening = [each.laddr for each in psutil.Process(app.process.pid).net_connections() if each.status == "LISTEN"]
    assert listening == [("127.0.0.1", port)]
    callers = [socket.create_connection(("127.0.0.1", port), PATIENCE)]
    while callers[-1].recv(2):
        assert len(callers) <= MOST_PUBLISHED_CONNECTIONS
        callers.append(socket.create_connection(("127.0.0.1", port), PATIENCE))
    assert len(callers) > MOST_PUBLISHED_CONNECTIONS / 2
    change(user, "revoke", "probe", "--publish", port)
    for caller in callers:
        with caller:
            assert read_all(caller) == b""
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def test_the_real_agent(user, probe, site, notifier):
    model, port = site.enter_context(Model()), free_port()
    site.callback(model.shutdown)
    user.write(f"{HERMES_HOME}/config.yaml", model.configuration())
    rules = f"allow = ['site.test:{site.port}', '{ADDRESS}:{site.port}']\ndeny = ['models.dev', 'openrouter.ai']"
    file = user.profile("hermes", f"[agent.network]\n{rules}\nforward = [{model.port}]\npublish = [{port}]\n")
    command = site.command("hermes-desktop-sandboxed")
    app = user.start(*command, "--app", probe, "--agent", part("AGENT"), name="hermes")
    log = user.state("hermes") / "network.log"

    assert app.ask("agent.status(agent.token)") == 200
    assert app.ask("agent.turn('hello')")[-1]["payload"]["text"] == "Hello."
    hosts = ("pypi.org", "files.pythonhosted.org", *BACKGROUND_HOSTS)
    assert in_agent(app, "curl -sS " + " ".join(f"https://{host}/" for host in hosts))[1].count("403") == len(hosts)
    notifier.press("Always")
    until(lambda: "@pypi" in file.read_text(), "the saved answer")
    assert len(notifier.questions()) == 1 and "PyPI" in notifier.questions()[0]
    assert "no answer" not in log.read_text()  # nothing waited for the question

    by_httpx = f"python -c \"import httpx; print(httpx.get('{site.url()}').text)\""
    assert in_agent(app, by_httpx) == (0, "served")
    assert "403" in app.answer(begin_fetching(app, site.url()))  # the agent's rules are not the app's

    in_agent(app, f"mkdir ~/w; cd ~/w; printf mine >page; setsid python -m http.server {port} >/dev/null 2>&1 &")
    becomes(lambda: app.shell(f"curl -s http://127.0.0.1:{port}/page"), (0, "mine"))
    assert urllib.request.urlopen(f"http://127.0.0.1:{port}/page").read() == b"mine"
    change(user, "revoke", "--publish", port)
    assert app.shell(f"curl -s http://127.0.0.1:{port}/page")[1] == ""
