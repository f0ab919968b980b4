"""Talk to IBus or Fcitx 5, which both serve IBus's portal on the session bus. The app never gets this connection."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from jeepney import HeaderFields, MatchRule, MessageFlag, MessageType, message_bus

from hermes_bwrap import event_loop
from hermes_bwrap.desktop import bus_async
from hermes_bwrap.desktop.bus_messages import method_call, values

ANSWER_SECONDS = 0.5  # typing waits this long once, and then goes round the input method until it has caught up
_SERVICE, _PATH, _CONTEXT = "org.freedesktop.portal.IBus", "/org/freedesktop/IBus", "org.freedesktop.IBus.InputContext"
_PREEDIT_AND_FOCUS = 9  # the input method draws the candidates itself
_RELEASE = 1 << 30
_MODIFIERS = range(0xFFE1, 0xFFEF)  # as key symbols. An engine passes them on in the middle of a word
_RESET_SECONDS = 0.2
_MOST_UNSENT_BYTES = 1 << 16

Caret = tuple[int, int, int, int]


class Listener(Protocol):
    """Takes what the input method makes of the keys."""

    def insert(self, text: str) -> None: ...
    def show_preedit(self, text: str, cursor: int) -> None: ...
    def keep_preedit(self) -> None: ...
    def press(self, symbol: int, code: int, modifiers: int) -> None: ...


class InputMethod:
    """One input context. It is made again when the input method is started or restarted, and none is started for it."""

    def __init__(self, address: str, listener: Listener, warn: Callable[[str], None]) -> None:
        self._listener, self._warn = listener, warn
        self._connection: Any = None
        self._replies: dict[int, asyncio.Future[Any]] = {}
        self._context: tuple[str, str] | None = None  # its owner and its path
        self._caret: Caret | None = None
        self._preedit = ("", 0)
        self._deaf_until = 0.0
        self._may_have_text = False
        self._overdue: asyncio.Future[Any] | None = None
        self._tasks = asyncio.create_task(self._serve(address)), asyncio.create_task(self._attach_to_each_owner())
        self._owner_changed, self._is_settled = asyncio.Event(), asyncio.Event()

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    def is_absent(self) -> bool:
        return self._is_settled.is_set() and not self._context

    def focus(self, caret: Caret | None) -> None:
        """Say where on the screen the caret is, or that no text field has the focus."""
        before, self._caret = self._caret, caret
        if caret and caret != before:
            self._tell("SetCursorLocation", "iiii", *caret)
        if bool(caret) != bool(before):
            self._tell("FocusIn" if caret else "FocusOut")

    def reset(self) -> None:
        """Drop what is being composed. Some engines insert it then, which the app has done already."""
        self._deaf_until = time.monotonic() + _RESET_SECONDS
        self._tell("Reset")

    def takes(self, symbol: int, code: int, state: int, is_press: bool) -> Awaitable[bool] | None:
        """Offer a key. Unless None is returned, the result says whether the app is to be spared it."""
        if not self._caret or self._overdue:
            return None
        if is_press:
            return self._takes(symbol, code, state)
        self._tell("ProcessKeyEvent", "uuu", symbol, code, state | _RELEASE)
        return None

    async def _takes(self, *key: int) -> bool:
        reply = None
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                await self._is_settled.wait()
                if not self._context:
                    return False
                self._deaf_until = 0
                reply = self._call(method_call(*self._context, f"{_CONTEXT}.ProcessKeyEvent", "uuu", *key))
                is_taken = bool(values(await asyncio.shield(reply), "b")[0])
                self._may_have_text |= is_taken
                if self._may_have_text and not is_taken:
                    # Fcitx sends the word that this key has ended only after its reply.
                    reply = self._call(method_call(*self._context, "org.freedesktop.DBus.Peer.Ping", ""))
                    await asyncio.shield(reply)
                    self._may_have_text = key[0] in _MODIFIERS
                return is_taken
        except TimeoutError:
            self._is_settled.set()
            if reply:
                self._warn("The input method does not answer, so keys go straight to the app until it does.")
                self._listener.keep_preedit()
                self._overdue = reply
                reply.add_done_callback(self._caught_up)
        except Exception:  # a service can answer anything
            return False
        return False

    def _caught_up(self, _reply: object) -> None:
        self._overdue = None
        self.reset()

    def _tell(self, member: str, signature: str = "", *arguments: int) -> None:
        if self._context:
            message = method_call(*self._context, f"{_CONTEXT}.{member}", signature, *arguments)
            message.header.flags |= MessageFlag.no_reply_expected
            self._send(message)

    def _call(self, message: Any) -> asyncio.Future[Any]:
        reply = self._replies[self._send(message)] = asyncio.get_running_loop().create_future()
        return reply

    def _send(self, message: Any) -> int:
        serial, writer = next(self._connection.outgoing_serial), self._connection.writer
        if not writer.is_closing() and writer.transport.get_write_buffer_size() < _MOST_UNSENT_BYTES:
            writer.write(message.serialise(serial))
        return int(serial)

    async def _serve(self, address: str) -> None:
        with contextlib.suppress(Exception):  # the bus has gone, or was never there
            self._connection = await bus_async.open_connection(address)
            with contextlib.closing(self._connection.writer):
                for rule in (bus_async.owner_changes(_SERVICE), MatchRule(type="signal", sender=_SERVICE)):
                    self._send(message_bus.AddMatch(rule))
                self._owner_changed.set()
                while True:
                    self._take(await self._connection.receive())
                    await asyncio.sleep(0)  # jeepney does not yield while there is more to read
        self._detach()
        self._is_settled.set()

    def _detach(self) -> None:
        self._context = None
        self._listener.keep_preedit()
        while self._replies:
            event_loop.finish(self._replies.popitem()[1], None)

    async def _attach_to_each_owner(self) -> None:
        while await self._owner_changed.wait():
            self._owner_changed.clear()
            with contextlib.suppress(Exception):
                (owner,) = values(await self._call(message_bus.GetNameOwner(_SERVICE)), "s")
                create = method_call(
                    owner, _PATH, "org.freedesktop.IBus.Portal.CreateInputContext", "s", "hermes-bwrap"
                )
                self._context = owner, values(await self._call(create), "o")[0]
                self._tell("SetCapabilities", "u", _PREEDIT_AND_FOCUS)
                caret, self._caret = self._caret, None
                self.focus(caret)
            self._is_settled.set()

    def _take(self, message: Any) -> None:
        fields = message.header.fields
        sender, member = fields.get(HeaderFields.sender), fields.get(HeaderFields.member)
        if message.header.message_type is not MessageType.signal:
            if reply := self._replies.pop(fields.get(HeaderFields.reply_serial), None):
                event_loop.finish(reply, message)
        elif (sender, member) == (message_bus.bus_name, "NameOwnerChanged"):
            self._detach()
            self._owner_changed.set()
        elif (sender, fields.get(HeaderFields.path)) == self._context and self._is_listening():
            self._on_signal(member, message.body)

    def _is_listening(self) -> bool:
        return bool(self._caret) and not self._overdue and time.monotonic() >= self._deaf_until

    def _on_signal(self, member: str, body: tuple[Any, ...]) -> None:
        match member, body:
            case "CommitText", [(_, ("IBusText", _, str(text), *_))]:
                self._listener.insert(text)
            case "UpdatePreeditText", [(_, ("IBusText", _, str(text), *_)), int(cursor), is_visible, *_]:
                self._preedit = (text, cursor)
                self._listener.show_preedit(text if is_visible else "", cursor)
            case "ShowPreeditText", _:
                self._listener.show_preedit(*self._preedit)
            case "HidePreeditText", _:
                self._listener.show_preedit("", 0)
            case "ForwardKeyEvent", [int(symbol), int(code), int(state)] if not state & _RELEASE:
                self._listener.press(symbol, code & 0xFF, state & 0xFF)
