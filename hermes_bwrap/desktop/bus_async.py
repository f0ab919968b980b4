"""A connection to the session bus for one task on the event loop.

jeepney's router is not used: it reads in a task of its own, which fails on a second reply to a call. mako sends one.
"""

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncIterator
from typing import Any

from jeepney import HeaderFields, MatchRule, MessageType, message_bus
from jeepney.io.asyncio import open_dbus_connection

from hermes_bwrap.desktop import bus
from hermes_bwrap.desktop.bus_messages import method_call, values

_MOST_SIGNALS = 64


class Connection:
    """Matches replies to calls, and queues the signals that come in between."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._signals: deque[Any] = deque(maxlen=_MOST_SIGNALS)

    async def send(self, message: Any) -> int:
        """Send a message, and return its serial number."""
        serial: int = next(self._connection.outgoing_serial)
        await self._connection.send(message, serial=serial)
        return serial

    async def request(self, message: Any) -> Any:
        """Send a call, and return the first reply to it, which may be an error."""
        serial = await self.send(message)
        while (reply := await self._receive()).header.fields.get(HeaderFields.reply_serial) != serial:
            pass
        return reply

    async def signal(self) -> Any:
        """Return the next signal, which may have come during an earlier request."""
        while not self._signals:
            await self._receive()
        return self._signals.popleft()

    async def _receive(self) -> Any:
        await asyncio.sleep(0)  # jeepney does not yield while there is more to read
        message = await self._connection.receive()
        if message.header.message_type is MessageType.signal:
            self._signals.append(message)
        return message


async def open_connection(address: str) -> Any:
    """Return jeepney's connection. jeepney can swallow a cancellation meanwhile, which would outlast any time limit."""
    connection, task = await open_dbus_connection(address), asyncio.current_task()
    if task and task.cancelling():
        connection.writer.close()
        raise asyncio.CancelledError
    return connection


@contextlib.asynccontextmanager
async def connect(address: str, seconds: float | None) -> AsyncIterator[Connection]:
    """Open a connection, and raise TimeoutError if it is still in use after `seconds`."""
    async with asyncio.timeout(seconds):
        connection = await open_connection(address)
        with contextlib.closing(connection.writer):  # jeepney's own close would wait for a bus that does not read
            yield Connection(connection)


def owner_changes(name: str) -> Any:
    """Return the rule for the bus's signal that a name has another owner."""
    rule = MatchRule(type="signal", sender=message_bus.bus_name, member="NameOwnerChanged")
    rule.add_arg_condition(0, name)
    return rule


async def call(
    name: str, path: str, method: str, signature: str, *arguments: object, seconds: float, returns: str | None = None
) -> Any:
    """Do the same as `bus.call`, from the event loop."""
    with contextlib.suppress(Exception):
        if where := bus.address():
            async with connect(where, seconds) as connection:
                return values(await connection.request(method_call(name, path, method, signature, *arguments)), returns)
    return None
