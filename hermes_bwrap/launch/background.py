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
        self._is_wanted_shown, self._restarts_app = True, False
        supervisor.lifetime.hide_with(self)
        context.services.input_listeners.append(self.note_input)
        context.add_order("is_hidden", lambda: self._indicator is not None)

    def hide(self, patience: float = 0) -> None:
        if self._is_wanted_shown:
            self._is_wanted_shown = False
            self._display.set_hidden(True)
        if not self._indicator:
            self._set_indicator(self._supervisor.spawn(self._indicate(patience)))

    def show(self, click_time: int = 0) -> None:
        """Show the windows. If the app has none, the launch counts as hidden until it makes one."""
        if self._indicator:
            self._is_wanted_shown = True
            self._display.set_hidden(False, click_time)
            self._supervisor.lifetime.shown_again()
            self.window_shown()

    def window_shown(self) -> None:
        if self._indicator and self._is_wanted_shown and self._supervisor.lifetime.windows:
            self._indicator.cancel()
            self._set_indicator(None)

    def note_input(self, kind: str) -> None:
        """Have the app started again, hidden, if it quits after a click, as on a close button. A key may quit it."""
        is_wanted = kind == "click" and self._supervisor.lifetime.background is self
        if (is_wanted or self._restarts_app) and (app := self._supervisor.app) and not self._supervisor.is_ending:
            self._restarts_app = is_wanted
            app.sandbox.keep_running(is_wanted)

    def _set_indicator(self, indicator: asyncio.Task[None] | None) -> None:
        self._indicator = indicator
        microphone.suspend(self._context.services, indicator is not None)
        self._context.services.publish("hidden", {"hidden": indicator is not None})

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
        self.note_input("key")
        self.show()
        self._set_indicator(None)

    def _open_panel(self) -> None:
        if self._panel is None or self._panel.poll() is not None:
            command = own_command("panel", "--", self._target)
            self._panel = subprocess.Popen(command, stdin=subprocess.DEVNULL, cwd="/", start_new_session=True)
