"""Record what the first release leaves in a home, in tests/format_1.json. Run it by name, in a clone with that commit:

HERMES_BWRAP_TEST_OUTPUT=tests tests/run tests/support/format_1.py
"""

import json
import os
import subprocess
from pathlib import Path

from tests.e2e.conftest import bare_desktop, desktop, probe, user  # noqa: F401
from tests.support.parts import BIN, ROOT, part
from tests.support.waiting import becomes

COMMIT = "f6d8282"
_CHROMIUMS_OWN = ("/app-home/.config/", "/app-home/.cache/", "/app-home/.local/", "/app-home/.pki/", "/mailbox/")
_OF_THE_AGENT = ("config.yaml", "note")


def places(user, probe):  # noqa: F811
    return {"@AGENT@": str(part("AGENT")), "@APP@": str(probe), "@BIN@": str(BIN), "@HOME@": str(user.home)}


def test_record(user, desktop, probe, tmp_path):  # noqa: F811
    (old := tmp_path / "old").mkdir()
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", COMMIT])
    subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
    user.sit_at(desktop)
    user.env["PYTHONPATH"] = str(old)
    user.write("notes/plan", "the plan")
    user.write("notes/private", "private")
    user.profile("probe", f'[app]\npath = "{probe}"\n\n[agent]\npath = "{part("AGENT")}"\n')
    for words in (
        ["grant", "--ro", "~/notes", "--deny", "~/notes/private", "--allow", "@npm", "--deny-host", "*", "probe"],
        ["grant", "--app", "--rw", "~/notes", "probe", "menu_paste"],
        ["install", "probe"],
    ):
        assert (done := user.run("hermes-bwrap", *words)).status == 0, done.output
    assert user.run("hermes-bwrap", "panel").status == 2  # so it is the old code that runs
    app = user.start("hermes-bwrap", "run", "probe")
    assert app.ask("agent.status(agent.token)") == 200 and app.shell("echo kept > ~/note") == (0, "")
    user.write(".local/share/hermes-bwrap/probe/agent-home/.hermes/note", "kept\n")
    desktop.do("windowsize", *desktop.await_windows(1), 700, 500)
    becomes(lambda: app.page("innerWidth"), 700)
    desktop.press_close_button(*desktop.windows())
    assert app.wait() == 0

    found = {}
    for file in sorted(user.home.rglob("*")):
        name = str(file.relative_to(user.home))
        is_left_out = (
            any(each in name for each in _CHROMIUMS_OWN) or file.suffix in (".log", ".png") or ".cache" in name
        )
        if file.is_file() and not is_left_out and ("agent-home" not in name or file.name in _OF_THE_AGENT):
            found[name] = file.read_text()
            for mark, place in places(user, probe).items():
                found[name] = found[name].replace(place, mark)
    Path(os.environ["HERMES_BWRAP_TEST_OUTPUT"], "format_1.json").write_text(json.dumps(found, indent=1) + "\n")
