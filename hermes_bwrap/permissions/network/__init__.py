"""The network: allowed hosts through the egress proxy, forwarded ports and published ones."""

import functools
import os
import socket
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING

from hermes_bwrap.permissions.base import Enclosure, Holder, Host, Permission
from hermes_bwrap.permissions.network import plan
from hermes_bwrap.permissions.network.clients import PROXY_VARIABLES
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.records import replace

if TYPE_CHECKING:
    from hermes_bwrap.permissions.network.ports import Ports

__all__ = ["PERMISSION", "PROXY_VARIABLES"]


def provide(holder: Holder, host: Host) -> None:
    def serving(name: str, listener: socket.socket) -> AbstractContextManager[object]:
        from hermes_bwrap.permissions.network import egress

        return egress.proxy_for(holder, host, listener, is_quiet=name == plan.QUIET_PROXY_SOCKET)

    def reload(profile: Profile) -> None:
        nonlocal holder
        holder = replace(holder, profile=profile)  # for a proxy that is yet to be needed

    if plan.has_folder(holder):
        plan.folder(holder).mkdir(0o700)
    if plan.has_proxy(holder):
        _check_upstreams()
        host.reloads.append(reload)
        for name in plan.proxy_ports(holder):
            host.serve_later(plan.folder(holder) / name, functools.partial(serving, name))


def _check_upstreams() -> None:
    """Now, so that a wrong variable keeps the sandbox from starting."""
    if any(name.lower().endswith("_proxy") for name in os.environ):
        from hermes_bwrap.network.upstream import Upstreams

        Upstreams.named_in(os.environ)


def attend(holder: Holder, host: Host, sandbox: Enclosure) -> None:
    @functools.cache
    def ports() -> "Ports":
        from hermes_bwrap.permissions.network.ports import Ports

        made = Ports(holder, sandbox, host.ports_left_out)
        place.callback(made.close)
        return made

    place = host.stack.enter_context(ExitStack())
    if plan.leading_out(holder) or holder.settings.network.publish:
        ports().follow(holder.profile)
    if plan.has_folder(holder) or holder.settings.network.publish:
        host.reloads.append(lambda profile: ports().follow(profile))


PERMISSION = Permission(plan.piece, provide, attend)
