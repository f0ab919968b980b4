"""Find the system programs that a launch needs."""

import os
import sys
from pathlib import Path

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile import directories
from hermes_bwrap.sandbox.distributions import install_fix
from hermes_bwrap.sandbox.plan import PlanFragment, in_place

GUEST_PYTHON = "/usr/bin/python3"


def require(name: str) -> Path:
    """Return the real path of a program on PATH, or raise LaunchError with advice on installing it."""
    found = directories.which(name)
    if found is None:
        raise LaunchError(f"The program {name} was not found.", install_fix(name))
    return Path(os.path.realpath(found))


def installation(program: Path) -> PlanFragment:
    """Return the mounts that a sandbox needs to run a program from PATH that lies outside /usr."""
    if program.is_relative_to("/usr"):
        return PlanFragment()
    prefix = program.parent.parent
    own_prefix = program.parent.name == "bin" and (prefix / "lib").is_dir() and not directories.is_shared(prefix)
    paths = [prefix / name for name in ("bin", "lib", "lib64", "libexec", "share")] if own_prefix else [program]
    return PlanFragment(tuple(in_place(path, f"{program.name} is installed here", optional=True) for path in paths))


def own_command(*words: str) -> list[str]:
    """Return the command line that runs `hermes-bwrap` with these arguments, however this one was started."""
    return [sys.executable, "-P", "-c", "from hermes_bwrap.cli.entry import hermes_bwrap; hermes_bwrap()", *words]
