"""The panel on each desktop, in light and dark."""

from PIL import ImageStat

from tests.support.waiting import becomes, until


def test_it_follows_dark_mode_and_stops_a_launch(session, start, user):
    session.start()
    user.write("code/site/index.html", "")
    app = start(profile="[projects]\npaths = ['~/code/site']")
    user.start("hermes-bwrap", "panel", "probe")
    x, y = session.await_word("Keys")

    def is_dark():
        return ImageStat.Stat(session.screen.picture().convert("L").crop((x, y - 9, x + 200, y + 9))).median[0] < 128

    assert not is_dark()
    session.keep_picture(f"{session.name}-panel-light")
    session.turn_dark()
    becomes(is_dark, True)
    place = session.await_word("Stop")
    session.keep_picture(f"{session.name}-panel-dark")
    session.click(*place)
    until(lambda: app.process.poll() is not None, "the end")
    assert app.wait() == 0
