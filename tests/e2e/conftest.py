import contextlib
import fcntl
import functools
import json
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from tests.support.desktop import Desktop
from tests.support.model import Model
from tests.support.parts import ROOT, part
from tests.support.terminal import Terminal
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
def shell(user):
    with contextlib.ExitStack() as stack:
        yield lambda *words, **more: stack.enter_context(contextlib.closing(Terminal(user, *words, **more)))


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


@pytest.fixture
def opened(user):
    """The links that the user's browser was started with. It stays open."""
    file = user.write("opened", "")
    browser = user.write("browser", f'#!/bin/sh\necho $$ "$@" >> {file}\nexec sleep 100\n', 0o755)
    user.write(".local/share/applications/own.desktop", f"[Desktop Entry]\nType=Application\nExec={browser} %u\n")
    defaults = "".join(f"x-scheme-handler/{scheme}=own.desktop\n" for scheme in ("http", "https", "mailto"))
    user.write(".config/mimeapps.list", f"[Default Applications]\n{defaults}")

    def opened():
        return [line.split(" ", 1) for line in file.read_text().splitlines()]

    yield opened
    for pid, _ in opened():
        psutil.Process(int(pid)).kill()


@pytest.fixture
def web(tmp_path):
    """A web server on loopback, with one page and the wheels."""
    shutil.copytree(part("WHEELS"), tmp_path / "web", ignore=lambda _, names: [n for n in names if n[:3] != "six"])
    (tmp_path / "web/page").write_text("served")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "web")
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


@pytest.fixture
def agent_port():
    """Port 9119 of the loopback that all tests share."""
    with open("/tmp/agent-port.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield 9119
