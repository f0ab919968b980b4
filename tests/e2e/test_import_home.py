"""The real agent, on what an unconfined one left."""

import subprocess

from tests.support.parts import part, with_agent

CHAT = """
from hermes_state import SessionDB
db = SessionDB()
db.create_session("old", "cli")
db.append_message("old", "user", "Where did I leave the ladder?")
print(flush=True)
input()
"""
GET = "fetch(process.env.HERMES_DESKTOP_REMOTE_URL + '%s', {headers: {'X-Hermes-Session-Token': agent.token}})"


def test_the_agent_has_the_chats_settings_and_skills(user, desktop, probe):
    user.sit_at(desktop)
    user.profile("hermes", with_agent())
    user.write(".hermes/config.yaml", "model: {provider: custom, default: my-old-model}\n")
    user.write(".hermes/.env", "HERMES_DASHBOARD_SESSION_TOKEN=old\nOPENROUTER_API_KEY=sk-or-0123456789-zq7x\n")
    user.write(".hermes/skills/ladders/SKILL.md", "---\nname: ladders\ndescription: Finds ladders.\n---\nLook up.\n")
    command = [part("AGENT").with_name("python"), "-c", CHAT]
    with subprocess.Popen(command, env=user.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as still_running:
        assert still_running.stdout.readline()
        imported = user.run("hermes-bwrap", "import", "--yes")
        still_running.communicate(b"\n")
    assert imported.status == 0, imported.output
    app = user.start("hermes-desktop-sandboxed", "--app", probe, name="hermes")
    expected = {"sessions/old/messages": "the ladder?", "config": "my-old-model", "skills": "Finds lad", "env": "zq7x"}
    for page, text in expected.items():
        assert text in app.ask(GET % f"/api/{page}" + ".then(answer => answer.text())")
    assert "hermes-bwrap import" not in app.output
