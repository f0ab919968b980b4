"""Copy the host's own Hermes home into the agent's."""

import contextlib
import os
import shutil
import signal
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from hermes_bwrap.agent import belongings
from hermes_bwrap.agent.belongings import SQLITE_COMPANIONS, Belongings
from hermes_bwrap.agent.installation import hermes_homes
from hermes_bwrap.agent.server import HERMES_HOME
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import folders, hostile_home
from hermes_bwrap.launch.cast import full_search
from hermes_bwrap.launch.hostile_home import Place
from hermes_bwrap.profile import places
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.profile.targets import command_for
from hermes_bwrap.records import Record
from hermes_bwrap.sandbox.plan import HOME

_INSIDE = Path(HERMES_HOME).relative_to(HOME)
_INTERRUPTIONS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


class Move(Record):
    """What an import would do. Paths are relative to both homes."""

    profile: Profile
    found: Belongings
    new: tuple[Path, ...]
    replaced: tuple[Path, ...]
    kept: tuple[Path, ...]

    @property
    def destination(self) -> Path:
        return _home(self.profile) / _INSIDE

    @property
    def copied(self) -> tuple[Path, ...]:
        return self.new + self.replaced


def mention(profile: Profile) -> str | None:
    """What a first launch says when there is something to import."""
    if not _has_home(profile) or os.path.lexists(_home(profile) / _INSIDE) or not (source := belongings.find_home()):
        return None
    command = command_for("import", profile)
    # This launch gives the agent an empty database and default settings, which a plain import would keep.
    return (
        f"The agent starts without the settings, keys and chats in {source}: "
        f"to copy them, close it and run `{command} --overwrite`, which replaces any chats made here."
    )


def prepare(profile: Profile, source: Path | None, *, overwrite: bool) -> Move:
    """Changes nothing."""
    if not _has_home(profile):
        raise LaunchError(
            f"The profile {profile.name} has no agent with a home on this machine.",
            'Name a profile whose [agent] mode is "sandbox" or "container".',
        )
    found = belongings.survey(_checked(source, _home(profile)))
    there = {path: hostile_home.look(_home(profile), _INSIDE / path) for path in found.sizes}
    new = tuple(path for path, place in there.items() if place is Place.FREE)
    taken = tuple(path for path, place in there.items() if place is not Place.FREE)
    if not overwrite:
        return Move(profile, found, new, replaced=(), kept=taken)
    _require_no_folder_at(taken, _home(profile))
    return Move(profile, found, new, replaced=taken, kept=())


def downgrade_warning(move: Move) -> str | None:
    """Return what to say first if the agent is older than the Hermes that wrote the databases."""
    from hermes_bwrap.agent import databases, default, versions

    source = move.found.source
    if not (copied := [source / path for path in move.copied if belongings.is_database(source / path)]):
        return None
    if move.profile.agent and move.profile.agent.mode == "container":
        return "If the image's Hermes is older than the one that wrote these databases, pull a newer image first."
    try:
        agent = full_search(move.profile, lambda _: None).own_agent()
    except LaunchError as error:
        return f"Which Hermes will get these databases is not known. {error}"
    code = versions.code_folder(agent) if agent else None
    version = versions.of_code(code) if agent else versions.Version(default.VERSION)
    schema = versions.database_schema(code) if agent else default.DATABASE_SCHEMA
    written = max((databases.schema_version(file) or 0) for file in copied)
    if not versions.of_code(source / "hermes-agent").is_newer_than(version) and written <= (schema or written):
        return None
    return (
        f"Warning: a newer Hermes wrote these databases than the agent that will get them ({version}), which may fail "
        "to read the copies or damage them. Update that agent first, or set agent.path to the newer one."
    )


def carry_out(move: Move) -> int:
    """Everything is copied first, out of the agent's sight, and only then renamed into place. Gives the count."""
    home = _home(move.profile)
    with folders.home(home, move.profile.name), _staging(home.with_name("import")) as staging:
        if any(hostile_home.look(home, _INSIDE / path) is not Place.FREE for path in move.new):
            raise LaunchError("The agent's home has changed since the list was made.", "Run the import again.")
        staged = {path: staging / str(number) for number, path in enumerate(move.copied)}
        stale = {}
        for path, file in staged.items():
            try:
                stale[path] = _copy(move.found.source / path, file)
            except FileNotFoundError:
                if os.path.lexists(move.found.source / path):  # otherwise a running Hermes has removed it since
                    raise
        _require_no_folder_at([Path(f"{path}{suffix}") for path in stale for suffix in stale[path]], home)
        with _uninterrupted():
            for path, suffixes in stale.items():
                hostile_home.put(staged[path], home, _INSIDE / path, suffixes)
        return len(stale)


def _require_no_folder_at(paths: Iterable[Path], home: Path) -> None:
    for path in paths:
        if hostile_home.look(home, _INSIDE / path) is Place.FOLDER:
            raise LaunchError(f"{home / _INSIDE / path} is a folder, where a file has to go.", "Move it and try again.")


def _home(profile: Profile) -> Path:
    return places.home(profile.name, "agent")


def _has_home(profile: Profile) -> bool:
    return profile.agent is not None and profile.agent.mode != "attach"


def _checked(named: Path | None, home: Path) -> Path:
    source = named or belongings.find_home()
    if source is None or not belongings.is_used(source):
        raise LaunchError(
            f"There is nothing of Hermes's to import in {source or '~/.hermes'}.",
            "Name the folder that holds its config.yaml with --from.",
        )
    source = source.resolve()
    if places.is_shared(source) and source not in [usual.resolve() for usual in hermes_homes()]:
        raise LaunchError(f"{source} holds more than Hermes's files.", "Name Hermes's own folder with --from.")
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
    """Gives the suffixes of files that must not lie beside the copy: another database's log would corrupt it."""
    from hermes_bwrap.agent import databases

    with open(os.open(source, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as reader, copy.open("xb") as writer:
        status = os.fstat(reader.fileno())
        is_database = belongings.is_database(source)
        if not is_database:
            shutil.copyfileobj(reader, writer)
            writer.flush()
            os.fsync(writer.fileno())
    if is_database:
        databases.copy(source, copy)
    copy.chmod(0o600 | status.st_mode & stat.S_IXUSR)
    os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
    return SQLITE_COMPANIONS if is_database else ()
