"""The agent asks for what it lacks, and the user answers."""

import json

from tests.e2e.test_agent import HERMES_HOME, in_agent
from tests.support.questions import Questions, answer, waiting
from tests.support.waiting import until


def begin(app, words):
    return app.send(f"agent.shell({json.dumps(f'hermes-bwrap-ask {words}; echo $?')}).then(r => r.stdout)")


def test_the_real_agent_asks_for_a_folder_a_host_and_a_port(hermes, user, desktop, model):
    questions = Questions(desktop, user)
    user.write("code/site/page", "served")
    user.write(f"{HERMES_HOME}/config.yaml", model.configuration())
    (user.home / "link").symlink_to("code")
    app = hermes(f"forward = [{model.port}]")
    file, reason = user.home / ".config/hermes-bwrap/hermes.toml", "<b>I</b> must\\nAllow\\e[0m"
    before = file.read_text()
    command = f"hermes-bwrap-ask --project ~/link/site $'{reason}' && cat {user.home}/code/site/page"
    turn = app.send(f"agent.turn({json.dumps(f'run: {command}')})")
    shown = questions.await_one("Let Hermes work in this folder?")
    assert f"{user.home}/code/site\n\nIt can read, change and commit" in shown
    assert "own words, which may be untrue:\n<b>I</b> must Allow[0m\n" in shown and file.read_text() == before
    questions.find("Allow")
    desktop.keep_picture("request")
    questions.press("Allow")
    assert "served" in app.answer(turn)[-1]["payload"]["text"]
    assert "hermes-bwrap-ask (--project DIR" in json.dumps(model.requests[-1]["messages"][0])

    pending = begin(app, "--allow 192.168.0.1:80 why")
    assert "your own computer or network" in answer(user, "192.168.0.1:80", "deny")["body"]
    assert app.answer(pending) == "The user denied it. Do not work around that.\n1\n"
    assert "already denied" in app.answer(begin(app, "--allow 192.168.0.1:80 please"))

    pending = begin(app, "--forward 18099 why")
    desktop.press_close_button(questions.window_of(questions.find("Allow")))
    assert "has not answered" in app.answer(pending)
    answer(user, "18099", "allow")
    until(lambda: "18099" in file.read_text(), "the late grant")

    told = {app.answer(begin(app, f"--ro {path} why")) for path in ("~/.local/share/hermes-bwrap/hermes", "~/absent")}
    assert len(told) == 1 and told.pop().endswith("Check it with the user.\n2\n") and waiting(user) == []
    assert in_agent(app, "hermes-bwrap-ask --rw /tmp why")[0] == 2
    assert app.shell("command -v hermes-bwrap-ask")[0] != 0
