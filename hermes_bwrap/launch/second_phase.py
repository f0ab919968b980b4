"""All that a launch imports once the app has been started. This is the one boundary between the two phases of imports.

The first phase has what the app's plan needs and no more. The proxy, the control socket and the desktop's services
come later still, each at its first connection, which most launches never get.
"""

import asyncio
import functools
import importlib
import socket
from asyncio import run
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from hermes_bwrap.display.host.address import Address
from hermes_bwrap.display.host.settings import Settings
from hermes_bwrap.launch import agent_advice
from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.launch.process import SandboxProcess
from hermes_bwrap.launch.supervisor import LaunchSupervisor

if TYPE_CHECKING:
    from hermes_bwrap.launch.display import Display

__all__ = ["LaunchSupervisor", "OpenDisplay", "agent_advice", "open_display", "run"]

OpenDisplay = Callable[
    [LaunchContext, LaunchSupervisor, Address | None, Settings, socket.socket, SandboxProcess, str],
    Awaitable["Display"],
]


async def open_display(
    context: LaunchContext,
    supervisor: LaunchSupervisor,
    address: Address | None,
    settings: Settings,
    x_listener: socket.socket,
    weston: SandboxProcess,
    startup_id: str,
) -> "Display":
    """Connect to the desktop, or start a private screen where there is no address.

    The display's code takes 35 ms to import. That is done on a thread if an agent is starting meanwhile.
    """
    load = functools.partial(importlib.import_module, "hermes_bwrap.launch.display")
    module = await asyncio.to_thread(load) if context.profile.agent else load()
    address = address or await module.private_screen(context, supervisor.process_ended)
    display: Display = module.Display(context, supervisor, address, settings, x_listener, weston, startup_id)
    return display
