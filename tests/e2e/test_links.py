"""Links, from real Electron through dunst's question to the host's real xdg-open and a browser of the test's own."""

import json

import psutil

from tests.support.notices import Bus, Dunst
from tests.support.parts import part
from tests.support.user import running
from tests.support.waiting import becomes, until

WEBBROWSER = "python3 -c \"import webbrowser; assert webbrowser.open('{}')\""


def open_external(app, url):
    app.ask(f"electron.shell.openExternal({json.dumps(url)})")


def test_a_link_opens_only_after_a_yes_and_the_browser_outlives_the_launch(start, desktop, user, opened):
    dunst = Dunst(Bus(desktop, user))
    app = start()
    open_external(app, "https://no.example/")
    dunst.await_one("summary: 'Open no.example?'")
    dunst.press("Don't open")

    open_external(app, "https://yes.example/a?b=1&c=$(d)")
    assert "the app of probe" in dunst.await_one("Open yes.example?")
    assert opened() == []
    dunst.press("Open")
    until(opened, "the browser")

    open_external(app, "mailto:someone@mail.example?subject=Hello%20there")
    dunst.await_one("Write to someone@mail.example?")
    dunst.press("Open")
    urls = ["https://yes.example/a?b=1&c=%24(d)", "mailto:someone@mail.example?subject=Hello%20there"]
    becomes(lambda: [url for _, url in opened()], urls)

    for url in ("file:///etc/passwd", "/etc/passwd", "--help", "mailto:a@mail.example?attach=/etc/passwd"):
        status, output = app.shell(f"xdg-open '{url}'")
        assert status == 4 and "refused" in output, url
    assert len(dunst.received()) == 3
    assert "no.example" not in app.output

    assert app.shell(WEBBROWSER.format("http://127.0.0.1:3000/"))[0] == 0
    assert "your own computer" in dunst.await_one("Open 127.0.0.1:3000?")
    browsers = [psutil.Process(int(pid)) for pid, _ in opened()]
    app.process.terminate()
    assert app.wait() == 0, app.output
    assert len(running(browsers)) == len(opened()) == 2
    becomes(dunst.showing, 0)


def test_with_nobody_to_ask_links_are_printed_and_a_flood_is_cut_short(start, opened):
    app = start()
    app.shell("for n in $(seq 20); do xdg-open https://example.invalid/$n; done")
    assert app.output.count("was not opened: https://example.invalid/") == 6
    assert app.output.count("too many links") == 6
    assert opened() == []


def test_the_agents_links_are_asked_about_too(user, desktop, probe):
    user.sit_at(desktop)
    user.profile("hermes", "[agent.network]\ndeny = ['*']")
    app = user.start("hermes-desktop-sandboxed", "--app", probe, "--agent", part("AGENT"), name="hermes")
    for command, url in (("xdg-open {}", "https://one.example/"), (WEBBROWSER, "https://two.example/")):
        script = user.data("hermes") / "agent-home/open.sh"
        app.ask("0")
        script.write_text(command.format(url))
        app.ask("agent.shell('sh /sandbox/home/open.sh')")
        until(lambda: f"from the agent of Hermes, so it was not opened: {url}" in app.output, url)


def test_off_means_no_way_to_the_launcher(start, opened):
    app = start(profile="[permissions]\nlinks = 'off'")
    assert app.shell("ls /sandbox/bin/xdg-open || ls /sandbox/sockets/links || printenv BROWSER")[0] == 1
    assert app.shell("command -v xdg-open")[1] == "/usr/bin/xdg-open\n"
