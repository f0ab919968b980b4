"""Read and write the pipes through which the app copies and pastes, without ever waiting on one."""

import asyncio
import contextlib
import fcntl
import os
import stat

from hermes_bwrap.display.gate_buffers import Descriptor
from hermes_bwrap.display.host.interface import MAX_BYTES, TooLargeError

PIECE_BYTES = 1 << 16
WRITE_SECONDS = 10


def new_pipe() -> tuple[Descriptor, Descriptor]:
    ours, theirs = os.pipe()
    os.set_blocking(ours, False)
    return Descriptor(ours), Descriptor(theirs)


async def read_all(pipe: Descriptor) -> bytes:
    content = bytearray()
    while True:
        await ready(pipe, writing=False)
        try:
            chunk = os.read(pipe.number, PIECE_BYTES)
        except BlockingIOError:
            continue
        if not chunk:
            return bytes(content)
        content += chunk
        if len(content) > MAX_BYTES:
            raise TooLargeError


def reopened(untrusted_pipe: Descriptor) -> Descriptor:
    """Open the same pipe again, non-blocking. Raises OSError if it is not a pipe's writing end.

    The new descriptor has flags of its own: the app could make a shared one blocking again.
    """
    writable = fcntl.fcntl(untrusted_pipe.number, fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY
    if not writable or not stat.S_ISFIFO(os.fstat(untrusted_pipe.number).st_mode):
        raise OSError("not the writing end of a pipe")
    return Descriptor(os.open(f"/proc/self/fd/{untrusted_pipe.number}", os.O_WRONLY | os.O_NONBLOCK))


async def write_all(pipe: Descriptor, content: bytes) -> None:
    rest = memoryview(content)
    while rest:
        try:
            rest = rest[os.write(pipe.number, rest[:PIECE_BYTES]) :]
        except BlockingIOError:
            await ready(pipe, writing=True)
        else:
            await asyncio.sleep(0)


async def deliver(content: bytes, untrusted_pipe: Descriptor) -> None:
    """Write the content to the app's pipe, unless that is none or is not read in time."""
    with contextlib.suppress(OSError):  # which includes the time running out
        async with asyncio.timeout(WRITE_SECONDS):
            await write_all(reopened(untrusted_pipe), content)


async def ready(pipe: Descriptor, *, writing: bool) -> None:
    """Wait until the descriptor can be written, or read."""
    loop, event = asyncio.get_running_loop(), asyncio.Event()
    (loop.add_writer if writing else loop.add_reader)(pipe.number, event.set)
    try:
        await event.wait()
    finally:
        (loop.remove_writer if writing else loop.remove_reader)(pipe.number)
