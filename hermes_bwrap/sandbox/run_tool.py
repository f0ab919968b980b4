"""Run a system tool to its end in a sandbox, on files that cannot be trusted."""

import contextlib
import os
import time
from collections.abc import Callable, Sequence

from hermes_bwrap.sandbox import base
from hermes_bwrap.sandbox.bwrap import Sandbox, Streams, is_readable
from hermes_bwrap.sandbox.plan import Plan, PlanFragment

SCRATCH_MEGABYTES = 16
MAX_LINE_BYTES = 8192


def run(command: Sequence[str], contents: PlanFragment, hear: Callable[[bytes], None], seconds: float) -> bool:
    """Run a tool, and return whether it succeeded in time. `hear` gets each output line, and may raise to end it."""
    plan = Plan("a tool", tuple(command), base.system(SCRATCH_MEGABYTES) + contents)
    deadline = time.monotonic() + seconds
    with contextlib.ExitStack() as stack:
        output, theirs = os.pipe()
        stack.callback(os.close, output)
        try:
            sandbox = stack.enter_context(Sandbox(plan, Streams.into(theirs)))
        finally:
            os.close(theirs)
        unfinished = b""
        while (left := deadline - time.monotonic()) > 0 and sandbox.has_written(output, left):
            if not (untrusted_bytes := os.read(output, 1 << 16)):
                break
            *lines, unfinished = (unfinished + untrusted_bytes).split(b"\n")
            unfinished = unfinished[:MAX_LINE_BYTES]
            for line in lines:
                hear(line[:MAX_LINE_BYTES])
        return left > 0 and is_readable(sandbox.exit_descriptor, left) and sandbox.status == 0
