"""Show a question as a desktop notification with buttons, and wait for the answer."""

import contextlib
from collections.abc import Mapping

from jeepney import HeaderFields, MatchRule, message_bus

from hermes_bwrap.desktop.bus_async import Connection, connect
from hermes_bwrap.desktop.bus_messages import method_call, values
from hermes_bwrap.desktop.notifications import GET_CAPABILITIES, NOTIFY, PATH, SERVICE, content, has_markup


async def ask(address: str, summary: str, body: str, choices: Mapping[str, str], seconds: int) -> str | None:
    """Return the key of the chosen button, or None. Raises if the bus or the server fails, or the time runs out."""
    async with connect(address, seconds) as connection:
        return await _show_and_wait(connection, summary, body, choices, seconds)


async def _show_and_wait(
    connection: Connection, summary: str, body: str, choices: Mapping[str, str], seconds: int
) -> str | None:
    reply = await connection.request(method_call(*GET_CAPABILITIES))
    (capabilities,) = values(reply, "as")
    if "actions" not in capabilities:
        return None
    # Only the server's own signal counts: anyone on the bus can send a signal of that name.
    answers = MatchRule(type="signal", sender=reply.header.fields[HeaderFields.sender], interface=SERVICE, path=PATH)
    await connection.request(message_bus.AddMatch(answers))
    actions = [word for choice in choices.items() for word in choice]
    markup = has_markup(reply.body)
    question = content("hermes-bwrap", "dialog-question", summary, body, markup, actions, seconds * 1000)
    (number,) = values(await connection.request(method_call(*NOTIFY, *question)), "u")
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
            await connection.send(method_call(SERVICE, PATH, f"{SERVICE}.CloseNotification", "u", number))
