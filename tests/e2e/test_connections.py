"""Hermes Desktop's list of connections, which the test app reads and saves as Desktop 0.20.4 does."""

import json

import pytest

from tests.e2e.test_agent import close

CONFIG = ".local/share/hermes-bwrap/hermes/app-home/.config"
READ = "JSON.parse(fs.readFileSync(`${process.env.HERMES_DESKTOP_USER_DATA_DIR}/connections.json`))"
LOCAL = {"id": "local", "kind": "local", "label": "This device"}
WORK = {"id": "work", "kind": "remote", "label": "B\u00fcro", "url": "https://work.example", "token": {"value": "its"}}


def chosen(registry):
    return next(entry for entry in registry["connections"] if entry["id"] == registry["primary"])


def test_the_chosen_entry_reaches_the_agent_and_the_token_stays_off_the_disk(hermes, user, desktop):
    app = hermes()
    registry = app.ask(READ)
    entry, token = chosen(registry), app.ask("agent.token")
    assert (registry["version"], registry["lastUsed"], entry["url"]) == (2, entry["id"], "http://127.0.0.1:9119")
    stored = entry["token"]["value"]
    # One connection serves all of these, and the large body must not keep the next request from being rewritten.
    post = f"fetch('{entry['url']}/api/none', {{method: 'POST', body: 'x'.repeat(1e6)}}).then(r => r.text(), () => 0)"
    assert app.ask(f"(async () => [await agent.status('{stored}'), await {post}, await agent.status('{stored}')])()")[
        ::2
    ] == [200, 200]
    assert app.ask(f"agent.token = '{stored}'; agent.shell('echo hello')")["stdout"] == "hello\n"
    ask = f"curl -s -o /dev/null -w '%{{http_code}}' -H 'X-Hermes-Session-Token: {stored}' {entry['url']}/api/sessions"
    assert app.ask(f"agent.shell({json.dumps(ask)})")["stdout"] == "401"  # it counts only in the app's sandbox
    close(app, desktop)
    assert token not in (user.home / CONFIG / "Hermes/connections.json").read_text()
    assert hermes().ask(f"agent.status('{stored}')") == 401


@pytest.mark.parametrize(("primary", "afterwards"), [("local", "hermes-bwrap"), ("work", "work")])
def test_the_users_entries_and_folder_are_kept(hermes, user, primary, afterwards):
    before = {"version": 2, "primary": primary, "launchMode": "last-used", "connections": [LOCAL, WORK]}
    file = user.write(f"{CONFIG}/Hermes Light/connections.json", "\ufeff" + json.dumps(before, ensure_ascii=False))
    registry = hermes().ask(READ)
    assert registry == json.loads(file.read_text())
    assert (registry["primary"], registry["launchMode"]) == (afterwards, "last-used")
    assert registry["connections"][1:] == [LOCAL, WORK]


def test_a_damaged_list_is_kept_aside(hermes, user):
    folder = user.write(f"{CONFIG}/Hermes/connections.json", '{"connections": [').parent
    assert chosen(hermes().ask(READ))["kind"] == "remote"
    assert [file.read_text() for file in folder.glob("connections.json.*")] == ['{"connections": [']
