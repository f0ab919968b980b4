"""Show that a launch runs with no window: as a tray icon, or where the desktop has no tray as one notification."""

import asyncio
import contextlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from jeepney import HeaderFields, MatchRule, MessageType, message_bus, new_error, new_method_return

from hermes_bwrap.desktop import bus, bus_async, notifications
from hermes_bwrap.desktop.bus_messages import method_call, values

ANSWER_SECONDS = 5
_WATCHER, _WATCHER_PATH = "org.kde.StatusNotifierWatcher", "/StatusNotifierWatcher"
_MENU, _MENU_PATH = "com.canonical.dbusmenu", "/Menu"
_NEVER_EXPIRES = 0
_DISMISSED = 2  # why a notification was closed: the user has seen it
_RESIDENT = {"resident": ("b", True)}  # it outlasts a click on Panel


class Tray(NamedTuple):
    """What to show. The first action is also that of a click on the icon."""

    name: str
    title: str
    advice: str  # for a notification with no buttons
    icon: tuple[int, int, bytes]  # its width, its height, and rows of big-endian ARGB
    actions: Mapping[str, Callable[[], None]]  # by label


async def show(tray: Tray, patience: float) -> None:
    """Show it until cancelled. Return if the desktop shows neither for `patience` seconds, or the bus goes."""
    with contextlib.suppress(Exception):  # a service can answer anything
        if address := bus.address():
            async with asyncio.timeout(ANSWER_SECONDS):
                connection = await bus_async.open_connection(address)
            with contextlib.closing(connection.writer):
                await _Indicator(connection, tray).run(patience)


class _Indicator:
    def __init__(self, connection: Any, tray: Tray) -> None:
        self._connection, self._tray = connection, tray
        self._replies: dict[int, asyncio.Future[Any]] = {}
        self._services_changed = asyncio.Event()
        self._notification: tuple[str, int] | None = None  # its server and its number
        self._has_expired = False

    async def run(self, patience: float) -> None:
        async with asyncio.TaskGroup() as tasks:
            reading = tasks.create_task(self._read())
            rules = [*map(bus_async.owner_changes, (_WATCHER, notifications.SERVICE))]
            for rule in (
                *rules,
                *(MatchRule(type="signal", sender=name) for name in (_WATCHER, notifications.SERVICE)),
            ):
                self._send(message_bus.AddMatch(rule))
            try:
                await self._stay_visible(patience)
            finally:
                self._withdraw_notification()
                reading.cancel()

    async def _stay_visible(self, patience: float) -> None:
        while True:
            self._services_changed.clear()
            if has_icon := await self._register():
                self._withdraw_notification()
            is_visible = has_icon or self._notification or (not self._has_expired and await self._notify())
            try:
                async with asyncio.timeout(None if is_visible else patience):
                    await self._services_changed.wait()
            except TimeoutError:
                return

    async def _register(self) -> bool:
        with contextlib.suppress(Exception):
            get = ("org.freedesktop.DBus.Properties.Get", "ss", _WATCHER, "IsStatusNotifierHostRegistered")
            if values(await self._call(_WATCHER, _WATCHER_PATH, *get), "v")[0][1]:
                register = (f"{_WATCHER}.RegisterStatusNotifierItem", "s", self._connection.unique_name)
                values(await self._call(_WATCHER, _WATCHER_PATH, *register), "")
                return True
        return False

    async def _notify(self) -> bool:
        with contextlib.suppress(Exception):
            markup = notifications.has_markup((await self._call(*notifications.GET_CAPABILITIES)).body)
            labels = [*self._tray.actions]
            actions = ["default", labels[0], *(word for label in labels[1:] for word in (label, label))]
            texts = ("hermes-bwrap", "security-high", self._tray.title, self._tray.advice)
            reply = await self._call(
                *notifications.NOTIFY, *notifications.content(*texts, markup, actions, _NEVER_EXPIRES, _RESIDENT)
            )
            self._notification = reply.header.fields[HeaderFields.sender], values(reply, "u")[0]
        return self._notification is not None

    def _withdraw_notification(self) -> None:
        if self._notification:
            (server, number), self._notification = self._notification, None
            self._send(
                method_call(server, notifications.PATH, f"{notifications.SERVICE}.CloseNotification", "u", number)
            )

    def _send(self, message: Any) -> int:
        self._connection.writer.write(message.serialise(serial := next(self._connection.outgoing_serial)))
        return int(serial)

    async def _call(self, *call: Any) -> Any:
        reply = self._replies[self._send(method_call(*call))] = asyncio.get_running_loop().create_future()
        async with asyncio.timeout(ANSWER_SECONDS):
            return await reply

    async def _read(self) -> None:
        while message := await self._connection.receive():
            fields, kind = message.header.fields, message.header.message_type
            if kind is MessageType.method_call:
                self._send(self._answer(message))
            elif kind is MessageType.signal:
                self._on_signal(fields.get(HeaderFields.sender), fields.get(HeaderFields.member), message.body)
            elif (reply := self._replies.pop(fields.get(HeaderFields.reply_serial), None)) and not reply.done():
                reply.set_result(message)
            await asyncio.sleep(0)  # jeepney does not yield while there is more to read

    def _on_signal(self, sender: str, member: str, body: tuple[Any, ...]) -> None:
        match member, body:
            case "ActionInvoked", [number, str(key)] if (sender, number) == self._notification:
                self._act(1 if key not in self._tray.actions else [*self._tray.actions].index(key) + 1)
            case "NotificationClosed", [number, why] if (sender, number) == self._notification and why != _DISMISSED:
                self._notification, self._has_expired = None, True
                self._services_changed.set()
            case "NameOwnerChanged", [_, old_owner, _] if sender == message_bus.bus_name:
                if self._notification and self._notification[0] == old_owner:
                    self._notification = None
                self._services_changed.set()
            case "StatusNotifierHostRegistered" | "StatusNotifierHostUnregistered", _:
                self._services_changed.set()

    def _act(self, number: int) -> None:
        """Carry out the action of this number, from 1, after the reply: it may end this task."""
        if 0 < number <= len(self._tray.actions):
            asyncio.get_running_loop().call_soon([*self._tray.actions.values()][number - 1])

    def _answer(self, call: Any) -> Any:
        """Serve the icon and its menu."""
        entries = [(number, {"label": ("s", label)}) for number, label in enumerate(self._tray.actions, 1)]
        match call.header.fields.get(HeaderFields.member), call.body:
            case "GetAll", [interface]:
                return new_method_return(call, "a{sv}", (self._properties(interface),))
            case "Get", [interface, str(name)] if name in self._properties(interface):
                return new_method_return(call, "v", (self._properties(interface)[name],))
            case "GetLayout", [parent, *_]:
                children: list[object] = [("(ia{sv}av)", (*entry, [])) for entry in entries if parent == 0]
                return new_method_return(
                    call, "u(ia{sv}av)", (1, (0, {"children-display": ("s", "submenu")}, children))
                )
            case "GetGroupProperties", _:
                return new_method_return(call, "a(ia{sv})", (entries,))
            case "AboutToShow", _:
                return new_method_return(call, "b", (False,))
            case "Activate", _:
                self._act(1)
            case "Event", [int(number), event, *_]:
                self._act(number if event == "clicked" else 0)
            case _:
                return new_error(call, "org.freedesktop.DBus.Error.UnknownMethod")
        return new_method_return(call)

    def _properties(self, interface: object) -> dict[str, tuple[str, object]]:
        if interface == _MENU:
            return {"Version": ("u", 2), "Status": ("s", "normal")}  # from 3 on, events may come in groups
        texts = {"Category": "ApplicationStatus", "Id": self._tray.name, "Title": self._tray.title, "Status": "Active"}
        return {
            **{name: ("s", text) for name, text in (*texts.items(), ("IconName", ""))},
            "IconPixmap": ("a(iiay)", [self._tray.icon]),
            "ToolTip": ("(sa(iiay)ss)", ("", [], self._tray.title, "")),
            "ItemIsMenu": ("b", False),
            "Menu": ("o", _MENU_PATH),
        }
