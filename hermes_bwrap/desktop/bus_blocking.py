"""A blocking connection to the session bus on which every wait has a time limit."""

from typing import Any

from jeepney.bus import get_bus
from jeepney.io.blocking import DBusConnection, prep_socket

from hermes_bwrap.desktop.bus_messages import method_call, values

SIGNAL_SECONDS = 300  # a signal may have to wait for the user, who is typing the keyring's password


class Connection(DBusConnection):  # type: ignore[misc]
    """Waits `seconds` for each reply. jeepney's greeting to the bus and secretstorage's calls would wait for ever."""

    def __init__(self, address: str, seconds: float) -> None:
        self._seconds = seconds
        sock = prep_socket(get_bus(address), timeout=seconds)
        sock.settimeout(seconds)
        try:
            super().__init__(sock)
        except BaseException:
            sock.close()
            raise

    def call(self, name: str, path: str, method: str, signature: str, *arguments: object, returns: str | None) -> Any:
        """Make a call, and return the values of its reply."""
        return values(self.send_and_get_reply(method_call(name, path, method, signature, *arguments)), returns)

    def send_and_get_reply(self, message: Any, *, timeout: float | None = None) -> Any:
        return super().send_and_get_reply(message, timeout=self._seconds if timeout is None else timeout)

    def recv_until_filtered(self, queue: Any, *, timeout: float | None = None) -> Any:
        return super().recv_until_filtered(queue, timeout=SIGNAL_SECONDS if timeout is None else timeout)
