import contextlib
import json
import shutil

import pytest

from tests.support.desktop import Desktop
from tests.support.model import Model
from tests.support.parts import ROOT, part
from tests.support.user import Launch, User
from tests.support.waiting import becomes

BLUE = (0, 128, 255)
UNCONFINED = ("--ozone-platform=x11", "--disable-gpu", "--password-store=basic")


@pytest.fixture(scope="session")
def probe(tmp_path_factory):
    """A stock Electron with the test app in it."""
    folder = tmp_path_factory.mktemp("app") / "probe"
    shutil.copytree(part("ELECTRON"), folder)
    shutil.copytree(ROOT / "tests/e2e/app", folder / "resources/app")
    return folder


@pytest.fixture
def bare_desktop(tmp_path, user, request):
    """It needs `user` so that its last picture is taken before the launches are killed."""
    (tmp_path / "desktop").mkdir()
    desktop = Desktop(tmp_path / "desktop")
    yield desktop
    with contextlib.suppress(Exception):  # some tests end the X server
        desktop.keep_picture(request.node.name)
    desktop.close()


@pytest.fixture
def desktop(bare_desktop):
    return bare_desktop.start()


@pytest.fixture
def user(tmp_path):
    user = User(tmp_path)
    yield user
    user.close()


@pytest.fixture
def start(user, desktop, probe):
    """Start the test app, and wait until its window is painted and has the focus."""
    user.sit_at(desktop)

    def start(*args, profile="", window=None, confined=True, shown=True, **options):
        args = [*args, *([f"--window={json.dumps(window)}"] if window else [])]
        before = set(desktop.windows())
        if confined:
            user.profile("probe", f'{profile}\n[app]\npath = "{probe}"\n')
            shutil.rmtree(user.data("probe") / "app-home/mailbox", ignore_errors=True)
            app = user.start("hermes-bwrap", "run", "probe", "--", *args, **options)
        else:
            command = [probe / "electron", *UNCONFINED, *args]
            user.launches.append(app := Launch(user, command, user.home, **options))
        app.ask("0")
        if shown:
            (app.window,) = set(desktop.await_windows(len(before) + 1)) - before
            becomes(lambda: desktop.pixel(app.window, 5, -5), BLUE)
            becomes(lambda: app.page("document.hasFocus()"), True)
        return app

    return start


@pytest.fixture(params=["sandboxed", "native"])
def either(request, start):
    """The same script drives the sandboxed app and the unconfined one, which is the yardstick."""
    return lambda *args, **options: start(*args, confined=request.param == "sandboxed", **options)


@pytest.fixture
def model():
    with Model() as server:
        yield server
        server.shutdown()


@pytest.fixture
def hermes(user, desktop, probe):
    """Start the real agent, behind the test app."""
    user.sit_at(desktop)

    def hermes(network="", agent=None, more="", **options):
        # The tests have no network. This also keeps the agent from looking up any provider's name.
        user.profile("hermes", f"[agent.network]\n{network}\ndeny = ['models.dev', 'openrouter.ai']\n{more}")
        shutil.rmtree(user.data("hermes") / "app-home/mailbox", ignore_errors=True)
        named = ["--agent", agent or part("AGENT")]
        return user.start("hermes-desktop-sandboxed", "--app", probe, *named, name="hermes", **options)

    return hermes
