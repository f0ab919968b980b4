"""`snap`, through each desktop's own portal."""

import pytest
from PIL import Image

from tests.desktops.session import BLUE


@pytest.mark.parametrize("session", ["gnome", "plasma"], indirect=True)
def test_in_a_home_without_a_folder_for_pictures(session, start, user):
    session.start()
    start()
    assert not (user.home / "Pictures").exists()
    snap = user.start("hermes-bwrap", "snap", "probe")
    if session.name == "GNOME":
        session.await_word("Deny")
        session.click(*session.await_word("Allow"))
    assert snap.wait() == 0, snap.output
    assert BLUE in [colour for _, colour in Image.open(snap.output.strip()).convert("RGB").getcolors(1 << 24)]
