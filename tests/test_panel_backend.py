"""What the panel's window is given to show."""

import queue

from hermes_bwrap import api
from hermes_bwrap.panel.access import describe
from hermes_bwrap.panel.actions import Actions
from hermes_bwrap.panel.activity import Activity


def test_allow_warns_only_where_a_name_leads_to_another_address():
    shown, event = queue.Queue(), {"kind": "network", "part": "agent", "allowed": False, "reason": "no", "time": "1"}
    activity = Activity("hermes", lambda: None, shown.put)
    for rule, warns in (("docs.example:80", False), ("192.168.0.1:80", True)):
        activity.take({**event, "host": "docs.example", "port": 80, "rule": rule})
        (row,) = shown.get(timeout=30).values()
        assert ("warning" in row, row["grant"]["value"]) == (warns, rule)


def test_what_cannot_be_undone_is_said(home):
    (site := home / "site").mkdir()
    api.grant(api.load_profile(), project=[site])
    actions, said = Actions("hermes"), []
    actions.checkpoint(said.append)
    assert len(actions.changes(said.append, None)["checkpoints"]) == 1 and "start of a launch" in said[-1]

    (site / "node_modules").mkdir()
    (site / "node_modules/file").touch()
    since = api.checkpoint("hermes")
    with (site / "large").open("wb") as file:
        file.truncate(60 << 20)
    found = actions.changes(said.append, since)
    assert "node_modules (can be rebuilt)" in found["unseen"]
    actions.undo(said.append, since, list(found["rows"]))
    assert said[-1].startswith("1 of 1 cannot be undone") and "Done" not in "".join(said)

    for name in ("one", "two"):
        (site / name).write_text(f"{name}\n")
    assert actions.diff(said.append, since, f"{site}/two")[1:] == ["+two"]

    api.revoke(api.load_profile(), checkpoints=True)
    assert "no undo" in describe("hermes")["lists"][0]["entries"][0]["note"]
