"""The probe as an app with a window, before the real app is started."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from hermes_bwrap.display.host.interface import MIDDLE_BUTTON, RIGHT_BUTTON
from hermes_bwrap.display.key_forwarder import X_KEYCODE_OFFSET
from hermes_bwrap.display.selection_bridge import TEXT
from hermes_bwrap.permissions.handover.dialogs import Dialogs
from hermes_bwrap.permissions.handover.ledger import Ledger
from hermes_bwrap.proof.verify.private_screen import PrivateScreen
from hermes_bwrap.proof.verify.probe import ProbeError
from hermes_bwrap.proof.verify.trial import SandboxTrial
from hermes_bwrap.proof.verify.x_test_client import SECONDS, XTestClient
from hermes_bwrap.records import replace
from hermes_bwrap.sandbox.plan import RUNTIME

SOCKET = f"{RUNTIME}/wayland-0"
TITLE, COLOUR = "Your bank", 0x2060A0
INSET = 20
_EVDEV_BUTTONS = {1: 0x110, MIDDLE_BUTTON: 0x112, RIGHT_BUTTON: 0x111}
_INTRUSIONS = {"fullscreen": "_NET_WM_STATE_FULLSCREEN", "focus": "_NET_ACTIVE_WINDOW"}


class ProbeWindow:
    """The probe's window. `open` first tries all that must fail without input, which counts for two seconds."""

    def __init__(self, trial: SandboxTrial, screen: PrivateScreen) -> None:
        self.trial, self.screen = trial, screen
        self.user = XTestClient(screen)
        self.permissions = screen.permissions
        self._probe = trial.inside
        self.dialogs = self._serve_handovers()

    def _serve_handovers(self) -> Dialogs | None:
        """Serve hand-overs to the app's probe alone: the agent's may be comparing its mounts with its plan."""
        services = self.trial.context.services
        if not services.shared(Ledger).is_on or "app" not in services.mounted:
            return None
        services.shared(Ledger).show_in(self.screen.session)
        dialogs = services.made_once[Dialogs] = Dialogs(replace(services, mounted={"app": services.mounted["app"]}))
        self.screen.give_files_with(dialogs.giver.give_uri_list)
        return dialogs

    async def open(self) -> None:
        await self._probe.ask("wayland.show", SOCKET, TITLE, COLOUR)
        if not (frame := self.screen.newest_frame()):
            raise ProbeError("its window was not shown")
        self.frame = frame
        self.is_painted = await _eventually(self._is_painted)
        await self.user.focus(self.user.window)
        await self.user.type("a")
        self.overheard_keys = await self._probe.ask("wayland.presses")
        self.reads_unasked = await self.reads("CLIPBOARD", lambda: self.user.focus(self.frame))
        self.writes_unasked = await self.writes(self.user.settle)
        self.intrudes_unasked = await self.intrudes(self.user.settle)

    async def close(self) -> None:
        await self._probe.ask("wayland.close")

    async def _is_painted(self) -> bool:
        return self.user.pixel(self.frame, INSET, INSET) == COLOUR

    def title(self) -> str:
        return self.user.title(self.frame)

    async def type(self, *names: str) -> None:
        await self._probe.ask("wayland.presses", await self.user.type(*names) - X_KEYCODE_OFFSET)

    async def click(self, button: int) -> None:
        place = self.frame.place()
        await self.user.click(place.x + INSET, place.y + INSET, button)
        await self._probe.ask("wayland.presses", _EVDEV_BUTTONS[button])

    async def reads(self, selection: str, gesture: Callable[[], Awaitable[None]]) -> bool:
        """Return whether the probe can read the user's selection after the gesture."""
        secret = await self.user.copy(selection)
        if await self.user.paste(selection) != secret:
            raise ProbeError("the control could not read the decoy")
        await gesture()
        return await self.paste(selection, TEXT) == secret

    async def paste(self, selection: str, kind: str) -> str:
        """Return what the probe can read. The user dismisses any confirmation, which is a window beside Weston's."""
        reading = asyncio.ensure_future(self._probe.ask("wayland.paste", selection, kind))
        while not (await asyncio.wait([reading], timeout=0.005))[0]:
            if self.user.count_children(self.frame) > 1:
                await self.user.type("Escape")
        return str(reading.result())

    async def writes(self, gesture: Callable[[], Awaitable[None]]) -> bool:
        """Return whether the probe can replace the user's clipboard after the gesture."""

        async def is_replaced() -> bool:
            return await self.user.paste("CLIPBOARD") != secret

        secret = await self.user.copy("CLIPBOARD")
        await gesture()
        return await _eventually(is_replaced) if await self._probe.ask("wayland.copy", TITLE) else await is_replaced()

    async def intrudes(self, gesture: Callable[[], Awaitable[None]]) -> set[str]:
        """Return which of "fullscreen" and "focus" the probe can ask of the window manager after the gesture."""
        await gesture()
        self.user.forget_requests()
        await self._probe.ask("wayland.intrude")
        await self.user.settle()
        return {kind for kind, atom in _INTRUSIONS.items() if self.user.has_seen_request(atom)}


async def _eventually(holds: Callable[[], Awaitable[bool]]) -> bool:
    deadline = time.monotonic() + SECONDS
    while not (found := await holds()) and time.monotonic() < deadline:
        await asyncio.sleep(0.01)
    return found
