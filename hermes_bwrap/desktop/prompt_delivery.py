"""Show a question where it can be answered: as a notification if the desktop draws its buttons, or in our window."""

import asyncio
import contextlib
from collections.abc import Collection

from hermes_bwrap import event_loop
from hermes_bwrap.desktop import bus, prompt_notification, prompt_window
from hermes_bwrap.desktop.prompts import KeepOnTop, Question

_MOST_BUTTONS = 3  # GNOME draws no more
_NO_BUTTONS = "If this has no buttons, use the notification's menu, or install what `hermes-bwrap doctor` names."


async def ask(
    question: Question,
    seconds: int,
    answered: asyncio.Future[str | None],
    earlier: Collection[asyncio.Future[str | None]],
    keep_on_top: KeepOnTop,
) -> str | None:
    """Return the chosen key or None. The question is withdrawn if `answered` gets a result from elsewhere.

    It is shown when the `earlier` ones have their results, or a sandbox could cover one question with the next.
    """

    async def show() -> None:
        choice = None
        if earlier:
            await asyncio.wait(earlier)
        with contextlib.suppress(Exception):  # whatever the desktop does, only this question fails
            async with asyncio.timeout(seconds) as timeout:
                choice = await _show(question, seconds, timeout, keep_on_top)
        event_loop.finish(answered, choice)

    async with asyncio.TaskGroup() as tasks:
        showing = tasks.create_task(show())
        choice = await answered
        showing.cancel()
    return choice


async def _show(question: Question, seconds: int, timeout: asyncio.Timeout, keep_on_top: KeepOnTop) -> str | None:
    address = bus.address()
    draws_buttons = await prompt_notification.draws_buttons()
    # A notification cuts a long text, and could not set the agent's words apart from ours.
    is_notified = draws_buttons and not question.untrusted_reason and len(question.choices) <= _MOST_BUTTONS
    if address and is_notified:
        with contextlib.suppress(Exception):
            choice = await prompt_notification.ask(address, question, seconds, has_buttons=True)
            if choice != prompt_notification.UNCLEAR:
                return choice
            timeout.reschedule(asyncio.get_running_loop().time() + seconds)
    with contextlib.suppress(OSError):
        return await prompt_window.ask(question, keep_on_top)
    if address and not is_notified:
        question = question if draws_buttons else question._replace(body=f"{question.body}\n{_NO_BUTTONS}")
        choice = await prompt_notification.ask(address, question, seconds, has_buttons=draws_buttons)
        return choice if choice in question.choices else None
    return None
