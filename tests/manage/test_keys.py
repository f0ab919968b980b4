"""Holding keys and moving them out of the agent's home, with no keyring. tests/e2e/test_keys.py has a real one."""

import contextlib
import json
import os

import pytest

from hermes_bwrap import api
from hermes_bwrap.agents.hermes.provider_keys import PROVIDERS
from hermes_bwrap.agents.registry import AGENT
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.keys import store
from hermes_bwrap.launch import folders
from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.launch.deferred import Deferred
from hermes_bwrap.manage import keys
from hermes_bwrap.network.rules import Destination, decide
from hermes_bwrap.permissions import held_keys
from hermes_bwrap.permissions.network.egress_proxy import policy
from hermes_bwrap.permissions.permission import Grantee

NAME, KEY, OTHER = "OPENROUTER_API_KEY", "sk-or-v1-5ec2e75ec2e7", "sk-ant-api03-07e207e207e2"


@pytest.fixture(autouse=True)
def inside(home, monkeypatch):
    """The agent's own folder."""
    monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS", raising=False)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(home))
    (folder := home / ".local/share/hermes-bwrap/hermes/agent-home/.hermes").mkdir(parents=True)
    return folder


def reaches(*hosts, profile=None):
    rules = policy(Grantee(profile or api.load_profile(), "agent"))
    return [host for host in hosts if decide(rules, Destination(host, 443)).allowed]


def holders(home, value):
    return sorted(file.name for file in home.rglob("*") if file.is_file() and value.encode() in file.read_bytes())


def test_every_built_in_host_is_a_known_provider():
    assert {host for each in PROVIDERS for host in (*each.hosts, *each.login_hosts)} < set(AGENT.provider_hosts)


def test_a_value_is_in_one_private_file_until_it_is_replaced_or_removed(home, inside):
    api.set_key("MY_KEY", OTHER, hosts=["API.Example.com:443", "example.com:8443"], header="X-Token")
    api.set_key("MY_KEY", KEY)
    hosts = ["api.example.com", "example.com:8443"]
    assert api.list_keys() == [{"name": "MY_KEY", "hosts": hosts, "header": "x-token", "in_keyring": False}]
    assert (holders(home, KEY), holders(home, OTHER)) == ([store.FILE], [])
    file = inside.parents[1] / store.FILE
    assert (file.stat().st_mode & 0o777, json.loads(file.read_text())["format"]) == (0o600, 1)
    with pytest.raises(LaunchError):
        api.grant(api.load_profile(), ro=file)
    api.remove_key("MY_KEY")
    assert (api.list_keys(), holders(home, KEY), api.setting(api.load_profile(), "agent.keys")) == ([], [], ())


@pytest.mark.parametrize(
    "wrong",
    [
        {"name": KEY},
        {"name": f"{NAME}={KEY}"},
        {"name": "HTTPS_PROXY", "hosts": ["a.example"]},
        {"name": "MY_KEY"},
        *({"hosts": [host]} for host in ("*.example.com", "example.com:*", "@github", f"https://{KEY}@example.com")),
        *({"header": header} for header in (f"Authorization: {KEY}", "Host", "")),
    ],
)
def test_a_wrong_argument_saves_nothing_and_is_not_quoted(home, wrong):
    with pytest.raises(LaunchError) as error:
        api.set_key(**{"name": NAME, "value": KEY} | wrong)
    assert KEY not in str(error.value) and holders(home, KEY) == api.list_keys() == []


@pytest.mark.parametrize(("text", "words"), [('{"format": 2}', "Update"), ("[", "damaged"), ("[]", "damaged")])
def test_a_list_that_cannot_be_read_opens_nothing(inside, text, words):
    api.set_key(NAME, KEY)
    (inside.parents[1] / "keys.json").write_text(text)
    with pytest.raises(LaunchError, match=words):
        reaches("api.openai.com")


def test_a_providers_key_closes_the_others_but_for_the_logins_of_that_moment(inside):
    hosts = ("openrouter.ai", "models.dev", "chatgpt.com", "api.x.ai", "api.deepseek.com", "api.github.com")
    api.set_key("GH_TOKEN", "ghp_12345678")
    assert reaches(*hosts) == list(hosts)
    (inside / "auth.json").write_text('{"providers": {"openai-codex": {"tokens": {"a": "b"}}}}')
    api.set_key(NAME, KEY, say=(said := []).append)
    assert "chatgpt.com" in said[-1]
    (inside / "auth.json").write_text('{"providers": {"xai-oauth": {"tokens": {"a": "b"}}}}')
    api.set_key(NAME, f"{KEY}2")
    assert reaches(*hosts) == ["openrouter.ai", "models.dev", "chatgpt.com", "api.github.com"]
    api.grant(api.load_profile(), deny_host="openrouter.ai")
    assert reaches("openrouter.ai") == []


def test_a_launch_follows_a_new_value_and_a_removal_and_opens_nothing_new():
    api.set_key(NAME, KEY)
    with contextlib.ExitStack() as stack:
        context = LaunchContext(api.load_profile(), stack, print, print, deferred=Deferred())
        grantee, services = Grantee(context.profile, "agent", context.paths.sockets), context.services
        held_keys.PERMISSION.prepare(grantee, services)
        held_keys.PERMISSION.on_ready(grantee, services, None)
        source = services.key_sources["agent"]

        def values(port=443):
            return [key["value"] for key in source.inspection("openrouter.ai", port)["keys"]]

        assert (values(), values(80), len(source.revisions("openrouter.ai"))) == ([KEY], [""], 1)
        assert source.revisions("a.openrouter.ai") == ()
        before = source.revisions("openrouter.ai")
        api.set_key(NAME, f"{KEY}2")
        api.set_key("GH_TOKEN", "ghp_12345678")
        profile = held_keys.reloaded(api.load_profile(), services)
        assert values() == [f"{KEY}2"] and source.revisions("openrouter.ai") != before
        assert reaches("openrouter.ai", "github.com", profile=profile) == ["openrouter.ai"]
        api.remove_key(NAME)
        with pytest.raises(LaunchError, match="no longer held"):
            values()
        profile = held_keys.reloaded(api.load_profile(), services)
        assert source.revisions("openrouter.ai") == ()
        assert reaches("openrouter.ai", "api.openai.com", "models.dev", profile=profile) == ["models.dev"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_import_moves_keys_and_their_copies(home, inside, encoding):
    kept = "# mine\r\nSLACK_BOT_TOKEN=xoxb-12345678\r\nXAI_API_KEY=op://vault/item/field\r\n"
    lines = f'{NAME}=\r\nexport {NAME}="{KEY}"\r\n{kept}ANTHROPIC_API_KEY = {OTHER} # note'
    (inside / ".env").write_bytes(lines.encode(encoding))
    (inside / ".env.bak").write_text(f"{NAME}={KEY}\n")
    (inside / "config.yaml").write_text(f"model:\n  base_url: https://openrouter.ai/api/v1\n  api_key: {KEY}\n")
    (inside / "auth.json").write_text(json.dumps({"credential_pool": {"openrouter": [{"access_token": KEY}]}}))
    assert api.import_keys(say=(said := []).append) == [NAME, "ANTHROPIC_API_KEY"]
    assert holders(home, KEY) == holders(home, OTHER) == [store.FILE]
    assert (inside / ".env").read_bytes() == kept.encode()
    assert holders(inside, keys.listing("hermes")[1].placeholder) == [".env.bak", "auth.json", "config.yaml"]
    assert "Still inside: SLACK_BOT_TOKEN, XAI_API_KEY." in said and KEY not in str(said)


@pytest.mark.parametrize(
    ("name", "variables", "settings"),
    [
        ("OPENAI_API_KEY", "OPENAI_BASE_URL=https://api.openai.com.example/v1", ""),
        ("GOOGLE_API_KEY", "GEMINI_BASE_URL=http://localhost:4000", ""),
        ("OPENAI_API_KEY", "", "model: {provider: custom, base_url: 'https://gateway.example/v1'}"),
        ("ANTHROPIC_API_KEY", "", "model:\n  provider: anthropic\n  base_url: https://gateway.example\n"),
        ("XAI_API_KEY", "", "providers:\n  own:\n    api: https://gateway.example\n    key_env: XAI_API_KEY\n"),
        ("GITHUB_TOKEN", f"COPILOT_GITHUB_TOKEN={OTHER}", ""),
        ("GITHUB_TOKEN", "", f"mcp_servers:\n  a:\n    url: https://gateway.example\n    headers: {{A: {OTHER}}}"),
    ],
)
def test_a_key_for_another_server_moves_only_once_its_host_is_named(home, inside, name, variables, settings):
    (inside / ".env").write_text(f"{name}={OTHER}\n{variables}\n")
    (inside / "config.yaml").write_text(settings)
    assert api.import_keys() == api.list_keys() == []
    api.set_key(name, OTHER, hosts=["gateway.example"])
    assert (api.import_keys(), holders(home, OTHER)) == ([name], [store.FILE])
    assert api.list_keys()[0]["hosts"] == ["gateway.example"]


def test_an_mcp_server_keeps_no_key_inside_and_an_older_value_is_not_lost(inside):
    (inside / ".env").write_text(f"ANTHROPIC_API_KEY=older-value\nANTHROPIC_API_KEY={OTHER}\n")
    servers = "mcp_servers:\n  docs:\n\n    url: https://mcp.example/\n"
    (inside / "config.yaml").write_text(f"{servers}model:\n  provider: anthropic\n")
    assert api.import_keys() == ["ANTHROPIC_API_KEY"]
    assert (inside / ".env").read_text() == "ANTHROPIC_API_KEY=older-value\n"


def test_a_key_whose_keyring_is_gone_can_be_removed_and_keeps_its_placeholder(inside):
    api.set_key(NAME, KEY)
    (before,), file = keys.listing("hermes"), inside.parents[1] / "keys.json"
    file.write_text(file.read_text().replace('"is_in_keyring": false', '"is_in_keyring": true'))
    with pytest.raises(LaunchError, match="remove the key"):
        api.set_key(NAME, KEY)
    api.remove_key(NAME, say=(said := []).append)
    api.set_key(NAME, f"{KEY}2")
    assert "by hand" in said[0] and keys.listing("hermes")[0].placeholder == before.placeholder


def test_the_home_cannot_replace_a_held_key(inside):
    api.set_key(NAME, KEY)
    (inside / ".env").write_text(f"{NAME}=sk-or-v1-planted\n")
    assert (api.import_keys(), store.read(keys.listing("hermes")[0], None)) == ([], KEY)


def test_nothing_is_removed_if_the_store_fails_or_the_agent_runs(home, inside):
    (inside / ".env").write_text(f"{NAME}={KEY}\n")
    with folders.home(inside.parent, "hermes"), pytest.raises(LaunchError, match="running"):
        api.import_keys()
    (inside.parents[1] / store.FILE).mkdir()
    with pytest.raises(LaunchError, match="cannot be read"):
        api.import_keys()
    assert (holders(home, KEY), api.list_keys()) == ([".env"], [])


def test_import_follows_no_link_and_opens_no_pipe(home, inside):
    (own := home / "own").write_text(text := f"{NAME}={KEY}\n")
    (inside / ".env").symlink_to(own)
    (inside / "config.yaml").symlink_to(own)
    os.mkfifo(inside / "auth.json")
    assert api.import_keys() == []
    (inside / ".env").unlink()
    (inside / ".env").write_text(text)
    assert (api.import_keys(), own.read_text()) == ([NAME], text)
