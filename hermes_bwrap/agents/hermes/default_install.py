"""Install the default agent, for users who have none: a release from PyPI in a virtual environment of its own."""

import contextlib
import fcntl
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from hermes_bwrap.agents.hermes.installation import Installation, examine
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile import directories
from hermes_bwrap.sandbox.distributions import install_fix
from hermes_bwrap.sandbox.programs import GUEST_PYTHON

VERSION = "0.19.0"
REQUIREMENT = f"hermes-agent[anthropic,mcp]=={VERSION}"
DATABASE_SCHEMA = 22
PYTHONS = ("3.13", "3.12", "3.11")  # those on which that release installs

_DESCRIBE = "import importlib.util as u, sys; print('%d.%d' % sys.version_info[:2], bool(u.find_spec('ensurepip')))"
# Wheels only: building a source package would run its code here, outside any sandbox.
_PIP = ("-I", "-m", "pip", "install", "--only-binary", ":all:", "--disable-pip-version-check", "--no-input")


def folder() -> Path:
    return directories.data() / f".default-agent-{VERSION}"  # no profile's name starts with a dot


def is_installed() -> bool:
    """Return whether it is installed and usable. A system upgrade can remove or replace the environment's Python."""
    python = (folder() / "bin/python").resolve()
    is_another = re.fullmatch(r"python3\.\d+", python.name) and not (folder() / "lib" / python.name).is_dir()
    return (folder() / "finished").exists() and python.exists() and not is_another


def default_agent(say: Callable[[str], None]) -> Installation:
    """Return the default agent, installing it first if needed."""
    if not is_installed() or not _has_every_extra():
        folder().mkdir(0o700, parents=True, exist_ok=True)
        lock = os.open(folder(), os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not is_installed():
                _install(say)
            elif not _has_every_extra():
                _add_extras(say)
            (folder() / "finished").write_text(REQUIREMENT)
        finally:
            os.close(lock)
    return examine(folder() / "bin/hermes")


def find_python() -> str:
    """Return a Python on which the default agent installs, the system's own if that will do."""
    seen: dict[str, str] = {}
    for python in dict.fromkeys(filter(os.path.isfile, _pythons())):
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            answer = subprocess.run([python, "-I", "-c", _DESCRIBE], capture_output=True, text=True, timeout=10).stdout
            version, _, has_pip = answer.strip().partition(" ")
            if version in PYTHONS and has_pip == "True":
                return python
            seen.setdefault(version, python)
    if version := next((version for version in seen if version in PYTHONS), ""):
        fix = install_fix("ensurepip") if seen[version] == GUEST_PYTHON else f"Install python{version}-venv."
        raise LaunchError("The default agent cannot be installed without ensurepip.", fix)
    found = ", ".join(filter(None, seen)) or "none"
    raise LaunchError(
        f"The default agent needs Python {PYTHONS[-1]} to {PYTHONS[0]}, and this machine has {found}.",
        f"Install Hermes with its own installer, or install your system's python{PYTHONS[0]}, "
        f"or run: uv python install {PYTHONS[0]}",
    )


def _pythons() -> Iterator[str]:
    yield GUEST_PYTHON
    yield os.path.realpath(sys.executable)
    for version in PYTHONS:
        on_path = directories.which(name := f"python{version}")
        if on_path and Path(on_path).parent.name != "shims":
            yield os.path.realpath(on_path)  # never a project's own environment
        yield from map(str, directories.user_data().glob(f"uv/python/cpython-{version}.*/bin/{name}"))
        yield from map(str, Path.home().glob(f".pyenv/versions/{version}.*/bin/{name}"))


def _has_every_extra() -> bool:
    return (folder() / "finished").read_text() == REQUIREMENT or any(folder().glob("lib/*/site-packages/mcp"))


def _install(say: Callable[[str], None]) -> None:
    python = find_python()
    say(f"Installing {REQUIREMENT} from PyPI into {folder()}. This takes a minute, once.")
    _run([python, "-I", "-m", "venv", "--clear", str(folder())], say, "Install python3-venv and start again.")
    fix = "Check the network and start again, or install Hermes yourself and pass --agent."
    _run([str(folder() / "bin/python"), *_PIP, REQUIREMENT], say, fix)


def _add_extras(say: Callable[[str], None]) -> None:
    """Add the MCP extra to an installation that lacks it. It is tried once, and the agent starts either way."""
    say("Adding support for MCP servers to the default agent, once.")
    try:
        _run([str(folder() / "bin/python"), *_PIP, "--retries", "1", REQUIREMENT], say, "")
    except LaunchError:
        say(f"That failed, so it has none. To have it installed again, delete {folder() / 'finished'}.")


def _run(command: list[str], say: Callable[[str], None], fix: str) -> None:
    lines = []
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as process:
        for line in process.stdout or ():
            lines.append(line.rstrip())
            if line.startswith(("Collecting", "Installing collected")):
                say("  " + line.partition(" (from")[0].partition(": ")[0].strip())
    if process.returncode:
        raise LaunchError("The default agent could not be installed.", fix, "\n".join(lines[-8:]))
