"""From the command until the window looks as it will stay, for any app and agent. The homes are not new."""

import json
import os
import secrets
import time

from PIL import Image, ImageChops
from Xlib import X

from benchmarks.figures import in_turn, report
from hermes_bwrap.agents.hermes import desktop_app, server
from tests.e2e.conftest import UNCONFINED
from tests.support.model import Model
from tests.support.parts import part
from tests.support.user import Launch

STILL_SECONDS, EVERY_SECONDS = 10, 0.05  # Hermes Desktop shows an empty window for 5 s on a slow machine


def is_alike(one, other):
    """But for a caret or a clock."""
    return sum(ImageChops.difference(one, other).histogram()[8:]) < one.width * one.height / 500


def some_rows(root):
    """Reading the whole screen each time would keep half a core from the programs that are timed."""
    size = root.get_geometry()
    rows = [root.get_image(0, y, size.width, 1, X.ZPixmap, 0xFFFFFFFF).data for y in range(0, size.height, 64)]
    return Image.frombytes("RGBX", (size.width, len(rows)), b"".join(rows)).convert("L")


def test_until_it_is_still(user, desktop, probe):
    user.sit_at(desktop)
    app = os.environ.get("HERMES_BWRAP_TEST_TIMED_APP", probe / "electron")
    agent, model = os.environ.get("HERMES_BWRAP_TEST_TIMED_AGENT", part("AGENT")), Model()
    user.profile(
        "hermes",
        f'[app]\npath = "{app}"\n[agent]\npath = "{agent}"\n[agent.network]\ndeny = ["*"]\nforward = [{model.port}]\n',
    )
    for home in (user.home, user.data("hermes") / "agent-home"):
        user.write(home / ".hermes/config.yaml", model.configuration())

    def look():
        time.sleep(EVERY_SECONDS)
        return time.monotonic(), some_rows(desktop.root)

    def measure(begin):
        started, empty = look()
        launches, seen = begin(), [(started, empty)]
        while is_alike(seen[-1][1], empty) or time.monotonic() < seen[-1][0] + STILL_SECONDS:
            assert time.monotonic() < started + 90, launches[0].output
            if not is_alike((latest := look())[1], seen[-1][1]):
                seen.append(latest)
        desktop.keep_picture(begin.__name__)
        desktop.send_close(*desktop.windows())
        launches[0].wait()
        for launch in launches:
            launch.kill()
        time.sleep(0.5)
        return (seen[-1][0] - started) * 1000

    def sandboxed():
        return [user.start("hermes-desktop-sandboxed")]

    def unconfined():
        token, home = secrets.token_hex(32), str(user.home / ".hermes")
        env = {variable.name: variable.value for variable in server.SETTINGS.variables}
        env |= {"HERMES_HOME": home, "HERMES_LAZY_INSTALL_TARGET": f"{home}/lazy", server.TOKEN_VARIABLE: token}
        env["HERMES_STATE_DB_GUARD_BYPASS"] = (
            "1"  # below pytest, Hermes would skip its database in this throw-away home
        )
        running = user.start(agent, *server.after_script(dashboard=False), env=env)
        entry = {"id": "a", "kind": "remote", "label": "Agent", "url": desktop_app.URL, "authMode": "token"}
        entry["token"] = {"encoding": "plain", "value": token}
        listed = {"version": 2, "connections": [entry], "primary": "a", "lastUsed": "a"}
        user.write(".config/Hermes/connections.json", json.dumps(listed))  # or Desktop installs an agent
        env = {"HERMES_DESKTOP_REMOTE_URL": desktop_app.URL, desktop_app.TOKEN_VARIABLE: token}
        user.launches.append(Launch(user, [app, *UNCONFINED], user.home, env | {"HERMES_DESKTOP_DISABLE_GPU": "1"}))
        return [user.launches[-1], running]

    arms = {"sandboxed": lambda: measure(sandboxed), "unconfined, both at once": lambda: measure(unconfined)}
    report("launch to the finished window", "ms", in_turn(arms, 8))
