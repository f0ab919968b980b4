"""Show an app's notifications. Only a title and a body cross over: no id, action, icon or hint."""

import re
import socket
import unicodedata

from hermes_bwrap.desktop import bus, counter
from hermes_bwrap.desktop.allowance import Allowance
from hermes_bwrap.desktop.notifications import GET_CAPABILITIES, NOTIFY, SECONDS, content, has_markup

MARK = "[sandboxed]"  # as on its windows. None of the launcher's own notifications starts with it.
MAX_BYTES = 4096
MAX_TITLE = 100
MAX_BODY = 400
MOST_PER_MINUTE = 10

_INVISIBLE = ("Cc", "Cf", "Cs")
_JOINERS = "\u200c\u200d"  # format characters that emoji and several scripts need
_WORD_JOINER = "\u2060"
_INSIDE_A_LINK = re.compile(r"(?=:/)|(?<=mailto)(?=:)|(?<=www)(?=\.)", re.IGNORECASE)


class AppNotifications:
    def __init__(self, profile_name: str) -> None:
        self._name = profile_name
        self._allowance = Allowance(MOST_PER_MINUTE, 60)

    async def serve(self, connection: socket.socket) -> None:
        """A request is the title, a NUL and the body."""
        untrusted_text = (await counter.request(connection, MAX_BYTES)).decode(errors="replace")
        if not self._allowance.take():
            return
        untrusted_title, _, untrusted_body = untrusted_text.partition("\0")
        sender = f"{MARK} {self._name}"
        summary, body = f"{sender}: {plain(untrusted_title, MAX_TITLE)}", plain(untrusted_body, MAX_BODY)
        markup = has_markup(await bus.tell(*GET_CAPABILITIES, seconds=SECONDS, returns="as"))
        await bus.tell(*NOTIFY, *content(sender, "", summary, body, markup), seconds=SECONDS)


def plain(untrusted_text: str, limit: int) -> str:
    """One line, so that it cannot draw a second notification below its own."""
    spaced = (" " if character.isspace() else character for character in untrusted_text)
    text = " ".join("".join(c for c in spaced if c in _JOINERS or unicodedata.category(c) not in _INVISIBLE).split())
    text = text if len(text) <= limit else text[: limit - 1] + "…"
    # Servers make what looks like a URL clickable, which would be a way around the checks on links.
    return _INSIDE_A_LINK.sub(_WORD_JOINER, text)
