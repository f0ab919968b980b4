"""What `browser` and `debug` give, and what the agent is told of its sandbox."""

import json
import shutil
import subprocess

import pytest

from tests.e2e.test_agent import HERMES_HOME, in_agent
from tests.support.notices import Bus, Dunst
from tests.support.parts import part, with_agent
from tests.support.verifying import having, verify

DEBUGGERS = {
    "strace": ("strace -e trace=exit_group true", "+++ exited with 0 +++"),
    "gdb": ("gdb -batch -ex starti -ex continue --args true", "exited normally"),
    "sanitiser": (
        "cd; echo 'main(){return !malloc(7);}' | gcc -w -fsanitize=address -xc - && ./a.out",
        "7 byte(s) leaked",
    ),
}


def run(user, *words, status=0):
    done = user.run("hermes-bwrap", *words)
    assert status is None or done.status == status, done.output
    return done.output


def line_and_namespace(process):
    link = subprocess.run(["readlink", f"/proc/{process.pid}/ns/user"], capture_output=True).stdout
    return " ".join(process.cmdline()), link


def test_the_real_browser_tool_reads_a_page_in_chromiums_own_sandbox_and_raises_no_question(
    hermes, user, desktop, model, web, tmp_path
):
    dunst, port = Dunst(Bus(desktop, user)), web
    (tmp_path / "web/index.html").write_text("<h1>A purple teapot</h1><form><input name=email></form>")
    user.write(f"{HERMES_HOME}/config.yaml", model.configuration())
    # As an imported .env may have them. With CI set, agent-browser asks for --no-sandbox by itself.
    user.write(f"{HERMES_HOME}/.env", "AGENT_BROWSER_ARGS=--no-zygote\nAGENT_BROWSER_EXECUTABLE_PATH=/snap/a\nCI=1\n")
    shutil.copy(part("AGENT_BROWSER"), user.write(".hermes/node/bin/agent-browser", "").parent)
    app = hermes(f"forward = [{model.port}, {port}]", more="[agent]\nbrowser = true")
    running = []  # Hermes closes the browser at the end of each turn
    model.after_tool = lambda: running.extend(app.each(line_and_namespace).values())
    said = app.ask(f"agent.turn({json.dumps(f'browse: http://127.0.0.1:{port}/')})")[-1]["payload"]["text"]
    assert "A purple teapot" in said

    chromium = [(line, namespace) for line, namespace in running if line.startswith("/usr/lib/chromium/chromium ")]
    (own,) = {namespace for line, namespace in chromium if "--type=" not in line}
    renderers = {namespace for line, namespace in chromium if "--type=renderer" in line}
    assert any(renderers) and own not in renderers and not any("--no-sandbox" in line for line, _ in chromium)
    assert "google" in (user.state("hermes") / "network.log").read_text()
    assert dunst.received() == []


def test_without_the_grant_chromium_cannot_make_its_sandbox(user):
    page = ("chromium", "--headless", "--dump-dom", "data:text/html,teapot")
    assert "<body>teapot</body>" in run(user, "exec", "--browser", "--", *page)
    traced = run(user, "exec", "--browser", "--", "sh", "-x", "/sandbox/bin/chromium", "--no-sandbox", "--version")
    assert "+ exec /usr/lib/chromium/chromium --version\n" in traced
    assert "No usable sandbox" in run(user, "exec", "--", *page, status=None)


@pytest.mark.parametrize("tool", DEBUGGERS)
def test_a_debugger_works_only_with_debug(user, tool):
    command, proof = DEBUGGERS[tool]
    assert proof in run(user, "exec", "--debug", "--", "sh", "-c", command, status=None)
    assert proof not in run(user, "exec", "--", "sh", "-c", command, status=None)


def test_debug_reaches_no_process_outside_and_gives_no_namespace(user):
    with subprocess.Popen(["sleep", "60"]) as decoy:
        assert "No such process" in run(user, "exec", "--debug", "--", "strace", "-p", decoy.pid, status=1)
        decoy.kill()
    run(user, "exec", "--debug", "--", "unshare", "--user", "true", status=1)


@pytest.mark.parametrize(
    ("name", "checks"),
    [
        ("browser", {"syscalls.namespaces", "capabilities.user-namespaces"}),
        ("debug", {"syscalls.ptrace", "syscalls.personality"}),
    ],
)
def test_a_grant_is_for_one_sandbox_and_shows_in_explain_and_verify(user, probe, name, checks):
    user.profile("probe", f'[app]\npath = "{probe}"\n{with_agent()}')
    assert f"Set agent.{name} to true." in run(user, "grant", "probe", name)
    assert f" agent.{name}]" in run(user, "explain", "probe")
    status, found = verify(user, "agent.syscalls", "agent.capabilities", "app.syscalls.p", f"*.grant.{name}")
    assert (status, having("granted", found).keys()) == (0, {f"agent.{check}" for check in (*checks, f"grant.{name}")})
    run(user, "revoke", "probe", name)
    assert having("granted", verify(user, "agent.syscalls", f"*.grant.{name}")[1]) == {}


@pytest.mark.parametrize("mode", ["container", "attach"])
def test_a_mode_that_cannot_honour_them_refuses_them(user, mode):
    user.profile("hermes", f"[agent]\nmode = '{mode}'")
    assert "agent.debug cannot" in run(user, "grant", "debug", status=1)


def test_the_model_is_told_where_it_is_and_how_to_get_more(hermes, user, model):
    user.write(f"{HERMES_HOME}/config.yaml", model.configuration())
    for name in ("site", "odd\nname", "denied"):
        user.write(f"code/{name}/file", "")
    files = '[agent.files]\nwrite = ["~/code/site", "~/code/denied"]\n'
    files += 'read = ["~/code/odd\\nname"]\ndeny = ["~/code/denied"]'
    app = hermes(f"forward = [{model.port}]\nallow = ['docs.example']", more=f"{files}\n[agent]\ndebug = true")
    app.ask("agent.turn('hello')")
    prompt = next(request for request in model.requests if request.get("tools"))["messages"][0]["content"]
    hint = in_agent(app, "printenv HERMES_ENVIRONMENT_HINT")[1]
    assert hint in prompt and len(hint.splitlines()) == 6 and "denied" not in hint
    assert (
        f"change {user.home}/Sandboxes/hermes, {user.home}/code/site, and only read {user.home}/code/odd\\nname."
        in hint
    )
    assert "docs.example" in hint and str(model.port) in hint and "You can use strace" in hint
    assert "`hermes-bwrap grant`" in hint and "browser (for" in hint and "debug (for" not in hint
