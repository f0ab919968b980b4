import sys

SLOW_DESKTOP = """
import pathlib, sys, time
from hermes_bwrap.cli import entry
from hermes_bwrap.launch import session

def slowly(*arguments, read=session.desktop_settings):
    pathlib.Path("project/.git").mkdir()
    time.sleep(session.SURVEY_SECONDS)
    return read(*arguments)

session.desktop_settings = slowly
entry.hermes_bwrap()
"""


def test_a_repository_that_appears_during_a_wait_is_protected(user, desktop, probe):
    user.sit_at(desktop)
    project = user.write("project/file", "").parent
    user.profile("probe", f'[app]\npath = "{probe}"\nfiles.write = ["{project}"]\n')
    app = user.start(sys.executable, "-c", SLOW_DESKTOP, "run", "probe")
    assert [app.shell(f"touch {project}/{name}")[0] for name in ("new", ".git/new")] == [0, 1]
