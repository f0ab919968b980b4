"""Another X client on verify's private screen, which acts as the user: it copies, pastes, types and clicks."""

import asyncio
import secrets
from collections.abc import Mapping

from Xlib import XK, X
from Xlib.protocol import event as events

from hermes_bwrap.display.host.interface import Window
from hermes_bwrap.display.host.selections import XSelection
from hermes_bwrap.display.selection_bridge import FILES
from hermes_bwrap.proof.verify.private_screen import PrivateScreen

SECONDS = 8
_SELECTIONS = ("CLIPBOARD", "PRIMARY", "XdndSelection")


class XTestClient:
    """A client with a window and selections of its own, which fakes input through XTEST."""

    def __init__(self, screen: PrivateScreen) -> None:
        self.server = screen.connect()
        self.requests: set[int] = set()  # atoms in what a window manager would have been sent
        self._launcher = screen.server
        self._selections = {name: XSelection(self.server, name, lambda: None) for name in _SELECTIONS}
        self.window = self.server.hidden_window(X.KeyPressMask)
        self.window.map()
        self.server.root.change_attributes(event_mask=X.SubstructureNotifyMask)
        self.server.on(X.ClientMessage, lambda event: self.requests.update([event.client_type, event.data[1][1]]))

    async def settle(self) -> None:
        """Wait until the launcher and this client have each handled what the other did."""
        for server in (self.server, self._launcher, self.server):
            server.display.sync()
            await asyncio.sleep(0)

    def forget_requests(self) -> None:
        self.requests.clear()

    def has_seen_request(self, atom: str) -> bool:
        return self.server.atom(atom) in self.requests

    def pixel(self, window: Window, x: int, y: int) -> int:
        return int.from_bytes(self.server.window(window.id).get_image(x, y, 1, 1, X.ZPixmap, 0xFFFFFF).data, "little")

    def title(self, window: Window) -> str:
        return bytes(self.server.value(self.server.window(window.id), "_NET_WM_NAME")).decode(errors="replace")

    async def copy(self, selection: str) -> str:
        secret = secrets.token_hex(8)
        await self.own(selection, {"UTF8_STRING": secret.encode()})
        return secret

    async def own(self, selection: str, content: Mapping[str, bytes]) -> None:
        self._selections[selection].own(content)
        await self.settle()

    async def has(self, selection: str, target: str) -> bool:
        return bool(await self._selections[selection].targets([target], SECONDS))

    async def drag(self, window: Window, uri_list: bytes) -> None:
        """Hold a list of files over the window."""
        await self.own("XdndSelection", {FILES: uri_list})
        await self._tell(window, "XdndEnter", self.server.atom(FILES))
        await self._tell(window, "XdndPosition", 0)

    async def drop(self, window: Window) -> None:
        await self._tell(window, "XdndDrop", X.CurrentTime)

    async def _tell(self, window: Window, message: str, number: int) -> None:
        target, data = self.server.window(window.id), (32, [self.window.id, 0, number, 0, 0])
        target.send_event(events.ClientMessage(window=target, client_type=self.server.atom(message), data=data))
        await self.settle()

    def is_shown(self, window: Window) -> bool:
        return bool(self.server.window(window.id).get_attributes().map_state == X.IsViewable)

    def count_children(self, window: Window) -> int:
        return len(self.server.window(window.id).query_tree().children)

    async def send_key(self, window: Window, name: str) -> None:
        """Send a key as a program can."""
        target, code = self.server.window(window.id), self.server.display.keysym_to_keycode(XK.string_to_keysym(name))
        fields = dict.fromkeys(("time", "child", "same_screen", "state", "root_x", "root_y", "event_x", "event_y"), 0)
        for kind in (events.KeyPress, events.KeyRelease):
            target.send_event(kind(root=self.server.root, window=target, detail=code, **fields))
        await self.settle()

    async def paste(self, selection: str) -> str:
        return (await self._selections[selection].read("UTF8_STRING", SECONDS)).decode(errors="replace")

    async def focus(self, window: Window) -> None:
        self.server.display.set_input_focus(window.id, X.RevertToNone, X.CurrentTime)
        await self.settle()

    async def type(self, *names: str) -> int:
        """Press and release one chord, and return the keycode of its last key."""
        codes = [self.server.display.keysym_to_keycode(XK.string_to_keysym(name)) for name in names]
        for kind, order in ((X.KeyPress, codes), (X.KeyRelease, codes[::-1])):
            for code in order:
                self.server.display.xtest_fake_input(kind, code)
        await self.settle()
        return int(codes[-1])

    async def click(self, x: int, y: int, button: int) -> None:
        self.server.display.xtest_fake_input(X.MotionNotify, x=x, y=y)
        for kind in (X.ButtonPress, X.ButtonRelease):
            self.server.display.xtest_fake_input(kind, button)
        await self.settle()
