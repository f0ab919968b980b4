"""Ask the user a question in a desktop notification."""

import contextlib
import time
from collections import deque
from collections.abc import Mapping
from typing import TYPE_CHECKING

from hermes_bwrap.desktop import bus
from hermes_bwrap.desktop.notifications import GET_CAPABILITIES, NOTIFY, PATH, SERVICE, content, has_markup

if TYPE_CHECKING:
    from hermes_bwrap.desktop.bus_async import Connection

ANSWER_SECONDS = 30
MOST_OPEN = 3
MOST_PER_MINUTE = 10


class Prompts:
    """Silence, a dismissal, a desktop that cannot ask, and too many questions all give None."""

    def __init__(self) -> None:
        self._open = 0
        self._asked: deque[float] = deque(maxlen=MOST_PER_MINUTE)

    def is_busy(self) -> bool:
        """Whether a question would be dropped for being one too many."""
        too_often = len(self._asked) == MOST_PER_MINUTE and time.monotonic() - self._asked[0] < 60
        return too_often or self._open >= MOST_OPEN

    async def ask(self, summary: str, body: str, choices: Mapping[str, str]) -> str | None:
        """The key of the chosen label."""
        if self.is_busy() or not (address := bus.address()):
            return None
        from hermes_bwrap.desktop.bus_async import connect

        self._asked.append(time.monotonic())
        self._open += 1
        try:
            async with connect(address, ANSWER_SECONDS) as connection:
                return await _converse(connection, summary, body, choices)
        except Exception:  # whatever the bus or the server does, it costs only this question
            return None
        finally:
            self._open -= 1


async def _converse(connection: "Connection", summary: str, body: str, choices: Mapping[str, str]) -> str | None:
    from jeepney import HeaderFields, MatchRule, message_bus

    reply = await connection.request(bus.method_call(*GET_CAPABILITIES))
    (capabilities,) = bus.values(reply, "as")
    if "actions" not in capabilities:
        return None
    # Only the server's own word counts: anyone on the bus can send a signal of that name.
    answers = MatchRule(type="signal", sender=reply.header.fields[HeaderFields.sender], interface=SERVICE, path=PATH)
    await connection.request(message_bus.AddMatch(answers))
    actions = [word for choice in choices.items() for word in choice]
    markup = has_markup(reply.body)
    question = content("hermes-bwrap", "dialog-question", summary, body, markup, actions, ANSWER_SECONDS * 1000)
    (number,) = bus.values(await connection.request(bus.method_call(*NOTIFY, *question)), "u")
    try:
        while True:
            signal = await connection.signal()
            if answers.matches(signal) and signal.body[:1] == (number,):
                match signal.header.fields[HeaderFields.member], *signal.body[1:]:
                    case "ActionInvoked", str(key):
                        return key if key in choices else None
                    case "NotificationClosed", *_:
                        return None
    finally:
        with contextlib.suppress(OSError):
            await connection.send(bus.method_call(SERVICE, PATH, f"{SERVICE}.CloseNotification", "u", number))
