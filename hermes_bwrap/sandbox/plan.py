"""A sandbox as plain data: what it sees and runs, each with its reason."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from hermes_bwrap.profile import places
from hermes_bwrap.records import Record, replace

SYSTEM_SETTINGS = "settings that programs in /usr need"  # the reason of mounts that a deny above them takes away
HOME = "/sandbox/home"
RUNTIME = "/sandbox/run"
SOCKETS = "/sandbox/sockets"
NAMESPACES, TRACING = "namespaces", "tracing"  # the groups of system calls that a permission can give


class Mount(Record):
    target: str
    reason: str

    def depth(self) -> int:
        return len(PurePosixPath(self.target).parts)


class ReadOnly(Mount):
    source: Path
    optional: bool = False


class Writable(Mount):
    source: Path


class Scratch(Mount):
    """A private folder in memory."""

    megabytes: int
    mode: int = 0o1777


class Text(Mount):
    """A made-up, read-only file."""

    content: str
    mode: int = 0o444


class Hidden(Mount):
    """A mask over a host path. Where no other mount would show that path, the plan leaves the mask out."""

    folder: bool


class Link(Mount):
    destination: str


class Variable(Record):
    name: str
    value: str
    reason: str


class Bridge(Record):
    """A port on the sandbox's own loopback that leads to a Unix socket."""

    port: int
    socket: str
    reason: str


class Piece(Record):
    """One concern's share of a plan."""

    mounts: tuple[Mount, ...] = ()
    variables: tuple[Variable, ...] = ()
    bridges: tuple[Bridge, ...] = ()
    arguments: tuple[str, ...] = ()
    leftovers: tuple[str, ...] = ()  # patterns of files in the home that the guest removes before the start
    companions: tuple[tuple[str, ...], ...] = ()  # commands that the guest starts first and does not watch
    directories: tuple[str, ...] = ()  # the last is the working directory
    executables: tuple[str, ...] = ()  # if there are any, no other file can be run
    system_calls: tuple[str, ...] = ()  # groups that the filter lets through
    preparations: tuple[tuple[str, ...], ...] = ()  # a module of the guest, and arguments for its `prepare`

    def __add__(self, other: "Piece") -> "Piece":
        return Piece(**{name: value + getattr(other, name) for name, value in vars(self).items()})


class Plan(Record):
    """Holds no secret, so all of it can be shown."""

    part: str
    program: tuple[str, ...]
    contents: Piece
    guest: bool = False
    nested_namespaces: bool = False  # Chromium builds its own sandbox from them
    host_ipc: bool = False  # MIT-SHM passes pixels through System V segments

    @property
    def command(self) -> tuple[str, ...]:
        return self.program + self.contents.arguments

    @property
    def mounts(self) -> list[Mount]:
        """Parents first, so that no mount hides another. Of two at one target, the later wins."""
        shown = self.host_paths
        hidden = tuple(f"{mount.target}/" for mount in self.contents.mounts if isinstance(mount, Hidden))
        needed = [
            mount
            for mount in self.contents.mounts
            if not isinstance(mount, Hidden) or not shown.isdisjoint(places.lineage(mount.target))
            if mount.reason != SYSTEM_SETTINGS or not mount.target.startswith(hidden)
        ]
        return sorted({mount.target: mount for mount in needed}.values(), key=Mount.depth)

    @property
    def host_paths(self) -> frozenset[str]:
        """What is mounted under the name that it has on the host."""
        binds = (mount for mount in self.contents.mounts if isinstance(mount, ReadOnly | Writable))
        return frozenset(mount.target for mount in binds if str(mount.source) == mount.target)

    @property
    def directory(self) -> str:
        return (HOME if self.guest else "/", *self.contents.directories)[-1]

    def running(self, command: Sequence[str]) -> "Plan":
        """The same sandbox around another command."""
        return replace(self, program=tuple(command), contents=replace(self.contents, arguments=()))


def in_place(path: Path | str, reason: str, *, optional: bool = False) -> ReadOnly:
    """A host path, read-only, under its own name."""
    return ReadOnly(str(path), reason, Path(path), optional)


def variables(reason: str, **values: str) -> tuple[Variable, ...]:
    return tuple(Variable(name, value, reason) for name, value in values.items())


def bridged(port: int, host_socket: Path, reason: str) -> Piece:
    inside = f"{SOCKETS}/{host_socket.name}"
    return Piece(mounts=(ReadOnly(inside, reason, host_socket),), bridges=(Bridge(port, inside, reason),))
