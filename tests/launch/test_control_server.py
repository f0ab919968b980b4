"""A wrong order is the caller's error, and the launch goes on."""

import asyncio
import json
import socket

import pytest

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import control_client, control_server
from hermes_bwrap.sandbox import sockets


def show(arguments: list[str], startup_id: str | None) -> str:
    return "shown"


def shell(terminal: int, report: int, role: str) -> bool:
    return True


def raising(error):
    def handler():
        raise error

    return handler


ORDERS = {
    "show": show,
    "shell": shell,
    "bug": raising(KeyError("a" * 100_000)),
    "reload": raising(PermissionError(13, "Permission denied")),
    "no JSON": object,
}


def served(address, call):
    """What `call` gives, while the orders are served. They must still be afterwards."""
    unhandled = []

    async def serve():
        asyncio.get_running_loop().set_exception_handler(lambda _, context: unhandled.append(context))
        with sockets.listen(address) as listener, control_server.serve(listener, ORDERS):
            result = await asyncio.to_thread(call)
            assert (
                await asyncio.to_thread(control_client.ask, address, "show", arguments=["\udcff"], startup_id=None)
                == "shown"
            )
            assert await asyncio.to_thread(control_client.ask, address, "shell", [0, 1], role="app") is True
            return result

    result = asyncio.run(serve())
    assert unhandled == []
    return result


@pytest.mark.parametrize(
    ("message", "descriptors"),
    [
        *[(text, 0) for text in (b"{", b"\xff", b"5", b"null", b"[]", b'"ab"', b"[[], {}]", b'["show", []]')],
        (b"[" * 30_000, 0),
        (["show", {"arguments": [], "startup_id": "", "unknown": 1}], 0),
        (["show", {"arguments": []}], 0),
        *[(["show", {"arguments": wrong, "startup_id": ""}], 0) for wrong in (5, "ab", [1], ["\0"], ["\ud800"])],
        (["show", {"arguments": [], "startup_id": 5}], 0),
        (["show", {}], 2),
        *[(["shell", {"role": "app"}], count) for count in (0, 1, 3, 9)],
        *[([order, {}], 0) for order in ("bug", "reload", "no JSON")],
    ],
    ids=lambda value: ascii(value)[:50],
)
def test_a_wrong_order_gets_an_error(tmp_path, message, descriptors):
    def call():
        with sockets.connect(tmp_path / "control") as connection:
            connection.settimeout(control_client.ANSWER_SECONDS)
            data = message if isinstance(message, bytes) else json.dumps(message).encode()
            socket.send_fds(connection, [data], [0] * descriptors)
            return json.loads(connection.recv(control_client.MAX_BYTES))

    cause, _fix = served(tmp_path / "control", call)["error"]
    assert "could not carry out the order" in cause


def test_a_failed_reload_raises_and_an_unknown_order_gives_none(tmp_path):
    def call():
        with pytest.raises(LaunchError, match="Permission denied"):
            control_client.ask(tmp_path / "control", "reload")
        return control_client.ask(tmp_path / "control", "from a later release")

    assert served(tmp_path / "control", call) is None
