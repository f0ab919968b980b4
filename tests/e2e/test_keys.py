"""Held keys as a user and a sandbox see them, up to what the proxy is given."""

import json
import subprocess
import sys

import pytest

from tests.e2e.test_logins import api
from tests.support.notices import Bus
from tests.support.parts import BIN, part, stand_in_engines
from tests.support.verifying import having, verify
from tests.support.waiting import until

NAME, KEY = "OPENROUTER_API_KEY", "sk-or-v1-5ec2e75ec2e7"
HERMES_HOME = ".local/share/hermes-bwrap/hermes/agent-home/.hermes"
# Runs a command, and saves what the proxy would be given for these hosts before the sandbox's program starts.
INSPECTING = """
import json, pathlib, sys
from hermes_bwrap.cli.main import hermes_bwrap
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.held_keys.source import HeldKeys

def inspect(source, wait=HeldKeys.await_certificates):
    wait(source)
    for host in {hosts!r}:
        try:
            found = source.inspection(host, 443)
        except LaunchError:
            continue
        pathlib.Path("shared", host).write_text(found["certificate"])
        pathlib.Path("values").write_text(json.dumps([key["value"] for key in found["keys"]]))
    assert not sys.modules.keys() & {{"cryptography", "secretstorage"}}

HeldKeys.await_certificates = inspect
hermes_bwrap()
"""
SERVER = """
import http.server, ssl, subprocess, sys, threading
for port, host in ((8443, "localhost"), (8444, "127.0.0.1")):
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(host)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", port), http.server.SimpleHTTPRequestHandler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
sys.exit(subprocess.call(["sh", "-ex", "clients"]))
"""
CLIENTS = """
mkdir info; : > info/refs; echo 'ref: refs/heads/main' > HEAD
for url in https://localhost:8443 https://127.0.0.1:8444; do
    env -i curl -fsS -o /dev/null $url
    env -i git ls-remote $url
    env -i python3 -c "import ssl, urllib.request as r; c = ssl.create_default_context()
c.verify_flags |= ssl.VERIFY_X509_STRICT; r.urlopen('$url', context=c)"
    node -e "require('https').get('$url', (reply) => process.exit(reply.statusCode - 200))"
done
if command -v java; then env -i java -Xshare:auto -XX:TieredStopAtLevel=1 Get.java; fi
chromium --headless --dump-dom https://localhost:8443 | grep 'Directory listing'
cmp "$REQUESTS_CA_BUNDLE" "$SSL_CERT_FILE"
printf 'protocol=https\\nhost=localhost\\n' | env -i git credential fill | grep -x "password=$GH_TOKEN"
if printf 'protocol=https\\nhost=example.com\\n' | env -i git credential fill; then exit 1; fi
git config user.name
"""
JAVA = """class Get { public static void main(String[] none) throws Exception {
    new java.net.URL("https://localhost:8443").openStream().close(); } }"""


def key(user, *words, typed=KEY):
    done = subprocess.run(
        [BIN / "hermes-bwrap", "key", *words], env=user.env, input=typed.encode(), capture_output=True, check=False
    )
    said = (done.stdout + done.stderr).decode()
    assert KEY not in said and "Traceback" not in said
    return done.returncode, said


def inspecting(user, hosts, *words):
    (user.home / "shared").mkdir(exist_ok=True)
    return user.run(sys.executable, "-c", INSPECTING.format(hosts=hosts), "exec", *words)


def holders(user):
    return [file.name for file in user.home.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]


def test_clients_trust_the_launchs_authority_and_git_has_the_placeholder(user):
    assert key(user, "set", "GH_TOKEN", "exec", "--host", "localhost", "--host", "127.0.0.1")[0] == 0
    for name, text in {"server.py": SERVER, "clients": CLIENTS, "Get.java": JAVA}.items():
        user.write(f"shared/{name}", text)
    script = f"cd {user.home}/shared; python3 server.py; env"
    script += '; tac "$SSL_CERT_FILE" | sed /BEGIN/q | tac | openssl x509 -noout -ext nameConstraints'
    options = ("--key", "GH_TOKEN", "--browser", "--rw", user.home / "shared")
    done = inspecting(user, ["localhost", "127.0.0.1"], *options, "--", "sh", "-ec", script)
    assert done.status == 0, done.output
    assert "GH_TOKEN=sk-or-v1-" in done.output and "HTTPS_PROXY=" in done.output and KEY not in done.output
    assert "DNS:localhost" in done.output.partition("Name Constraints: critical")[2]


def test_a_key_on_the_command_line_or_one_that_is_not_held_is_refused(user):
    for words in ((NAME, KEY), (NAME, "hermes", KEY), (NAME, f"{KEY}/a"), (f"{NAME}={KEY}",)):
        assert key(user, "set", *words)[0] == 1
    for name, words in ((NAME, f"key set {NAME}"), (KEY, "never a key")):
        done = user.run("hermes-bwrap", "exec", "--key", name, "--", "true")
        assert done.status == 125 and words in done.output and KEY not in done.output
    assert key(user, "list") == (0, "No key is held.\n")


def test_the_keyring_holds_a_key_and_a_locked_one_costs_only_that_key(user, desktop):
    bus = Bus(desktop, user)
    assert "no keyring" in key(user, "set", "GH_TOKEN", typed="ghp_12345678")[1]
    daemon = ["gnome-keyring-daemon", "--foreground", "--components=secrets", "--unlock"]
    with desktop.spawn(*daemon, stdin=subprocess.PIPE, env=user.env).stdin as password:
        password.write(b"password")
    bus.await_name("org.freedesktop.secrets")

    def call(method, argument):
        service = ["--print-reply", "--dest=org.freedesktop.secrets", "/org/freedesktop/secrets"]
        return desktop.run("dbus-send", *service, f"org.freedesktop.Secret.Service.{method}", argument).decode()

    assert key(user, "set", "GH_TOKEN", typed="ghp_12345678")[0] == 0
    assert key(user, "set", NAME, typed="sk-or-v1-earlier")[0] == 0
    assert key(user, "set", NAME, typed=f"\ufeff {KEY} \r\n")[0] == 0
    assert key(user, "remove", "GH_TOKEN")[0] == 0
    assert call("SearchItems", "dict:string:string:application,hermes-bwrap").count("object path") == 1
    assert (key(user, "list"), holders(user)) == ((0, f"{NAME}  openrouter.ai  (in the keyring)\n"), [])
    assert inspecting(user, ["openrouter.ai"], "--key", NAME, "--", "true").status == 0
    assert json.loads((user.home / "values").read_text()) == [KEY]
    (user.home / "values").unlink()

    call("Lock", "array:objpath:/org/freedesktop/secrets/collection/login")
    done = inspecting(user, ["openrouter.ai"] * 2, "--key", NAME, "--", "echo", "ran")
    assert done.status == 0 and "ran" in done.output and done.output.count("is locked") == 1
    user.write(f"{HERMES_HOME}/.env", "XAI_API_KEY=xai-its-own-key\n")
    for words in (("set", "XAI_API_KEY"), ("import",), ("remove", NAME)):
        status, said = key(user, *words)
        assert status == 1 and "Unlock it" in said
    assert "Unlock it" in user.run("hermes-bwrap", "uninstall", "--purge", "--yes").output
    assert (holders(user), (user.home / HERMES_HOME / ".env").read_text()) == ([], "XAI_API_KEY=xai-its-own-key\n")


def test_the_reports_name_what_is_held_and_what_is_inside(user, probe):
    user.profile("hermes", f'[app]\npath = "{probe}"\n[agent]\npath = "{part("AGENT")}"')
    user.write(".hermes/.env", f"{NAME}={KEY}\nSLACK_BOT_TOKEN=xoxb-{KEY}\n")
    assert "key import" in user.run("hermes-bwrap", "import", "--yes").output
    assert "Moved out" in key(user, "import")[1]
    said = user.run("hermes-bwrap", "explain").output
    assert f"use the held key {NAME} at openrouter.ai" in said and "in its home: SLACK_BOT_TOKEN  [" in said
    assert "models.dev" in said and "api.openai.com" not in said and KEY not in said
    status, checks = verify(user, "*.keys.hidden", "agent.grant", target="hermes")
    assert (status, having("pass", checks).keys()) == (0, {"app.keys.hidden", "agent.keys.hidden"})
    assert NAME in checks["agent.grant.keys"]["detail"] and "SLACK" in checks["agent.grant.secrets"]["detail"]
    assert f"{NAME} is in a private file" in user.run("hermes-bwrap", "doctor").output


@pytest.mark.parametrize("mode", ["sandbox", "container"])
def test_the_real_agent_has_the_placeholder_whatever_its_home_says(user, desktop, probe, tmp_path, mode):
    user.sit_at(desktop)
    agent = f'path = "{part("AGENT")}"'
    if mode == "container":
        (engines := stand_in_engines(tmp_path / "engine")).joinpath("image").symlink_to(part("AGENT").parents[1])
        user.env["PATH"] = f"{engines}:/usr/bin:/bin"
        agent = 'mode = "container"\n[agent.container]\nimage = "localhost/agent"'
    user.profile("hermes", f'[agent]\n{agent}\n[agent.network]\ndeny = ["*"]')
    assert key(user, "set", NAME)[0] == 0
    user.write(f"{HERMES_HOME}/.env", f"{NAME}=sk-or-v1-planted\nXAI_API_KEY=xai-its-own-key\n")
    app = user.start("hermes-desktop-sandboxed", "--app", probe, name="hermes")
    placeholder = json.loads((user.data("hermes") / "keys.json").read_text())["keys"][NAME]["placeholder"]
    script = "tr '\\0' '\\n' < /proc/$PPID/environ | grep ^OPENROUTER; tail -n 1 $SSL_CERT_FILE"
    assert (
        app.ask(f"agent.shell({json.dumps(script)})")["stdout"] == f"{NAME}={placeholder}\n-----END CERTIFICATE-----\n"
    )
    read = api(app, "/api/env")
    assert read[NAME]["redacted_value"].endswith(placeholder[-4:]) and read["XAI_API_KEY"]["is_set"]
    assert api(app, "/api/env", "PUT", key=NAME, value="sk-or-v1-typed")["detail"].endswith(f"key set {NAME}")
    assert api(app, "/api/env", "DELETE", key=NAME)["detail"].endswith(f"key remove {NAME}")
    assert api(app, "/api/env", "PUT", key="XAI_API_KEY", value="xai-another-key")["ok"]
    assert (user.home / HERMES_HOME / ".env").read_text() == f"{NAME}=sk-or-v1-planted\nXAI_API_KEY=xai-another-key\n"
    until(lambda: "key import" in app.output, "the offer")
    assert KEY not in " ".join(app.command_lines().values())
    assert "uses the new value" in key(user, "set", NAME, typed=f"{KEY}2")[1]
    assert "restart it" in key(user, "set", "GH_TOKEN", typed="ghp_12345678")[1]
    assert (key(user, "remove", NAME)[0], holders(user), app.status) == (0, [], None)
