"""Real desktops, which only tests/desktops/run provides."""

import contextlib
import os

import pytest

from tests.desktops.gnome import Gnome
from tests.desktops.plasma import Plasma
from tests.desktops.session import GREEN, RED
from tests.desktops.sway import Sway
from tests.desktops.xfce import Xfce
from tests.e2e.conftest import opened, probe, user  # noqa: F401
from tests.support.waiting import becomes

collect_ignore_glob = [] if "HERMES_BWRAP_TEST_SUITE" in os.environ else ["*"]

SESSIONS = {"gnome": Gnome, "plasma": Plasma, "sway": Sway, "xfce": Xfce}


@pytest.fixture(params=SESSIONS)
def session(request, tmp_path, user):  # noqa: F811
    """A desktop that is not started yet, so that a test can choose its scale."""
    with contextlib.closing(SESSIONS[request.param](tmp_path, user)) as session:
        yield session
        with contextlib.suppress(Exception):
            session.keep_picture(request.node.name)
        session.keep_logs(request.node.name)


@pytest.fixture
def start(session, user, probe):  # noqa: F811
    """Start the test app, and wait until the screen shows its page and it has the focus."""

    def start(*args, profile="", corners=(RED, GREEN), **options):
        user.profile("probe", f'{profile}\n[app]\npath = "{probe}"\n')
        app = user.start("hermes-bwrap", "run", "probe", "--", *args, **options)
        app.ask("0")
        (app.window,) = session.x11.await_windows(1)
        session.await_page(corners)
        becomes(lambda: app.page("document.hasFocus()"), True)
        return app

    return start
