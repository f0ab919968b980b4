"""Show an app's notifications. Only a title and a body leave the sandbox: no id, action, icon or hint."""

import re
import socket

from hermes_bwrap.desktop import bus_async, socket_server
from hermes_bwrap.desktop.notifications import GET_CAPABILITIES, NOTIFY, SECONDS, content, has_markup
from hermes_bwrap.desktop.rate_limit import RateLimit
from hermes_bwrap.text import one_line

MARK = "[sandboxed]"  # as on its windows. None of the launcher's own notifications starts with it.
MAX_BYTES = 4096
MAX_TITLE = 100
MAX_BODY = 400
MOST_PER_MINUTE = 10

_WORD_JOINER = "\u2060"
_INSIDE_A_LINK = re.compile(r"(?=:/)|(?<=mailto)(?=:)|(?<=www)(?=\.)", re.IGNORECASE)


class AppNotifications:
    """Shows one app's notifications on the desktop, marked as sandboxed and at a limited rate."""

    def __init__(self, profile_name: str) -> None:
        self._name = profile_name
        self._rate_limit = RateLimit(MOST_PER_MINUTE, 60)

    async def serve(self, connection: socket.socket) -> None:
        """Read one request and show it. A request is the title, a NUL and the body."""
        untrusted_text = (await socket_server.request(connection, MAX_BYTES)).decode(errors="replace")
        if not self._rate_limit.take():
            return
        untrusted_title, _, untrusted_body = untrusted_text.partition("\0")
        sender = f"{MARK} {self._name}"
        summary, body = f"{sender}: {plain(untrusted_title, MAX_TITLE)}", plain(untrusted_body, MAX_BODY)
        markup = has_markup(await bus_async.call(*GET_CAPABILITIES, seconds=SECONDS, returns="as"))
        await bus_async.call(*NOTIFY, *content(sender, "", summary, body, markup), seconds=SECONDS)


def plain(untrusted_text: str, limit: int) -> str:
    """Return the text with no clickable link, and as one line so that it cannot fake a second notification."""
    # Servers make what looks like a URL clickable, which would be a way around the checks on links.
    return _INSIDE_A_LINK.sub(_WORD_JOINER, one_line(untrusted_text, limit))
