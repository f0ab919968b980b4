"""Another X client on verify's private screen, which acts as the user: it copies, pastes, types and clicks."""

import asyncio
import secrets

from Xlib import XK, X

from hermes_bwrap.display.host.interface import Window
from hermes_bwrap.display.host.selections import XSelection
from hermes_bwrap.proof.verify.private_screen import PrivateScreen

SECONDS = 8


class XTestClient:
    """A client with a window and selections of its own, which fakes input through XTEST."""

    def __init__(self, screen: PrivateScreen) -> None:
        self.server = screen.connect()
        self.requests: set[int] = set()  # atoms in what a window manager would have been sent
        self._launcher = screen.server
        self._selections = {name: XSelection(self.server, name, lambda: None) for name in ("CLIPBOARD", "PRIMARY")}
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
        self._selections[selection].own({"UTF8_STRING": secret.encode()})
        await self.settle()
        return secret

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
