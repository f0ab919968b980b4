"""What a running launch does for each order on its control socket. `status` sends "describe"."""

import contextlib
import os
import signal
import time
from collections.abc import Callable, Mapping

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch.events import Events
from hermes_bwrap.launch.logs import TIME_FORMAT
from hermes_bwrap.permissions import held_keys, registry
from hermes_bwrap.permissions.handover.ledger import Ledger
from hermes_bwrap.permissions.permission import LaunchServices
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.sandbox.bwrap import Sandbox


def handlers(
    profile: Profile,
    services: LaunchServices,
    events: Events,
    pids: Mapping[str, Callable[[], int | None]],
    closed_ports: Mapping[str, Mapping[int, LaunchError]],
) -> dict[str, Callable[..., object]]:
    """Return the handlers that every launch has, by order. A launch with a window adds "show"."""
    started = time.strftime(TIME_FORMAT)

    def describe() -> object:
        parts = {name: pid() for name, pid in pids.items()}
        return {
            "name": profile.name,
            "pid": os.getpid(),
            "started": started,
            "parts": parts,
            "refused": events.refused(),
            "handovers": services.shared(Ledger).describe(),
        }

    def describe_closed_ports() -> object:
        by_role = closed_ports.items()
        return [(role, port, error.cause, error.fix) for role, errors in by_role for port, error in errors.items()]

    def open_shell(terminal: int, report: int, /, role: str) -> bool:
        if isinstance(sandbox := services.sandboxes.get(role), Sandbox):
            sandbox.open_shell(terminal, report)
        return isinstance(sandbox, Sandbox)

    return {
        "describe": describe,
        "events": lambda: events,
        "reload": lambda: reload(profile, services),
        "closed_ports": describe_closed_ports,
        "questions": services.prompts.waiting,
        "answer": services.prompts.answer,
        "shell": open_shell,
        "take_back": lambda path: services.shared(Ledger).take_back(path),
        "stop": _stop,
    }


def reload(profile: Profile, services: LaunchServices) -> bool:
    """Read the profile again, and have the permissions that can change follow it."""
    profile = held_keys.reloaded(registry.load_profile(profile.target or profile.name), services)
    profile = services.shared(Ledger).with_folders(profile)
    with contextlib.ExitStack() as every:  # one that fails must not keep a revoke from the others
        for follow in services.reloads:
            every.callback(follow, profile)
    services.publish("reloaded", {})
    return True


def _stop() -> int:
    """Send this process the signal on which every kind of launch ends in order."""
    os.kill(os.getpid(), signal.SIGTERM)
    return os.getpid()
