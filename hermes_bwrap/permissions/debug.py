"""Debugging: a process may trace another of its own sandbox, as strace, gdb and the sanitisers do."""

from hermes_bwrap.permissions.base import Holder, Permission
from hermes_bwrap.sandbox.plan import TRACING, Piece


def piece(holder: Holder) -> Piece:
    """No process outside has a number in the sandbox's PID namespace, so none can be named."""
    return Piece(system_calls=(TRACING,)) if holder.settings.debug else Piece()


PERMISSION = Permission(piece)
