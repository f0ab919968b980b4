"""`status` of a launcher that is stopped: its socket listens, and nobody accepts."""

import json

import pytest
from click.testing import CliRunner

from hermes_bwrap.cli.status import status
from hermes_bwrap.launch import control_client, folders
from hermes_bwrap.sandbox import sockets


@pytest.mark.parametrize("queue", [0, 100], ids=["full queue", "room in the queue"])
def test_a_launch_that_does_not_answer_is_not_called_absent(home, monkeypatch, queue):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(home))
    monkeypatch.setattr(control_client, "ANSWER_SECONDS", 0.01)
    said = []
    monkeypatch.setattr("hermes_bwrap.cli.status.say", said.append)
    with folders.socket_folder() as folder, sockets.listen(folders.control_address(folder, "probe")) as listener:
        listener.listen(queue)
        plain, named, as_json = (CliRunner().invoke(status, words) for words in ([], ["probe"], ["--json"]))
        assert CliRunner().invoke(status, ["other"]).output == "Nothing is running.\n"
    assert [(result.exit_code, result.output) for result in (plain, named)] == [(0, "")] * 2
    assert json.loads(as_json.output) == {"launches": []}
    assert ["does not answer" in message for message in said] == [True] * 3
