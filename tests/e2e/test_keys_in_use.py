"""Held keys from a sandbox's program to the provider."""

import contextlib
import json
import re
import secrets
from pathlib import Path

import pytest

from hermes_bwrap.sandbox.plan import HOME
from tests.e2e.test_agent import in_agent
from tests.e2e.test_keys import HERMES_HOME, key
from tests.e2e.test_logins import api
from tests.e2e.test_network_direct import MCP_SERVER
from tests.support.parts import part, stand_in_engines
from tests.support.provider import Provider

FORMS = {
    "openai": ("OPENROUTER_API_KEY", "sk-or-v1-", "openrouter", "Bearer {}"),
    "anthropic": ("ANTHROPIC_API_KEY", "sk-ant-api03-", "anthropic", "{}"),
}


def has_in_memory(process, text):
    with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
        for start, end in re.findall(r"(?m)^(\w+)-(\w+) rw", Path(f"/proc/{process.pid}/maps").read_text()):
            with contextlib.suppress(OSError):
                memory.seek(int(start, 16))
                if text.encode() in memory.read(int(end, 16) - int(start, 16)):
                    return True
    return False


@pytest.mark.parametrize(("form", "mode"), [("openai", "sandbox"), ("anthropic", "sandbox"), ("openai", "container")])
def test_the_real_agent_finishes_a_tool_turn_and_never_has_the_key(user, desktop, probe, tmp_path, form, mode):
    name, prefix, provider_name, header = FORMS[form]
    value = prefix + secrets.token_hex(24)
    user.sit_at(desktop)
    agent = f'path = "{part("AGENT")}"'
    if mode == "container":
        (engines := stand_in_engines(tmp_path / "engine")).joinpath("image").symlink_to(part("AGENT").parents[1])
        user.env["PATH"] = f"{engines}:/usr/bin:/bin"
        agent = 'mode = "container"\n[agent.container]\nimage = "localhost/agent"'
    user.profile("hermes", f"[agent]\n{agent}\n[agent.network]\nask = false")
    settings = {"provider": provider_name, "default": "claude-stand-in", "context_length": 128000}
    host = "openrouter.ai" if form == "openai" else "api.anthropic.com"
    user.write(f"{HERMES_HOME}/server.js", MCP_SERVER.replace(".text()", ".status.toString()"))
    servers = {"own": {"command": "node", "args": [f"{HOME}/.hermes/server.js", f"https://{host}/v1/models"]}}
    user.write(f"{HERMES_HOME}/config.yaml", json.dumps({"model": settings, "mcp_servers": servers}))
    user.write(f"{HERMES_HOME}/.env", f"{name}={value}\n")
    assert key(user, "import")[0] == 0
    placeholder = json.loads((user.data("hermes") / "keys.json").read_text())["keys"][name]["placeholder"]
    with Provider(tmp_path) as provider:
        app = user.start("hermes-desktop-sandboxed", "--app", probe, name="hermes", env=provider.env)
        events = app.ask("agent.turn('run: echo $((6 * 7))')")
        assert "42" in events[-1]["payload"]["text"]
        assert sum(event["type"] == "message.delta" for event in events) > 1
        assert provider.credentials and all(found == {header.format(value)} for found in provider.credentials)
        assert value not in json.dumps(provider.requests)

        # Another provider is closed now, and this one takes no other key.
        assert "403" in in_agent(app, "curl -sS https://api.openai.com/")[1]
        count = len(provider.credentials)
        in_agent(app, f"curl -s https://{host}/v1/x -H 'Authorization: Bearer sk-theirs' -d '{{}}'")
        assert not any("theirs" in str(found) for found in provider.credentials[count:])

        if mode == "sandbox":  # Node's fetch knows of no proxy, and has authorities of its own
            assert [tool["name"] for tool in api(app, "/api/mcp/servers/own/test", "POST")["tools"]] == ["200"]

        server, proxy = app.find("start-agent", "serve"), app.find("proxy_server")
        assert has_in_memory(proxy, value), "the search finds the key where it is"
        assert (has_in_memory(server, placeholder), has_in_memory(server, value)) == (True, False)
        assert value not in str(server.environ())
        assert key(user, "remove", name)[0] == 0
        assert "403" in in_agent(app, f"curl -sS https://{host}/")[1]
    places = (user.data("hermes"), user.state("hermes"), user.runtime)
    files = [file for place in places for file in place.rglob("*") if file.is_file() and file.stat().st_size]
    assert [file for file in files if value.encode() in file.read_bytes()] == [] and value not in app.output
