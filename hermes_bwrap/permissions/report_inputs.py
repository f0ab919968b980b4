"""What `explain`, `doctor` and `verify` give to a permission's reports. `proof` implements the protocols."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

from hermes_bwrap.permissions.permission import Grantee, RunningSandbox
from hermes_bwrap.permissions.reporting import Outcome, Verdict
from hermes_bwrap.profile.model import Permissions, Profile
from hermes_bwrap.sandbox.plan import Plan

_Setup = TypeVar("_Setup")
Check = Callable[[_Setup], Awaitable[Verdict]]


class PlannedSandbox(NamedTuple):
    """A sandbox or container that `explain` describes and does not start."""

    grantee: Grantee
    plan: Plan
    in_container: bool = False


class Sources(Protocol):
    """Where a key's value comes from, in the words that `explain` prints."""

    def of(self, key: str) -> str: ...
    def entries(self, key: str) -> Iterator[tuple[Any, str]]: ...


class Attempt(Protocol):
    """The function with which a permission adds a check to `doctor`."""

    def __call__(self, name: str, check: Callable[[], str], needs: Sequence[str] = ()) -> None:
        """Add a row to `doctor`. `check` says what it found, or raises. `needs` names rows that must have passed."""


class Examination(NamedTuple):
    """What `doctor` gives to a permission's checks."""

    profile: Profile
    attempt: Attempt
    is_running: Callable[[], bool]
    agent_plan: Callable[[], Plan]  # the system and the agent's code, with no grant


class Probe(Protocol):
    """A program that tries an action from `proof/verify/inside`, such as "files.read"."""

    async def attempt(self, action: str, *arguments: object) -> Outcome: ...
    async def ask(self, action: str, *arguments: object) -> Any: ...


class Decoys(Protocol):
    """Folders and loopback ports that `verify` has set up. The first three are granted."""

    readable: Path
    writable: Path
    project: Path
    tmp: Path
    closed: int
    allowed: int
    denied: int
    forwarded: int
    mark: str  # is in the name of every decoy


class Trial(Protocol):
    """A probe in a sandbox, and one outside as its control."""

    @property
    def part(self) -> str: ...
    @property
    def grantee(self) -> Grantee: ...
    @property
    def sandbox(self) -> RunningSandbox: ...
    @property
    def inside(self) -> Probe: ...
    @property
    def outside(self) -> Probe: ...
    @property
    def decoys(self) -> Decoys: ...
    @property
    def data(self) -> Path: ...

    async def can(self, what: str, action: str, *arguments: object) -> Verdict: ...
    async def cannot(self, what: str, action: str, *arguments: object) -> Verdict: ...


class WindowTrial(Protocol):
    """A probe with a window on a private screen, and a user who types and clicks in it."""

    permissions: Permissions
    reads_unasked: bool
    writes_unasked: bool

    async def type(self, *names: str) -> None: ...
    async def click(self, button: int) -> None: ...
    async def reads(self, selection: str, gesture: Callable[[], Awaitable[None]]) -> bool: ...
    async def writes(self, gesture: Callable[[], Awaitable[None]]) -> bool: ...
