"""Show desktop notifications."""

import threading
from collections.abc import Mapping, Sequence

from hermes_bwrap.desktop import bus

SERVICE = "org.freedesktop.Notifications"
PATH = "/org/freedesktop/Notifications"
GET_CAPABILITIES = (SERVICE, PATH, f"{SERVICE}.GetCapabilities", "")
GET_SERVER_INFORMATION = (SERVICE, PATH, f"{SERVICE}.GetServerInformation", "")
NOTIFY = (SERVICE, PATH, f"{SERVICE}.Notify", "susssasa{sv}i")
SECONDS = 2

_MARKUP = ("body-markup", "body-hyperlinks", "body-images")
_DEFAULT_TIME = -1
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def notify(summary: str, body: str) -> None:
    """Show a warning of the launcher's, if the desktop can. It blocks, so it is not for the event loop."""
    markup = has_markup(bus.call(*GET_CAPABILITIES, seconds=SECONDS, returns="as"))
    bus.call(*NOTIFY, *content("hermes-bwrap", "dialog-warning", summary, body, markup), seconds=SECONDS)


def notify_on_a_thread(summary: str, body: str) -> None:
    """Do the same as `notify`, and return at once."""
    threading.Thread(target=notify, args=(summary, body), daemon=True).start()


def has_markup(capabilities_reply: object) -> bool:
    """Return whether the server reads a body as markup. If it did not answer, assume that it does."""
    match capabilities_reply:
        case [list(names)]:
            return any(name in names for name in _MARKUP)
    return True


def content(
    sender: str,
    icon: str,
    summary: str,
    body: str,
    markup: bool,
    actions: Sequence[str] = (),
    milliseconds: int = _DEFAULT_TIME,
    hints: Mapping[str, object] | None = None,
) -> tuple[object, ...]:
    """Return the arguments of Notify that show these texts as they are. D-Bus carries no NUL, and only UTF-8."""
    summary, body = (text.encode(errors="replace").decode().replace("\0", "") for text in (summary, body))
    if markup:
        body = body.translate(_ENTITIES)
    return sender, 0, icon, summary, body, list(actions), hints or {}, milliseconds
