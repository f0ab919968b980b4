"""`snap`, through each desktop's own portal."""

import shutil

import pytest
from PIL import Image

from tests.desktops.session import BLUE
from tests.support.waiting import becomes


@pytest.mark.parametrize("session", ["gnome", "plasma"], indirect=True)
def test_in_a_home_without_a_folder_for_pictures(session, probe, user):
    if session.name == "KDE" and shutil.which("kded6"):
        pytest.skip("KWin 6 has OpenGL, and so screenshots, only with a GPU.")
    session.is_virtual = True
    session.start()
    user.profile("probe", f'[app]\npath = "{probe}"\n')
    app = user.start("hermes-bwrap", "run", "probe")
    app.ask("0")
    session.x11.await_windows(1)
    becomes(lambda: app.page("document.hasFocus()"), True)
    assert not (user.home / "Pictures").exists()
    snap = user.start("hermes-bwrap", "snap", "probe")
    if session.name == "GNOME":
        session.await_word("Deny")
        session.click(*session.await_word("Allow"))
    assert snap.wait() == 0, snap.output
    assert BLUE in [colour for _, colour in Image.open(snap.output.strip()).convert("RGB").getcolors(1 << 24)]
