"""Copy the home of the user's own, unconfined agent into that of a profile's."""

import contextlib
import os
import shutil
import signal
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from hermes_bwrap.agents.registry import AGENT, inspector
from hermes_bwrap.agents.user_data import SQLITE_COMPANIONS, UserData, is_database
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import folders
from hermes_bwrap.launch.resolve import unpacking_resolver
from hermes_bwrap.manage import safe_fs, sqlite_copy
from hermes_bwrap.manage.safe_fs import PathState
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.records import Record

_INSIDE = Path(AGENT.home_name)
_INTERRUPTIONS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


class ImportPlan(Record):
    """What an import would do. Paths are relative to both homes."""

    profile: Profile
    found: UserData
    new: tuple[Path, ...]
    replaced: tuple[Path, ...]
    kept: tuple[Path, ...]

    @property
    def destination(self) -> Path:
        return _home(self.profile) / _INSIDE

    @property
    def copied(self) -> tuple[Path, ...]:
        return self.new + self.replaced


def prepare(profile: Profile, source: Path | None, *, overwrite: bool) -> ImportPlan:
    """Return what an import would copy, replace and keep. It changes nothing."""
    if not profile.has_agent_home:
        raise LaunchError(
            f"The profile {profile.name} has no agent with a home on this machine.",
            'Name a profile whose [agent] mode is "sandbox" or "container".',
        )
    found = inspector().list_user_data(_checked(source, _home(profile)))
    there = {path: safe_fs.state_of(_home(profile), _INSIDE / path) for path in found.sizes}
    new = tuple(path for path, place in there.items() if place is PathState.FREE)
    taken = tuple(path for path, place in there.items() if place is not PathState.FREE)
    if not overwrite:
        return ImportPlan(profile, found, new, replaced=(), kept=taken)
    _require_no_folder_at(taken, _home(profile))
    return ImportPlan(profile, found, new, replaced=taken, kept=())


def downgrade_warning(plan: ImportPlan) -> str | None:
    """Return what to say first if the agent is older than the one that wrote the databases."""
    source, name = plan.found.source, AGENT.name
    if not (copied := [source / path for path in plan.copied if is_database(source / path)]):
        return None
    if plan.profile.agent and plan.profile.agent.mode == "container":
        return f"If the image's {name} is older than the one that wrote these databases, pull a newer image first."
    try:
        agent = unpacking_resolver(plan.profile, lambda _: None).own_agent()
    except LaunchError as error:
        return f"Which {name} will get these databases is not known. {error}"
    schema = max(sqlite_copy.read_number(file, inspector().SCHEMA_QUERY) or 0 for file in copied)
    if not inspector().is_downgrade(source, schema, agent):
        return None
    return (
        f"Warning: a newer {name} wrote these databases than the agent that will get them "
        f"({inspector().agent_version(agent)}), which may fail to read the copies or damage them. "
        "Update that agent first, or set agent.path to the newer one."
    )


def copy_all(plan: ImportPlan) -> int:
    """Copy the files where the agent cannot see them, only then rename them into place, and return their count."""
    home = _home(plan.profile)
    with folders.home(home, plan.profile.name), _staging(home.with_name("import")) as staging:
        if any(safe_fs.state_of(home, _INSIDE / path) is not PathState.FREE for path in plan.new):
            raise LaunchError("The agent's home has changed since the list was made.", "Run the import again.")
        staged = {path: staging / str(number) for number, path in enumerate(plan.copied)}
        stale = {}
        for path, file in staged.items():
            try:
                stale[path] = _copy(plan.found.source / path, file)
            except FileNotFoundError:
                if os.path.lexists(plan.found.source / path):  # otherwise the running agent has removed it since
                    raise
        _require_no_folder_at([Path(f"{path}{suffix}") for path in stale for suffix in stale[path]], home)
        with _uninterrupted():
            for path, suffixes in stale.items():
                safe_fs.move_into(staged[path], home, _INSIDE / path, suffixes)
        return len(stale)


def _require_no_folder_at(paths: Iterable[Path], home: Path) -> None:
    for path in paths:
        if safe_fs.state_of(home, _INSIDE / path) is PathState.FOLDER:
            raise LaunchError(f"{home / _INSIDE / path} is a folder, where a file has to go.", "Move it and try again.")


def _home(profile: Profile) -> Path:
    return directories.home(profile.name, "agent")


def _checked(named: Path | None, home: Path) -> Path:
    source = named or inspector().find_home()
    if source is None or not inspector().is_used(source):
        raise LaunchError(
            f"There is nothing of {AGENT.name}'s to import in {source or '~/' + AGENT.home_name}.",
            f"Name the folder that holds its {AGENT.settings_name} with --from.",
        )
    source = source.resolve()
    if directories.is_shared(source) and source not in [usual.resolve() for usual in AGENT.host_homes()]:
        raise LaunchError(
            f"{source} holds more than {AGENT.name}'s files.", f"Name {AGENT.name}'s own folder with --from."
        )
    if source.is_relative_to(home.resolve()) or home.resolve().is_relative_to(source):
        raise LaunchError(f"{source} and the agent's home overlap.", "Name another folder with --from.")
    return source


@contextlib.contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    shutil.rmtree(folder, ignore_errors=True)  # of an import that was killed
    folder.mkdir(0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _INTERRUPTIONS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _copy(source: Path, copy: Path) -> tuple[str, ...]:
    """Copy a file. Return the suffixes that must not lie beside it: another database's log would corrupt it."""
    with open(os.open(source, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as reader, copy.open("xb") as writer:
        status = os.fstat(reader.fileno())
        is_sqlite = is_database(source)
        if not is_sqlite:
            shutil.copyfileobj(reader, writer)
            writer.flush()
            os.fsync(writer.fileno())
    if is_sqlite:
        sqlite_copy.copy(source, copy)
    copy.chmod(0o600 | status.st_mode & stat.S_IXUSR)
    os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
    return SQLITE_COMPANIONS if is_sqlite else ()
