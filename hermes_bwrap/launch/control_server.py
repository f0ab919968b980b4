"""Serve a launch's control socket: read each order, call its handler from `control_orders`, and send the reply."""

import asyncio
import contextlib
import inspect
import json
import os
import socket
import threading
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import UnionType
from typing import Any

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch.control_client import MAX_BYTES, VERSION
from hermes_bwrap.launch.events import Events

MOST_DESCRIPTORS = 2  # one more is received, so that a surplus is noticed

# Each order's handler gets the descriptors and then the details by name, checked against its annotations.
# Its result is the answer. One that returns Events has them streamed after the answer `true`.
Orders = Mapping[str, Callable[..., object]]


@contextlib.contextmanager
def serve(listener: socket.socket, orders: Orders) -> Iterator[None]:
    """Answer orders on the running loop. A wrong order or a failed handler is the caller's error, and ends nothing."""
    loop = asyncio.get_running_loop()
    callers: dict[socket.socket, contextlib.ExitStack] = {}

    def accept() -> None:
        with contextlib.suppress(OSError):
            caller = listener.accept()[0]
            callers[caller] = stack = contextlib.ExitStack()
            stack.enter_context(caller).setblocking(False)
            loop.add_reader(caller, answer, caller)
            stack.callback(loop.remove_reader, caller)

    def hang_up(caller: socket.socket) -> None:
        callers.pop(caller).close()

    def answer(caller: socket.socket) -> None:
        events = None
        with contextlib.ExitStack() as stack, contextlib.suppress(OSError):
            message, descriptors, _, _ = socket.recv_fds(caller, MAX_BYTES, MOST_DESCRIPTORS + 1)
            for descriptor in descriptors:
                stack.callback(os.close, descriptor)
            reply, events = reply_to(message, descriptors, orders)
            caller.sendall(reply)
        if events is None:
            hang_up(caller)
        else:
            loop.add_reader(caller, hang_up, caller)
            callers[caller].enter_context(_streaming(caller, events))

    loop.add_reader(listener, accept)
    try:
        yield
    finally:
        loop.remove_reader(listener)
        for caller in list(callers):
            hang_up(caller)


@contextlib.contextmanager
def _streaming(caller: socket.socket, events: Events) -> Iterator[None]:
    """Send each event as a line of JSON during the block. A slow caller misses some, as their numbers show."""
    loop, unsent, last = asyncio.get_running_loop(), bytearray(), 0
    is_open, is_due = True, threading.Event()

    def send() -> None:
        nonlocal last
        if not is_open:
            return
        if not unsent:
            is_due.clear()
            for event in events.after(last):
                unsent.extend(json.dumps(event).encode() + b"\n")
                last = event["number"]
        try:
            count = caller.send(unsent) if unsent else 0
        except BlockingIOError:
            count = 0
        except OSError:  # the reader callback handles the hang-up
            unsent.clear()
            count = 0
        del unsent[:count]
        if unsent or count:
            loop.add_writer(caller, send)
        else:
            loop.remove_writer(caller)

    def wake() -> None:
        if not is_due.is_set():
            is_due.set()
            loop.call_soon_threadsafe(send)

    with events.subscribed(wake):
        try:
            send()
            yield
        finally:
            send()  # the last events of a launch that ends
            is_open = False
            loop.remove_writer(caller)


def reply_to(message: bytes, descriptors: Sequence[int], orders: Orders) -> tuple[bytes, Events | None]:
    """Return the answer or the error as a line of JSON, and any events to stream. An unknown order's answer is null."""
    try:
        answer = _carry_out(json.loads(message), descriptors, orders)
        return (_line(answer=True), answer) if isinstance(answer, Events) else (_line(answer=answer), None)
    except LaunchError as error:
        cause, fix = error.cause, error.fix
    except Exception as error:
        cause = f"The running launch could not carry out the order: {type(error).__name__}: {error!s:.200}."
        fix = "Restart it, above all if hermes-bwrap has been updated since its start."
    return _line(error=[cause, fix]), None


def _line(**content: object) -> bytes:
    return json.dumps({"version": VERSION, **content}).encode() + b"\n"


def _carry_out(request: object, descriptors: Sequence[int], orders: Orders) -> object:
    match request:
        case [str(order), dict(details)]:
            if order not in orders:
                return None
            # A handler may keep an argument for later, when a wrong one would fail outside this call.
            signature = inspect.signature(orders[order])
            for name, value in signature.bind(*descriptors, **details).arguments.items():
                parameter = signature.parameters[name]
                is_plain = parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
                if is_plain and not _fits(value, parameter.annotation):
                    raise TypeError(f"{order} cannot take that as {name}")
            return orders[order](*descriptors, **details)
    raise TypeError("it is not a name with arguments")


def _fits(value: Any, annotation: Any) -> bool:
    """Return whether a value from JSON has this type. Any value fits a type that JSON does not have."""
    kind, inner = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if kind in (UnionType, typing.Union):
        return any(_fits(value, each) for each in inner)
    if kind in (list, Sequence):
        return isinstance(value, list) and all(_fits(item, each) for each in inner for item in value)
    if kind is str:  # it may become a program's argument. fsencode raises if it cannot.
        return isinstance(value, str) and b"\0" not in os.fsencode(value)
    return type(value) is kind or kind not in (int, bool, dict, type(None))
