"""The host's side of the app's windows. The X server is a mock; tests/e2e has the real one."""

import asyncio
import contextlib
from random import Random
from unittest.mock import MagicMock

from hypothesis import given

from hermes_bwrap.display.app_window import DESCRIBE_SECONDS, Identity
from hermes_bwrap.display.gate_buffers import ProtocolError
from hermes_bwrap.display.geometry import Rectangle
from hermes_bwrap.display.host.frame import XFrame
from hermes_bwrap.display.recent_input import RecentInput
from hermes_bwrap.display.wayland_gate.toplevels import WindowNotice
from hermes_bwrap.display.weston import SLOTS
from hermes_bwrap.display.window_list import WindowList
from tests.display.peers import Peers, memory, quick
from tests.display.talk import Talk, furnished, seeds


class Scene:
    def __init__(self, count, peers=None):
        desktop, self.meter, self.peers = MagicMock(), MagicMock(), peers or Peers()
        desktop.whole_screen.return_value = desktop.main_monitor.return_value = Rectangle(0, 0, 1600, 1200)
        desktop.root.create_window.side_effect = lambda *_, **__: MagicMock()
        desktop.new_frame.side_effect = lambda *arguments: XFrame(desktop, *arguments)
        self.windows = WindowList(desktop, MagicMock(), RecentInput(), Identity("test", 0), MagicMock(), self.meter)
        self.toplevels = [self.peers.window()[1] for _ in range(count)]
        self.configured()

    def deliver(self):
        for notice in self.peers.notices():
            if isinstance(notice, WindowNotice):
                self.windows.handle(notice)

    def configured(self):
        self.deliver()
        return [number for number, name, values in self.peers.app_got() if name == "configure" and len(values) == 3]


def test_a_request_about_one_stacked_window_does_not_cost_as_much_as_all_of_them():
    async def run():
        scene = Scene(SLOTS + 5)
        _, toplevel = scene.peers.window()
        assert scene.configured() == [toplevel]
        scene.peers.request(toplevel, "set_fullscreen", None)
        assert scene.configured() == [toplevel]

    asyncio.run(run())


def test_a_flood_of_titles_is_one_change_and_counts_against_the_apps_share():
    async def run():
        scene = Scene(1)
        for number in range(100):
            scene.peers.request(scene.toplevels[0], "set_title", str(number))
        scene.configured()
        scene.windows.newest().frame.set_title = set_title = scene.meter.set_title
        await asyncio.sleep(2 * DESCRIBE_SECONDS)
        set_title.assert_called_once_with("[sandboxed] 99")
        assert [name for name, *_ in scene.meter.mock_calls] == ["", "().__enter__", "set_title", "().__exit__"]

    asyncio.run(run())


@quick
@given(seeds)
def test_no_talk_leaves_a_window_behind_its_connection(seed):
    async def run():
        scene = Scene(0, furnished())
        assert scene.windows.newest()
        with contextlib.suppress(ProtocolError):
            for side, data, descriptors in Talk(Random(seed)).turns:
                getattr(scene.peers.client, side)(data, [memory() for _ in range(descriptors)])
                scene.deliver()
        scene.peers.client.close()
        scene.deliver()
        assert scene.windows.newest() is None

    asyncio.run(run())
