"""Show a question as a desktop notification with buttons, and wait for the answer."""

import contextlib
import time

from jeepney import HeaderFields, MatchRule, message_bus

from hermes_bwrap.desktop.bus_async import Connection, call, connect
from hermes_bwrap.desktop.bus_messages import method_call, values
from hermes_bwrap.desktop.notifications import (
    GET_CAPABILITIES,
    GET_SERVER_INFORMATION,
    NOTIFY,
    PATH,
    SECONDS,
    SERVICE,
    content,
    has_markup,
)
from hermes_bwrap.desktop.prompts import Question

# Others, such as dunst and mako, claim actions and draw no buttons.
DRAWING_BUTTONS = ("gnome-shell", "Plasma", "Xfce Notify Daemon")
UNCLEAR = "default"  # the key of a click on the text
READING_SECONDS = 1  # an earlier click may have been meant for what lay under the notification
_CRITICAL = {"urgency": ("y", 2)}  # shown under Do Not Disturb and in full screen, and on GNOME with its buttons


async def draws_buttons() -> bool:
    server = await call(*GET_SERVER_INFORMATION, seconds=SECONDS, returns="ssss")
    return server is not None and server[0] in DRAWING_BUTTONS


async def ask(address: str, question: Question, seconds: int, *, has_buttons: bool) -> str | None:
    """Return the chosen key, UNCLEAR, or None. Raises if the bus or the server fails, or the time runs out."""
    async with connect(address, seconds) as connection:
        return await _show_and_wait(connection, question, seconds, has_buttons)


async def _show_and_wait(connection: Connection, question: Question, seconds: int, has_buttons: bool) -> str | None:
    reply = await connection.request(method_call(*GET_CAPABILITIES))
    (capabilities,) = values(reply, "as")
    if "actions" not in capabilities:
        return UNCLEAR
    # Only the server's own signal counts: anyone on the bus can send a signal of that name.
    answers = MatchRule(type="signal", sender=reply.header.fields[HeaderFields.sender], interface=SERVICE, path=PATH)
    await connection.request(message_bus.AddMatch(answers))
    summary, body, choices, untrusted_reason = question
    actions = [word for choice in choices.items() for word in choice] + ([UNCLEAR, "Show"] if has_buttons else [])
    body += untrusted_reason and f"\nThe agent's own words, which may be untrue: {untrusted_reason}"
    markup = has_markup(reply.body)
    notification = content("hermes-bwrap", "dialog-question", summary, body, markup, actions, seconds * 1000, _CRITICAL)
    (number,) = values(await connection.request(method_call(*NOTIFY, *notification)), "u")
    shown_at = time.monotonic()
    try:
        while True:
            signal = await connection.signal()
            if answers.matches(signal) and signal.body[:1] == (number,):
                is_early = has_buttons and time.monotonic() - shown_at < READING_SECONDS
                match signal.header.fields[HeaderFields.member], *signal.body[1:]:
                    case "ActionInvoked", str(key):
                        return key if key in choices and not is_early else UNCLEAR
                    case "NotificationClosed", *_:
                        return UNCLEAR if is_early else None
    finally:
        with contextlib.suppress(OSError):
            await connection.send(method_call(SERVICE, PATH, f"{SERVICE}.CloseNotification", "u", number))
