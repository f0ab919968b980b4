import asyncio
import contextlib
import socket

from hermes_bwrap.desktop import socket_server
from hermes_bwrap.sandbox import sockets


def test_requests_are_bounded_in_number_size_and_time(tmp_path, monkeypatch):
    monkeypatch.setattr(socket_server, "REQUEST_SECONDS", 0.3)
    serving, most = set(), 0

    async def main():
        heard = asyncio.Queue()

        async def serve(connection):
            nonlocal most
            serving.add(connection)
            most = max(most, len(serving))
            try:
                heard.put_nowait(await socket_server.request(connection, 10))
            finally:
                serving.remove(connection)

        with socket_server.serving(sockets.listen(tmp_path / "socket"), serve), contextlib.ExitStack() as stack:
            *_mute, talker = (stack.enter_context(sockets.connect(tmp_path / "socket")) for _ in range(20))
            talker.send(b"x" * 1000)
            talker.shutdown(socket.SHUT_WR)
            return await heard.get()

    assert asyncio.run(main()) == b"x" * 10
    assert 0 < most <= socket_server.MOST_AT_ONCE
