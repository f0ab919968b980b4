"""What the first release has stored opens as it is. `tests/support/format_1.py` recorded it."""

import json

from tests.support.format_1 import places
from tests.support.parts import ROOT
from tests.support.waiting import becomes, until


def test_its_menu_entry_starts_its_profile_with_its_homes_and_window_size(user, desktop, probe):
    stored = {}
    for name, text in json.loads((ROOT / "tests/format_1.json").read_text()).items():
        for mark, place in places(user, probe).items():
            text = text.replace(mark, place)
        stored[user.write(name, text)] = text
    user.sit_at(desktop)
    entry = (user.home / ".local/share/applications/hermes-bwrap-probe.desktop").read_text()
    app = user.start(
        *next(line for line in entry.splitlines() if line.startswith("Exec="))[5:].replace("%u", "").split()
    )
    assert app.ask("agent.status(agent.token)") == 200
    becomes(lambda: desktop.size(*desktop.await_windows(1)), (700, 500))
    assert app.shell(f"cat ~/note {user.home}/notes/plan; touch {user.home}/notes/new") == (0, "kept\nthe plan")
    assert app.shell(f"cat {user.home}/notes/private")[0]
    listed = app.ask("agent.get('/api/fs/list?path=/sandbox/home/.hermes')")["entries"]
    assert "note" in [each["name"] for each in listed]
    assert user.run("hermes-bwrap", "stop", "probe").status == 0
    until(lambda: app.status == 0, "the end")
    assert [file for file, text in stored.items() if file.read_text() != text and file.name != "events"] == []

    assert user.run("hermes-bwrap", "uninstall", "probe").status == 0
    assert [file for file in stored if file.suffix in (".desktop", ".service") and file.exists()] == []
