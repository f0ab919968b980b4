"""Questions, put to a real dunst."""

import asyncio

import pytest

from hermes_bwrap.desktop import notifications, prompts
from tests.network.notifier import Notifier
from tests.support.desktop import Desktop
from tests.support.waiting import becomes

CHOICES = {"yes": "Sure", "no": "Never"}


@pytest.fixture
def desktop(tmp_path):
    desktop = Desktop(tmp_path)
    yield desktop.start(window_manager=False)
    desktop.close()


@pytest.fixture
def notifier(desktop, monkeypatch):
    notifier = Notifier(desktop)
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", notifier.address)
    return notifier


def ask(meanwhile, body="May it?"):
    async def both():
        return await asyncio.gather(prompts.Prompts().ask("A test", body, CHOICES), asyncio.to_thread(meanwhile))

    return asyncio.run(both())[0]


def test_a_button_gives_its_key_and_a_dismissal_none(notifier):
    assert ask(lambda: notifier.press("Sure")) == "yes"
    assert ask(lambda: notifier.press("Never")) == "no"
    assert ask(notifier.dismiss, "<b>bold</b>") is None
    assert notifier.questions()[-1] == "&lt;b&gt;bold&lt;/b&gt;"


def test_silence_gives_none(notifier, monkeypatch):
    monkeypatch.setattr(prompts, "ANSWER_SECONDS", 1)
    assert ask(lambda: None) is None
    becomes(notifier.showing, 0)


def test_only_the_server_can_answer(notifier, desktop):
    def answer_in_its_place():
        becomes(notifier.showing, 1)
        for number in range(1, 4):  # a new dunst counts from the start
            signal = f"{notifications.SERVICE}.ActionInvoked"
            desktop.run("dbus-send", "--type=signal", notifications.PATH, signal, f"uint32:{number}", "string:yes")
        notifier.press("Never")

    assert ask(answer_in_its_place) == "no"


def test_open_questions_are_bounded_and_withdrawn_when_cancelled(notifier):
    async def flood():
        asker = prompts.Prompts()
        tasks = [asyncio.create_task(asker.ask("A test", str(n), CHOICES)) for n in range(prompts.MOST_OPEN + 1)]
        assert await tasks[-1] is None
        await asyncio.to_thread(becomes, notifier.showing, 1)

    asyncio.run(flood())
    becomes(notifier.showing, 0, seconds=prompts.ANSWER_SECONDS / 2)  # sooner than they would expire
    assert notifier.questions() == ["0"]


def test_a_question_waits_for_the_one_before_it(notifier):
    async def two():
        asker = prompts.Prompts()
        first, second = (asyncio.create_task(asker.ask("A test", body, CHOICES)) for body in "12")
        await asyncio.to_thread(becomes, notifier.showing, 1)
        assert [question["body"] for question in asker.waiting()] == ["1", "2"] and notifier.questions() == ["1"]
        asker.answer(1, "no")
        await asyncio.to_thread(becomes, notifier.questions, ["1", "2"])
        asker.answer(2, "yes")
        return await first, await second

    assert asyncio.run(two()) == ("no", "yes")


def test_questions_are_rate_limited(notifier):
    async def flood():
        asker = prompts.Prompts()
        for number in range(prompts.MOST_PER_MINUTE):
            await asyncio.gather(asker.ask("A test", str(number), CHOICES), asyncio.to_thread(notifier.dismiss))
        return await asker.ask("A test", "one more", CHOICES)

    assert asyncio.run(flood()) is None
    assert len(notifier.questions()) == prompts.MOST_PER_MINUTE


@pytest.mark.parametrize("address", ["unix:path=/absent", "nonsense", "tcp:host=localhost,port=1", "unix:"])
def test_a_desktop_that_cannot_ask_gives_none(monkeypatch, address):
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", address)
    assert ask(lambda: None) is None
