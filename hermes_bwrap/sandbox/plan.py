"""A sandbox as plain data: what it sees and runs, each with its reason."""

import functools
from collections.abc import Sequence
from pathlib import Path

from hermes_bwrap.profile import directories
from hermes_bwrap.records import Record, replace

HOME = "/sandbox/home"
RUNTIME = "/sandbox/run"
SOCKETS = "/sandbox/sockets"
NAMESPACES, TRACING = "namespaces", "tracing"  # the groups of system calls that a permission can give
NO_CONNECTING = "no connecting"  # a group that takes calls away instead
# Origins of a read-only mount, other than a profile's key. `explain` sums both up in one line.
SYSTEM = "system"
SYSTEM_SETTINGS = "system settings"  # a deny of a folder above one takes it away


class Mount(Record):
    """Something that appears at the path `target` in the sandbox, and the reason why."""

    target: str
    reason: str

    def depth(self) -> int:
        return 1 + sum(name not in ("", ".") for name in self.target.split("/"))


class ReadOnly(Mount):
    """A read-only bind mount of a host path."""

    source: Path
    optional: bool = False
    origin: str = ""  # SYSTEM, SYSTEM_SETTINGS, or the key through which it was found, such as app.path


class Writable(Mount):
    """A writable bind mount of a host path."""

    source: Path


class Scratch(Mount):
    """A private folder in memory."""

    megabytes: int
    mode: int = 0o1777


class Text(Mount):
    """A read-only file with generated content."""

    content: str
    mode: int = 0o444


class Hidden(Mount):
    """A mask over a host path. Where no other mount would show that path, the plan leaves the mask out."""

    folder: bool


class Link(Mount):
    """A symbolic link at `target` that points to `destination`."""

    destination: str


class Variable(Record):
    """An environment variable, and the reason why it is set."""

    name: str
    value: str
    reason: str


class Bridge(Record):
    """A port on the sandbox's own loopback that is forwarded to a Unix socket."""

    port: int
    socket: str
    reason: str
    is_proxy: bool = False


class PlanFragment(Record):
    """A part of a plan. Fragments are joined with +."""

    mounts: tuple[Mount, ...] = ()
    variables: tuple[Variable, ...] = ()
    bridges: tuple[Bridge, ...] = ()
    arguments: tuple[str, ...] = ()
    leftovers: tuple[str, ...] = ()  # patterns of files in the home that the guest removes before the start
    companions: tuple[tuple[str, ...], ...] = ()  # commands that the guest starts first and does not watch
    directories: tuple[str, ...] = ()  # the last is the working directory
    executables: tuple[str, ...] = ()  # if there are any, no other file can be run
    system_calls: tuple[str, ...] = ()  # groups that the filter lets through
    preparations: tuple[tuple[str, ...], ...] = ()  # a module in /sandbox, and arguments for its `prepare`
    pinned: tuple[str, ...] = ()  # variables that no file in the agent's home may change
    needed: tuple[str, ...] = ()  # programs that it cannot run without

    def __add__(self, other: "PlanFragment") -> "PlanFragment":
        return PlanFragment(**{name: value + getattr(other, name) for name, value in vars(self).items()})


class Plan(Record):
    """All that one sandbox sees and runs. It holds no secret, so all of it can be shown."""

    part: str
    program: tuple[str, ...]
    contents: PlanFragment
    guest: bool = False
    nested_namespaces: bool = False  # Chromium builds its own sandbox from them
    host_ipc: bool = False  # MIT-SHM passes pixels through System V segments

    @property
    def command(self) -> tuple[str, ...]:
        return self.program + self.contents.arguments

    @functools.cached_property
    def mounts(self) -> list[Mount]:
        """The mounts to make, parents first so that none hides another. Of two at one target, the later wins."""
        shown = self.host_paths
        hidden = tuple(f"{mount.target}/" for mount in self.contents.mounts if isinstance(mount, Hidden))
        needed = [
            mount
            for mount in self.contents.mounts
            if not isinstance(mount, Hidden) or not shown.isdisjoint(directories.ancestors(mount.target))
            if not (isinstance(mount, ReadOnly) and mount.origin == SYSTEM_SETTINGS and mount.target.startswith(hidden))
        ]
        return sorted({mount.target: mount for mount in needed}.values(), key=Mount.depth)

    @property
    def host_paths(self) -> frozenset[str]:
        """The paths that are mounted under the name that they have on the host."""
        binds = (mount for mount in self.contents.mounts if isinstance(mount, ReadOnly | Writable))
        return frozenset(mount.target for mount in binds if str(mount.source) == mount.target)

    @property
    def directory(self) -> str:
        return (HOME if self.guest else "/", *self.contents.directories)[-1]

    def extended(self, fragment: PlanFragment) -> "Plan":
        return replace(self, contents=self.contents + fragment)

    def running(self, command: Sequence[str]) -> "Plan":
        """Return the same plan with another command."""
        return replace(self, program=tuple(command), contents=replace(self.contents, arguments=()))


def in_place(path: Path | str, reason: str, *, optional: bool = False, origin: str = "") -> ReadOnly:
    """Return a read-only mount of a host path under its own name."""
    return ReadOnly(str(path), reason, Path(path), optional, origin)


def variables(reason: str, **values: str) -> tuple[Variable, ...]:
    return tuple(Variable(name, value, reason) for name, value in values.items())


def bridged(port: int, host_socket: Path, reason: str) -> PlanFragment:
    """Return the fragment that forwards a loopback port in the sandbox to a Unix socket on the host."""
    inside = f"{SOCKETS}/{host_socket.name}"
    return PlanFragment(mounts=(ReadOnly(inside, reason, host_socket),), bridges=(Bridge(port, inside, reason),))
