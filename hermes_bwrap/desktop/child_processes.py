"""Wait for the launcher's helper programs without blocking the event loop."""

import asyncio
import os
import subprocess


async def readable(descriptor: int) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)


async def exit_status(child: subprocess.Popen[bytes]) -> int:
    """Wait for a child and return its status. Unlike asyncio's subprocesses, it runs on when the loop ends."""
    descriptor = os.pidfd_open(child.pid)
    try:
        await readable(descriptor)
    finally:
        os.close(descriptor)
    return child.wait()
