"""Start-up notification: the busy cursor between a click on a menu entry and the window."""

import re

from Xlib import X
from Xlib.protocol import event

from hermes_bwrap.display.host.connection import XConnection

_CHUNK_BYTES = 20


def click_time(startup_id: str) -> int:
    """Return the X server time in a start-up id, or CurrentTime if it has none."""
    found = re.search(r"_TIME([0-9]{1,10})$", startup_id)
    return int(found[1]) & 0xFFFFFFFF if found else X.CurrentTime


def finish(server: XConnection, startup_id: str) -> None:
    """Tell the desktop that the start is complete, which ends the busy cursor."""
    if not startup_id:
        return
    quoted = re.sub(r'([\\"])', r"\\\1", startup_id)
    message = f'remove: ID="{quoted}"\0'.encode(errors="replace")
    sender = server.hidden_window()
    for start in range(0, len(message), _CHUNK_BYTES):
        kind = server.atom("_NET_STARTUP_INFO" if start else "_NET_STARTUP_INFO_BEGIN")
        data = (8, message[start : start + _CHUNK_BYTES].ljust(_CHUNK_BYTES, b"\0"))
        chunk = event.ClientMessage(window=sender, client_type=kind, data=data)
        server.root.send_event(chunk, event_mask=X.PropertyChangeMask)
    sender.destroy()
