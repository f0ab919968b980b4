"""The proxy is made at its first connection."""

import asyncio
import contextlib

from hermes_bwrap.launch.context import LaunchContext
from hermes_bwrap.permissions.network import bridges
from hermes_bwrap.permissions.registry import load_profile
from hermes_bwrap.sandbox import sockets


def test_a_revoke_before_the_first_connection_holds(home):
    file = home / "p.toml"
    file.write_text('[app.network]\nallow = ["127.0.0.1:1"]\nask = false')

    async def first_answer():
        with contextlib.ExitStack() as stack:
            context = LaunchContext(load_profile(str(file)), stack, print, print)
            context.prepare(grantee := context.grantee("app"))
            file.write_text("[app.network]\nask = false")
            context.reload()
            client = stack.enter_context(sockets.connect(bridges.folder(grantee) / bridges.PROXY_SOCKET))
            client.send(b"CONNECT 127.0.0.1:1 HTTP/1.1\r\n\r\n")
            return await asyncio.get_running_loop().sock_recv(client, 4096)

    assert asyncio.run(first_answer()).startswith(b"HTTP/1.1 403 ")
