"""Programs that know of no proxy, and the proxy's own sandbox."""

import json
import os
import signal
import socket
import sys
from pathlib import Path

import pytest

from tests.e2e.test_agent import HERMES_HOME, in_agent
from tests.e2e.test_logins import api
from tests.e2e.test_network_clients import inside, repository, site
from tests.e2e.test_network_launch import change, notifier
from tests.network.internet import ADDRESS, free_port
from tests.support.parts import part
from tests.support.waiting import becomes, until

__all__ = ["inside", "notifier", "repository", "site"]

BARE = "env -i PATH=/usr/bin:/bin"
BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
JAVA = """class A { public static void main(String[] words) throws Exception {
    var store = java.security.KeyStore.getInstance("PKCS12");
    store.load(null);
    var kind = java.security.cert.CertificateFactory.getInstance("X.509");
    store.setCertificateEntry("a", kind.generateCertificate(new java.io.FileInputStream(words[1])));
    var trust = javax.net.ssl.TrustManagerFactory.getInstance("PKIX");
    trust.init(store);
    var tls = javax.net.ssl.SSLContext.getInstance("TLS");
    tls.init(null, trust.getTrustManagers(), null);
    javax.net.ssl.SSLContext.setDefault(tls);
    new java.net.URL(words[0]).openStream().transferTo(System.out);
}}"""
MCP_SERVER = """#!/usr/bin/env node
require("readline").createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  let result = { ...params, capabilities: { tools: {} }, serverInfo: { name: "a", version: "1" } };
  if (method === "tools/list") {
    result = { tools: [{ name: await (await fetch(process.argv[2])).text(), inputSchema: { type: "object" } }] };
  }
  console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});"""


def test_real_programs_need_no_variable(inside, site, user, repository):
    user.write("given/A.java", JAVA)
    url = site.url()
    programs = [
        f"curl -sS {url}",
        f"git clone -q {site.url(path='repository/.git')} ~/r && git -C ~/r log --format=%s | tr -d '\\n'",
        f"node --use-openssl-ca -e 'fetch(\"{url}\").then(r => r.text()).then(t => process.stdout.write(t))'",
        f"java $G/A.java {url} {BUNDLE}",
        f'python3 -c \'import urllib.request as u; print(u.urlopen("{url}").read().decode(), end="")\'',
    ]
    script = "; ".join(
        f"{BARE} SSL_CERT_FILE={BUNDLE} {each}" if "node" in each else f"{BARE} {each}" for each in programs
    )
    assert inside(f"{script}".replace("; env", "; echo; env")).split() == ["served", "cloned", *["served"] * 3]


def test_a_direct_connection_meets_the_same_rules_checks_and_log(inside, site, user):
    curl, port = f"{BARE} curl -sS", site.port
    assert "access denied" in inside(f"{curl} {site.url('other')}")
    assert "refused other.test:80: no rule allows it. To permit it" in inside(f"{curl} http://other.test/")
    assert "refused 11.0.0.1:80" in inside(f"{curl} http://11.0.0.1/")
    assert "access denied" in inside(f"{curl} --connect-to other.test:{port}:site.test:{port} {site.url('other')}")
    log = change(user, "logs", "exec", "--network")
    assert f"refused other.test {port}: no rule allows it" in log
    assert f"refused site.test {port}: its TLS server name is not the tunnel's host" in log


def test_names_resolve_and_nothing_is_looked_up_for_that(user):
    watch = (
        "import socket, sys; socket.getaddrinfo = lambda name, *_, **__: print('looked up', name, flush=True) or []\n"
    )
    launcher = (sys.executable, "-c", f"{watch}from hermes_bwrap.cli.main import hermes_bwrap; hermes_bwrap()")
    script = "getent hosts secret.example a.example SECRET.example. | cut -d' ' -f1; "
    script += f"{BARE} curl -s https://secret.example https://a.example; true"
    lines = user.run(*launcher, "exec", "--allow", "a.example", "--", "sh", "-c", script).output.splitlines()
    assert lines == ["28.255.0.1", "28.255.0.2", "28.255.0.1", "looked up b'a.example'"]


def test_its_own_servers_keep_every_port(inside, site):
    serve = f"cd; echo mine >page; python3 -m http.server {site.port} >/dev/null 2>&1 &"
    own = f"until curl -s localhost:{site.port}/page; do sleep .05; done"
    assert inside(f"{BARE} curl -sS {site.url()}; {serve} {own}; {BARE} curl -sS {site.url()}") == "servedmine\nserved"
    assert "(7)" in inside("curl -sS localhost:80")


def proxies(launch):
    return [
        process for process, line in launch.command_lines().items() if "proxy_server" in line and "bwrap --" not in line
    ]


def test_the_proxy_is_confined_started_at_first_use_and_started_again(user, probe, site, notifier):
    user.profile("probe", f"[app]\npath = '{probe}'\n[app.network]\nallow = ['{ADDRESS}:*']\n")
    app = user.start(*site.command("hermes-bwrap"), "run", "probe")
    assert app.page("navigator.onLine") is True
    change(user, "grant", "probe", "--allow", f"other.test:{site.port}")
    address = app.shell("getent hosts other.test")[1].split()[0]
    direct = f"{BARE} curl -sS --resolve other.test:{site.port}:{address} {site.url('other')}"
    for _ in range(2):
        assert app.shell(f"curl -sS {site.url('other')}; {direct}") == (0, "servedserved")
        (proxy,) = proxies(app)
        assert sorted(os.listdir(f"/proc/{proxy.pid}/root/sandbox")) == ["proxy", "run"]
        assert Path(f"/proc/{proxy.pid}/net/dev").read_text().count(":") == 1
        proxy.send_signal(signal.SIGKILL)
        until(lambda: not proxies(app), "its end")
    pending = app.send(f"require('child_process').execSync({json.dumps(f'{BARE} curl -sS {site.url()}')}).toString()")
    notifier.press("Allow once")
    assert app.answer(pending) == "served"


def test_a_revoke_ends_a_connection_whatever_the_proxy_does(start, user):
    with socket.create_server(("127.0.0.1", 0)) as server:
        rule = f"127.0.0.1:{server.getsockname()[1]}"
        app = start(profile=f"[app.network]\nask = false\nallow = ['{rule}']")
        app.send(f"require('child_process').exec('curl -p --noproxy x http://{rule}/'), 0")
        server.settimeout(30)
        with server.accept()[0] as served:
            served.settimeout(30)
            assert served.recv(4096).startswith(b"GET /")
            proxies(app)[0].suspend()
            change(user, "revoke", "probe", "--allow", rule)
            assert served.recv(4096) == b""


def test_a_proxy_that_cannot_start_is_told_of_once_and_keeps_nobody_waiting(user):
    broken = "import hermes_bwrap.permissions.network.proxy_process as m; m._START = 'raise SystemExit(\"no luck\")'\n"
    launcher = (sys.executable, "-c", f"{broken}from hermes_bwrap.cli.main import hermes_bwrap; hermes_bwrap()")
    script = "curl -s https://a.example || curl -s https://a.example || echo failed"
    output = user.run(*launcher, "exec", "--allow", "a.example", "--", "sh", "-c", script).output
    assert output.count("The proxy did not start, so no host can be reached: no luck") == 1 and "failed" in output


def test_the_real_agents_tools_and_the_apps_previews(user, desktop, probe, site, web):
    user.sit_at(desktop)
    package = {"name": "own", "version": "1.0.0", "bin": {"own": "server.js"}}
    user.write("own/package.json", json.dumps(package))
    user.write("own/server.js", MCP_SERVER, 0o755)
    server = {
        "command": "npx",
        "args": ["--yes", "--offline", str(user.home / "own"), f"http://site.test:{site.plain_port}/page"],
    }
    user.write(f"{HERMES_HOME}/config.yaml", json.dumps({"model": "any", "mcp_servers": {"own": server}}))
    allowed = [f"{host}:{site.plain_port}" for host in ("site.test", ADDRESS)]
    rules = f"allow = {allowed}\ndeny = ['models.dev', 'openrouter.ai']\nask = false\nforward = [{web}]"
    user.profile("hermes", f"[agent.network]\n{rules}\n[agent.files]\nwrite = ['~/own']")
    app = user.start(*site.command("hermes-desktop-sandboxed"), "--app", probe, "--agent", part("AGENT"), name="hermes")
    assert app.page("navigator.onLine") is False  # the app may reach no host

    is_safe = (
        "from tools.url_safety import is_safe_url as safe; print(safe('https://site.test/'), safe('http://localhost/'))"
    )
    assert in_agent(app, f'python -c "{is_safe}" 2>/dev/null') == (0, "True False")
    assert [tool["name"] for tool in api(app, "/api/mcp/servers/own/test", "POST")["tools"]] == ["served"]

    def preview(port, host="localhost"):
        return app.ask(f"electron.net.fetch('http://{host}:{port}/page').then(reply => reply.text(), String)")

    port, own = free_port(), free_port()
    assert "no rule allows it" in preview(port)
    in_agent(
        app, f"mkdir ~/w; cd ~/w; printf mine >page; setsid python -m http.server -b 127.0.0.1 {port} >/dev/null 2>&1 &"
    )
    becomes(lambda: preview(port), "mine")
    assert preview(port, "127.0.0.1") == "mine"
    app.ask(f"new Promise(done => require('http').createServer((_, reply) => reply.end('own')).listen({own}, done))")
    assert preview(own) == "own"
    for closed in (web, 3128, 31280):  # these lead out of the agent's sandbox
        assert "no rule allows it" in preview(closed)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
