"""Podman or Docker: find it, check what the profile asks of it, and build its command lines."""

import json
import os
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from hermes_bwrap.agents.registry import inspector
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.model import Container
from hermes_bwrap.sandbox.base import HOSTNAME
from hermes_bwrap.sandbox.distributions import install_fix
from hermes_bwrap.sandbox.plan import ReadOnly, Writable

ANSWER_SECONDS = 30

_ENGINES = ("podman", "docker")
_CONFINEMENT = (
    *("--network=none", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--read-only", "--ipc=private"),
    "--tmpfs=/tmp:rw,exec,nosuid,nodev,mode=1777,size=1g",
    "--security-opt=label=disable",  # SELinux would keep it from the launcher's sockets
    "--userns=host",  # the engine's own mapping, which `Engine.user` is chosen for
    "--log-driver=none",  # the launcher keeps the output, with the token taken out
    f"--hostname={HOSTNAME}",
)
# Podman would pass on the host's proxy variables, password and all, and containers.conf can change the rest.
_PODMAN_ONLY = ("--http-proxy=false", "--env-host=false", "--pid=private", "--image-volume=ignore")


@dataclass(frozen=True)
class Engine:
    """A working Podman or Docker that has the agent's image, with the options to run it."""

    command: tuple[str, ...]  # with the options that come before any verb
    options: tuple[str, ...]  # of `run`
    user: str  # who inside is the launcher's user outside
    image: str

    def run(
        self, name: str, mounts: Iterable[ReadOnly | Writable], directory: str, program: Sequence[str]
    ) -> list[str]:
        """Return the command line that runs `program` in a new container."""
        words = [*self.command, "run", "--rm", "--pull=never", f"--name={name}", f"--user={self.user}"]
        words += [*_CONFINEMENT, *self.options, *map(_volume, mounts), f"--workdir={directory}"]
        return [*words, f"--entrypoint={program[0]}", self.image, *program[1:]]

    def pid(self, name: str) -> int | None:
        """Return the host's pid of a container's outermost process, or None if it is not running."""
        answer = _ask(*self.command, "container", "inspect", "--format={{.State.Pid}}", name).stdout.strip()
        return int(answer) or None if answer.isdecimal() else None


def find_engine(settings: Container) -> Engine:
    wanted = (settings.engine,) if settings.engine else _ENGINES
    program = next(filter(None, map(directories.which, wanted)), None)
    if program is None:
        raise LaunchError(
            f'agent.mode is "container", and {" or ".join(wanted)} was not found.',
            f"Set agent.container.engine, or install one. {install_fix(wanted[0])}",
        )
    name, image = Path(program).name, settings.image or inspector().IMAGE
    engine = (_podman if name == "podman" else _docker)(program, settings.runtime, image)
    found = _ask(*engine.command, "image", "inspect", "--format={{.Id}}", image)
    if found.returncode:
        _require_working(program, _ask(program, "images", "--quiet"))
        if settings.runtime and _ask(*engine.command, "images", "--quiet").returncode:
            raise _no_runtime(program, settings.runtime)
        raise LaunchError(
            f"{name} has no image {image}, and a launch downloads nothing.",
            f"Run `{name} pull {image}`, or set agent.container.image.",
        )
    return engine


def _podman(program: str, runtime: str | None, image: str) -> Engine:
    command, rootless = [program], os.geteuid() != 0
    if runtime:
        command.append(f"--runtime={runtime}")
    if runtime and Path(runtime).name.startswith("runsc"):
        # `open` lets it connect to the sockets in its mounts, and make none there. It can make no cgroup unprivileged.
        flags = ["host-uds=open", "network=none", *(["ignore-cgroups"] if rootless else [])]
        command += [f"--runtime-flag={flag}" for flag in flags]
    return Engine(tuple(command), _PODMAN_ONLY, _user(rootless), image)


def _docker(program: str, runtime: str | None, image: str) -> Engine:
    answer = _ask(program, "info", "--format={{json .}}")
    _require_working(program, answer)
    try:
        facts = json.loads(answer.stdout)
        runtimes, security = list(facts["Runtimes"]), list(facts["SecurityOptions"] or ())
    except (ValueError, LookupError, TypeError):
        raise _not_working(program, answer) from None
    if runtime and runtime not in runtimes:
        raise _no_runtime(program, runtime)
    options = ("--no-healthcheck", *([f"--runtime={runtime}"] if runtime else []))
    return Engine((program,), options, _user("name=rootless" in security), image)


def _user(rootless: bool) -> str:
    """Return the id to run as. A rootless engine maps root to its user; another id's files would not be the user's."""
    return "0:0" if rootless else f"{os.geteuid()}:{os.getegid()}"


def _volume(mount: ReadOnly | Writable) -> str:
    if ":" in f"{mount.source}{mount.target}":
        raise LaunchError(
            f"A container cannot be given {mount.source}, because of the colon in its path.",
            'Move it, or set agent.mode to "sandbox".',
        )
    return f"--volume={mount.source}:{mount.target}:{'rw' if isinstance(mount, Writable) else 'ro'}"


def _ask(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=ANSWER_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        name = Path(command[0]).name
        raise LaunchError(f"{name} did not answer.", f"See that `{name} info` works, and start again.") from None


def _require_working(program: str, answer: subprocess.CompletedProcess[str]) -> None:
    if answer.returncode:
        raise _not_working(program, answer)


def _not_working(program: str, answer: subprocess.CompletedProcess[str]) -> LaunchError:
    name = Path(program).name
    return LaunchError(
        f"{name} does not work for this user.", f"Mend what `{name} info` reports.", answer.stderr.strip()
    )


def _no_runtime(program: str, runtime: str) -> LaunchError:
    return LaunchError(
        f"{Path(program).name} has no runtime {runtime}.", "Install it, or remove agent.container.runtime."
    )
