"""Keep a launch running with its windows hidden, and see to it that the user can always tell."""

import asyncio
import shlex
import subprocess

from hermes_bwrap.desktop import tray
from hermes_bwrap.display.pictures import padlock
from hermes_bwrap.display.session import DisplaySession
from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.launch.supervisor import LaunchSupervisor
from hermes_bwrap.permissions import microphone
from hermes_bwrap.sandbox.programs import own_command

LOGIN_SECONDS = 20  # at login, the tray and the notification server may start after us


class Background:
    """Hides and shows a launch. While it is hidden the app has no input, clipboard or microphone."""

    def __init__(self, context: LaunchContext, supervisor: LaunchSupervisor, display: DisplaySession) -> None:
        self._context, self._supervisor, self._display = context, supervisor, display
        self._target = context.profile.target or context.profile.name
        self._indicator: asyncio.Task[None] | None = None
        self._panel: subprocess.Popen[bytes] | None = None
        supervisor.lifetime.hide_with(self.hide)
        context.add_order("is_hidden", lambda: self._indicator is not None)

    def hide(self, patience: float = 0) -> None:
        if not self._indicator:
            self._set_hidden(True)
            self._indicator = self._supervisor.spawn(self._indicate(patience))

    def show(self, click_time: int = 0) -> None:
        if self._indicator:
            self._indicator.cancel()
            self._indicator = None
            self._set_hidden(False, click_time)
            self._supervisor.lifetime.shown_again()

    def _set_hidden(self, is_hidden: bool, click_time: int = 0) -> None:
        microphone.suspend(self._context.services, is_hidden)
        self._display.set_hidden(is_hidden, click_time)
        self._context.services.publish("hidden", {"hidden": is_hidden})

    async def _indicate(self, patience: float) -> None:
        name, icon = self._context.services.prompts.app_name, padlock(self._context.profile.name)
        big_endian = b"".join(icon.pixels[start : start + 4][::-1] for start in range(0, len(icon.pixels), 4))
        shown = tray.Tray(
            f"hermes-bwrap-{self._context.profile.name}",
            f"{name} is running in its sandbox",
            f"Start it again to see its window. To end it: {shlex.join(['hermes-bwrap', 'stop', self._target])}",
            (*icon.size, big_endian),
            {"Show": self.show, "Panel": self._open_panel, "Quit": self._supervisor.end},
        )
        await tray.show(shown, patience)
        self._context.say(
            "This desktop has no tray and no notifications, so the window is not hidden. Closing it quits."
        )
        self._supervisor.lifetime.hide_with(None)
        self.show()

    def _open_panel(self) -> None:
        if self._panel is None or self._panel.poll() is not None:
            command = own_command("panel", "--", self._target)
            self._panel = subprocess.Popen(command, stdin=subprocess.DEVNULL, cwd="/", start_new_session=True)
