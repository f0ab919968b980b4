"""Decide which keys and buttons let the app read which of the host's selections, as the profile allows."""

from collections.abc import Awaitable, Callable

from hermes_bwrap.display.host.interface import MIDDLE_BUTTON, RIGHT_BUTTON, Desktop
from hermes_bwrap.display.recent_input import RECENT_SECONDS, RecentInput
from hermes_bwrap.display.selection_bridge import MENU_SECONDS, GiveFiles, SelectionBridge, never_confirmed, no_files
from hermes_bwrap.display.wayland_gate import selection
from hermes_bwrap.display.wayland_gate.client import Shared
from hermes_bwrap.profile.model import Permissions


class ClipboardGestures:
    """Routes paste gestures and the gate's selection notices to the bridges for CLIPBOARD and PRIMARY."""

    def __init__(
        self,
        desktop: Desktop,
        shared: Shared,
        recent_input: RecentInput,
        permissions: Permissions,
        warn: Callable[[str], None],
        give_files: GiveFiles = no_files,
        confirm: Callable[[], Awaitable[bool]] = never_confirmed,
        reads_for_menus: bool = False,
    ) -> None:
        """`reads_for_menus` is for an app that reads the clipboard as its menu opens, to enable Paste."""
        self._reads_for_menus = reads_for_menus
        common = (shared, recent_input, warn)
        self._clipboard = SelectionBridge(
            desktop, "CLIPBOARD", selection.ClipboardDevice, *common, give_files=give_files, confirm=confirm
        )
        self._primary = SelectionBridge(desktop, "PRIMARY", selection.PrimaryDevice, *common)
        self._by_device: dict[type[selection.Device], SelectionBridge] = {
            selection.ClipboardDevice: self._clipboard,
            selection.PrimaryDevice: self._primary,
        }
        self._menu_paste = False
        self.follow(permissions)

    def follow(self, permissions: Permissions) -> None:
        """Apply the profile's keys, and end what an earlier gesture allowed if they no longer would."""
        crossing = permissions.clipboard == "gesture"
        self._clipboard.set_crossing(crossing)
        self._primary.set_crossing(crossing and permissions.middle_click_paste)
        if self._menu_paste and not permissions.menu_paste:
            self._clipboard.end_paste()
        self._menu_paste = permissions.menu_paste

    def end_pastes(self) -> None:
        for bridge in self._by_device.values():
            bridge.end_paste()

    def paste_key(self) -> Awaitable[None] | None:
        return self._clipboard.gesture(RECENT_SECONDS, with_files=True)

    def button(self, button: int) -> Awaitable[None] | None:
        if button == MIDDLE_BUTTON:
            return self._primary.gesture(RECENT_SECONDS)
        if button == RIGHT_BUTTON and self._menu_paste:
            return self._clipboard.gesture(MENU_SECONDS)
        return self._clipboard.click(opens_menu=button == RIGHT_BUTTON and self._reads_for_menus)

    def handle(self, notice: selection.SelectionNotice) -> None:
        match notice:
            case selection.DeviceMade():
                self._by_device[type(notice.device)].introduce(notice.device)
            case selection.SelectionSet():
                self._by_device[notice.device].app_set(notice.source)
            case selection.SelectionWanted():
                self._by_device[notice.device].app_wants(notice.content, notice.untrusted_type, notice.untrusted_pipe)
            case selection.SourceGone():
                for bridge in self._by_device.values():
                    bridge.app_dropped(notice.source)
