"""An app that restarts itself."""

from tests.support.waiting import becomes, until


def test_it_comes_back_and_can_be_used_and_closed(start, desktop):
    app = start()
    first = app.ask("process.pid")
    desktop.do("key", "a")
    app.ask("app.once('will-quit', event => (event.preventDefault(), setTimeout(() => app.exit(), 2200))), 0")
    app.ask("app.relaunch(), setTimeout(() => app.quit(), 100), 0")
    (window,) = until(lambda: set(desktop.windows()) - {app.window} or not app._alive(), "the new window")
    assert app.ask("process.pid") != first
    becomes(lambda: app.page("document.hasFocus()") or desktop.activate(window), True)
    desktop.do("key", "b")
    becomes(lambda: app.page("text.value"), "b")
    desktop.press_close_button(window)
    assert app.wait() == 0 and app.events() == ["quit", "quit"]


def test_it_cannot_outlive_its_close_button_that_way(start, desktop):
    app = start()
    app.ask("app.on('will-quit', () => app.relaunch()), 0")
    desktop.press_close_button(app.window)
    assert app.wait() == 0
