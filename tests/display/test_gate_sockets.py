"""Both gates on an event loop, with sockets of the test's own in place of the app, Weston and the X server."""

import asyncio
import contextlib
import functools
import socket
import struct

import pytest

from hermes_bwrap.display.geometry import Size
from hermes_bwrap.display.wayland_gate import gate as wayland_gate
from hermes_bwrap.display.wayland_gate import wire
from hermes_bwrap.display.wayland_gate.client import Shared
from hermes_bwrap.display.wayland_gate.protocol import INTERFACES
from hermes_bwrap.display.x11_gate.gate import XGate
from hermes_bwrap.sandbox import sockets
from tests.display.xwords import BASE, GREETING, ROOT, TERMS, WELCOME, create_window, request


def on_a_loop(test):
    @functools.wraps(test)
    def run(**fixtures):
        errors = []

        async def watched():
            asyncio.get_running_loop().set_exception_handler(lambda _, context: errors.append(context))
            await test(**fixtures)

        asyncio.run(watched())
        assert not errors

    return run


async def turns(count=20):
    for _ in range(count):
        await asyncio.sleep(0)


def arrived(connection):
    """None if nothing has, and empty if the other side has closed."""
    with contextlib.suppress(BlockingIOError):
        return connection.recv(1 << 20, socket.MSG_DONTWAIT)


def syncs(count):
    return b"".join(struct.pack("=III", 1, 12 << 16, 2 + index) for index in range(count))


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


async def wayland(stack, folder):
    gate = wayland_gate.WaylandGate(Shared(Size(800, 600)), lambda _: None, lambda _: None)
    ours, weston = map(stack.enter_context, socket.socketpair())
    gate.open(stack.enter_context(sockets.listen(folder / "socket")), lambda: ours)
    app = stack.enter_context(sockets.connect(folder / "socket"))
    await turns()
    return gate, app, weston


async def x11(stack, folder):
    ours, server = map(stack.enter_context, socket.socketpair())
    offences = []
    gate = XGate(stack.enter_context(sockets.listen(folder / "socket")), ours, TERMS, offences.append)
    weston = stack.enter_context(sockets.connect(folder / "socket"))
    weston.sendall(GREETING)
    server.sendall(WELCOME)
    await turns()
    assert arrived(server) and arrived(weston) == WELCOME
    return gate, weston, server, offences


@on_a_loop
async def test_a_flood_is_taken_a_few_messages_to_a_turn_of_the_loop(stack, tmp_path):
    _, app, weston = await wayland(stack, tmp_path)
    app.sendall(syncs(1000))
    pieces = []
    while sum(map(len, pieces)) < len(syncs(1000)):
        await turns(1)
        pieces.append(arrived(weston) or b"")
    assert b"".join(pieces) == syncs(1000) and max(map(len, pieces)) <= len(syncs(64))


@on_a_loop
async def test_an_app_past_its_share_is_left_unread_until_it_has_earned_more(stack, tmp_path, monkeypatch):
    gate, app, weston = await wayland(stack, tmp_path)
    timers = []
    monkeypatch.setattr(asyncio.get_running_loop(), "call_later", lambda *timer: timers.append(timer))
    gate.charge(wayland_gate.BURST_SECONDS + 10)
    app.sendall(syncs(1))
    await turns()
    assert arrived(weston) is None
    ((seconds, wake, *values),) = timers
    assert seconds == pytest.approx(10 / wayland_gate.BUSY_SHARE, abs=1)
    wake(*values)
    await turns()
    assert arrived(weston) == syncs(1)


@pytest.mark.parametrize("heard_first", [True, False])
@on_a_loop
async def test_westons_refusal_reaches_the_app_and_ends_it_outside_the_caller_of_cork(stack, tmp_path, heard_first):
    gate, app, weston = await wayland(stack, tmp_path)
    gate.cork(True)
    app.sendall(syncs(1))
    await turns()
    weston.sendall(refusal := wire.encode(1, INTERFACES["wl_display"].event("error"), [1, 0, "no"])[0])
    await turns(20 if heard_first else 0)
    weston.close()
    gate.cork(False)
    assert gate.connections
    await turns()
    assert not gate.connections and (arrived(app), arrived(app)) == (refusal, b"")


@on_a_loop
async def test_weston_counts_as_there_once_it_has_made_all_its_windows(stack, tmp_path):
    gate, weston, _, _ = await x11(stack, tmp_path)
    for index in range(TERMS.most_windows):
        assert not gate.connected.is_set()
        weston.sendall(create_window(BASE + 1 + index))
        await turns()
    assert gate.connected.is_set()


@pytest.mark.parametrize("offends", [False, True])
@on_a_loop
async def test_the_ids_of_westons_windows_stay_taken_while_the_launcher_may_use_them(stack, tmp_path, offends):
    gate, weston, server, offences = await x11(stack, tmp_path)
    weston.sendall(request(73, 2, ROOT, 0, 1 << 16 | 1, 0) + request(43, 0)) if offends else weston.close()
    await turns()
    assert arrived(server) is None and offences == ["request 73 is not on the allow-list"] * offends
    gate.release()
    assert arrived(server) == b""


@on_a_loop
async def test_weston_cannot_ask_faster_than_the_answers_are_read(stack, tmp_path):
    """The X server would hold the rest, with no limit."""
    _, weston, server, _ = await x11(stack, tmp_path)
    weston.sendall(request(43, 0) * 3000)
    asked = answered = 0
    while answered < 3000:
        await turns(1)
        questions = len(arrived(server) or b"") // 16
        server.sendall((b"\1" + bytes(31)) * questions)
        asked, answered = asked + questions, answered + len(arrived(weston) or b"") // 32
        assert asked - answered < 500
