"""The official installer's layout since 0.22, in which Hermes's own package manager keeps Python and dependencies.

    HOME/hermes-agent/.hermes/bin/hermes   a shell script that runs the managed Python on the checkout
    HOME/tools/facts.json                  names the folder of each tool: Python, Node, uv, Chrome and others
    HOME/installs/KEY/facts.json           names the environment that holds the dependencies

KEY is the start of the SHA-256 of the checkout's real path.
"""

import contextlib
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from hermes_bwrap.digests import sha256
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.records import Record

LAUNCHER = ".hermes/bin/hermes"
_FACTS = "facts.json"
_REPAIR = "Run `hermes pm repair` or `hermes update` outside the sandbox, and start again."


class ManagedLayout(Record):
    """The folders in which Hermes's package manager keeps one checkout's tools and dependencies."""

    store: Path  # of the tools
    state: Path  # installs/KEY
    dependencies: tuple[Path, ...]  # what a start reads in `state`. The rest may hold a copy of the user's settings
    programs: tuple[Path, ...]  # for PATH
    aliases: tuple[tuple[Path, Path], ...]  # a folder as the installer spelled it, through a link, and its real path


def find_state(checkout: Path, homes: Sequence[Path]) -> Path | None:
    """Return the folder in which the package manager records this checkout's dependencies, if it has any."""
    key = sha256(os.fsencode(checkout)).hex()[:16]
    states = (home / "installs" / key for home in (*homes, checkout.parent))
    return next((state for state in states if os.path.isfile(state / _FACTS)), None)


def read(checkout: Path, python: Path | None, homes: Sequence[Path]) -> ManagedLayout:
    """Return a checkout's layout. `checkout` is a real path, and `python` is what its launcher runs."""
    if python is None or not python.is_file() or len(python.parents) < 3:
        raise LaunchError(f"The Hermes in {checkout} has no launcher {LAUNCHER} that names its Python.", _REPAIR)
    if (found := find_state(checkout, homes)) is None:
        raise LaunchError(f"The Hermes in {checkout} has no record of dependencies in {homes[0]}/installs.", _REPAIR)
    state, spelled = found.resolve(), _field(_packages(found).get("venv"), "environment")
    environment = Path(os.path.realpath(spelled))
    if environment.parent.parent != state / "environments" and environment.parent != state / "environments":
        raise LaunchError(f"{state / _FACTS} names no environment in {state / 'environments'}.", _REPAIR)
    if not (environment / "pyvenv.cfg").is_file():
        raise LaunchError(f"The dependencies of the Hermes in {checkout} are gone from {environment}.", _REPAIR)
    moved = Path(os.environ.get("HERMES_RUNTIME_DIR", ""))
    store = (moved if moved.is_absolute() and (moved / _FACTS).is_file() else python.parents[2]).resolve()
    folders = [python.parents[2], *Path(spelled).parents[len(environment.relative_to(state).parts) - 1 :][:1]]
    return ManagedLayout(
        store,
        state,
        tuple(_dependencies(state, environment)),
        (environment / "bin", *tool_folders(store)),
        tuple((folder, folder.resolve()) for folder in folders if folder != folder.resolve()),
    )


def tool_folders(store: Path) -> Iterator[Path]:
    """Yield the folder of each tool's programs."""
    for package in _packages(store).values():
        if (entry := _field(package, "entry")) and (store / entry).is_dir():
            yield store / entry / "bin" if (store / entry / "bin").is_dir() else store / entry


def _dependencies(state: Path, environment: Path) -> Iterator[Path]:
    """Yield the paths to mount. A generation is mounted entry by entry, as a start writes its lease in that folder."""
    yield state / _FACTS
    generations = [state / "environments" / environment.relative_to(state).parts[1]]
    runtime = state / "pm-runtime"  # the package manager's own dependencies
    if name := _field(_document(runtime / "selected.json"), "generation"):
        yield runtime / "selected.json"
        generations += [path for path in runtime.glob("generations/*") if path == runtime / name]
    for generation in generations:
        yield from (path for path in sorted(generation.iterdir()) if path.name[0] != "." and not path.is_symlink())


def _packages(folder: Path) -> dict[str, Any]:
    packages = _document(folder / _FACTS).get("packages")
    if not isinstance(packages, dict):
        raise LaunchError(f"{folder / _FACTS} is missing, or is not a record that this release can read.", _REPAIR)
    return packages


def _document(file: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError):
        if isinstance(document := json.loads(file.read_bytes()), dict):
            return document
    return {}


def _field(record: object, name: str) -> str:
    value = record.get(name) if isinstance(record, dict) else None
    return value if isinstance(value, str) else ""
