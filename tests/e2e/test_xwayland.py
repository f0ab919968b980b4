"""A Wayland desktop, through Xwayland. A headless Weston has no keyboard, so for typing one is shown on an Xvfb."""

import re

import pytest

from tests.e2e.conftest import BLUE
from tests.support.desktop import Desktop
from tests.support.waiting import becomes, until


def wayland_desktop(outer, folder, backend):
    folder.mkdir()
    inner = Desktop(folder)
    log = folder / "weston.log"
    options = [f"--backend={backend}-backend.so", "--use-pixman", "--width=1400", "--height=1000", "--xwayland"]
    environment = outer.env | {"XDG_RUNTIME_DIR": str(folder)}
    inner.server = inner.spawn("weston", *options, "--no-config", f"--log={log}", env=environment)
    found = until(lambda: log.exists() and re.search(r"listening on display (:\d+)", log.read_text()), "Xwayland")
    inner.attach(found[1])
    return inner


@pytest.fixture
def on_wayland(user, bare_desktop, probe, tmp_path):
    desktops = []

    def on_wayland(backend):
        desktops.append(inner := wayland_desktop(bare_desktop, tmp_path / "wayland", backend))
        user.sit_at(inner)
        user.profile("probe", f'[app]\npath = "{probe}"')
        app = user.start("hermes-bwrap", "run", "probe")
        app.window = int(inner.run("xdotool", "search", "--sync", "--onlyvisible", "--class", "hermes-bwrap-probe"))
        becomes(lambda: inner.pixel(app.window, 400, 300), BLUE)
        return app, inner

    yield on_wayland
    for desktop in desktops:
        desktop.close()


def test_under_a_headless_weston(on_wayland):
    app, desktop = on_wayland("headless")
    assert desktop.title(app.window) == "[sandboxed] Probe"
    app.ask("win.setSize(800, 500)")
    becomes(lambda: desktop.size(app.window), (800, 500))
    becomes(lambda: desktop.pixel(app.window, -5, -5), (0, 255, 0))
    desktop.send_close(app.window)
    assert app.wait() == 0
    assert app.events() == ["quit"]


def test_typing_and_pasting_with_the_compositors_own_keymap(on_wayland, bare_desktop):
    bare_desktop.start()
    bare_desktop.run("setxkbmap", "br")
    app, desktop = on_wayland("x11")
    bare_desktop.activate(*bare_desktop.await_windows(1))
    becomes(lambda: app.page("document.hasFocus()"), True)
    desktop.copy("!")
    for chord in ([47], [34], [38], [37, 55]):
        bare_desktop.press(*chord)
    becomes(lambda: app.page("text.value"), "çá!")
    bare_desktop.keep_picture("xwayland")

    # Xwayland reports each step twice: on a scroll axis, and as a button.
    left, top = desktop.corner(app.window)
    for step in (0, 1):
        bare_desktop.point(*bare_desktop.windows(), left + 400 + step, top + 300)
    until(lambda: app.page("document.documentElement.matches(':hover')"), "the pointer")
    bare_desktop.do("click", "--repeat", 3, 5)
    becomes(lambda: app.page("seen.filter(e => e.type == 'wheel').reduce((sum, e) => sum + e.dy, 0)"), 360)
