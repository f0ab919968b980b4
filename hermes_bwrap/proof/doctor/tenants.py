"""The app and the agent. Whatever of theirs runs here, runs in a sandbox: ldd may execute what it is shown."""

import re
import shutil
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from hermes_bwrap.agent import client, default, installation, server, versions
from hermes_bwrap.agent.installation import Installation
from hermes_bwrap.desktop import label
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import cast, diagnosis, modes
from hermes_bwrap.permissions import commands
from hermes_bwrap.profile import bundles
from hermes_bwrap.profile.apps import Package
from hermes_bwrap.profile.model import Agent, Commands, Profile
from hermes_bwrap.proof.doctor.namespaces import SANDBOX, SECONDS
from hermes_bwrap.proof.doctor.report import Report, Shortfall
from hermes_bwrap.sandbox import base, errand
from hermes_bwrap.sandbox.distributions import install_fix
from hermes_bwrap.sandbox.plan import Piece, Plan, ReadOnly, in_place
from hermes_bwrap.sandbox.programs import GUEST_PYTHON

MOST_LINES = 1000
MOST_LIBRARIES = 40

_MACHINES = {3: "x86", 40: "32-bit ARM", 62: "x86-64", 183: "64-bit ARM", 243: "RISC-V"}  # ELF's e_machine
_ABSENT = re.compile(r"^\s*(\w[\w.+-]{0,59}) => not found$", re.MULTILINE)
_READERS = "/sandbox/readers"
_READ_VERSION = f"""
import json, pathlib, sys
sys.path.append({_READERS!r})
from label_reader import trees
tree = next(tree for tree in trees([pathlib.Path(sys.argv[1])]) if "package.json" in tree)
print(json.loads(tree["package.json"]())["version"])
"""
_TOO_OLD = re.compile(r"version `(\w[\w.]{0,39})' not found")


def examine(report: Report, profile: Profile) -> None:
    tenants = _Tenants(profile)
    report.attempt("app", tenants.app)
    report.attempt("libraries", tenants.libraries, needs=("app", SANDBOX))
    if profile.agent is None:
        return
    checks = {"sandbox": tenants.agent, "container": tenants.container, "attach": tenants.attached}
    report.attempt("agent", checks[profile.agent.mode])
    report.attempt("versions", tenants.releases, needs=("app", "agent", SANDBOX))
    if profile.agent.mode != "sandbox":
        return
    if not report.obstacle("agent") and tenants.installed:
        report.attempt("agent's Python", tenants.interpreter, needs=(SANDBOX,))
    if profile.agent.commands != Commands():
        report.attempt("agent.commands", tenants.commands, needs=("agent",))
    with report.catching("node"):
        if tenants.search.wants_dashboard and not installation.has_node():
            raise Shortfall("The dashboard's chat page needs Node.js.", install_fix("node"))


class _Tenants:
    def __init__(self, profile: Profile) -> None:
        self.search = cast.Search(profile)
        self._profile, self._settings = profile, profile.agent or Agent()

    @cached_property
    def installed(self) -> Installation | None:
        if own := self.search.own_agent():
            return own
        return installation.examine(default.folder() / "bin/hermes") if default.is_installed() else None

    def app(self) -> str:
        package = self.search.package
        executable = package.executable
        _require_our_machine(executable)
        if package.packed:
            return f"{executable}, an AppImage"
        if not bundles.holds_chromium(executable.parent):
            raise Shortfall(
                f"{executable} does not look like an Electron or Chromium app: no resources.pak lies beside it.",
                "If it shows no window, give the path of the app's real executable.",
            )
        if self.search.app_path is None:
            cause = f"Hermes Desktop is not installed, so {executable} will show the agent's dashboard."
            raise Shortfall(cause, f"For the app, see {client.UPSTREAM}")
        return str(executable)

    def libraries(self) -> str:
        package = cast.ready(self.search.package, lambda _: None)
        _require_our_machine(package.executable)
        succeeded, untrusted_output = _run(["ldd", str(package.executable)], _files_of(package))
        if absent := list(dict.fromkeys(_ABSENT.findall(untrusted_output)))[:MOST_LIBRARIES]:
            raise LaunchError(f"The app lacks {', '.join(absent)}.", install_fix(*absent))
        if version := _TOO_OLD.search(untrusted_output):
            cause = f"The app needs {version[1]}, which is newer than this system's libraries."
            raise LaunchError(cause, "Get a build of the app for this system, or upgrade the system.")
        if not succeeded:
            raise Shortfall("ldd cannot tell which libraries the app needs.", "Start it to see.", untrusted_output)
        return "the sandbox has every library that the app is linked to"

    def agent(self) -> str:
        if own := self.search.own_agent():
            return str(own.program)
        unbuilt = self.search.installed_agent
        if self.installed and not unbuilt:
            return f"{self.installed.program}, the default agent"
        why = f"The dashboard of {unbuilt.program} is not built" if unbuilt else "No Hermes agent is installed"
        if not self.installed:
            default.find_python()
        what = f"the default agent in {default.folder()} is used"
        what = what if self.installed else f"the first launch fetches {default.REQUIREMENT} from PyPI"
        raise Shortfall(f"{why}, so {what}.", "To use your own, set agent.path.")

    def releases(self) -> str:
        if self._settings.mode != "sandbox":
            agent = versions.Version()
        else:
            agent = versions.of_agent(self.installed) if self.installed else versions.Version(default.VERSION)
        if self.search.wants_dashboard:
            return f"agent: {agent}; the dashboard is its own"
        app = _version_of(cast.ready(self.search.package, lambda _: None))
        if differ := app.differs_from(agent):
            cause = f"The app ({app}) and the agent ({agent}) differ."
            raise Shortfall(cause, "If a feature fails, take both from one release of Hermes.")
        return f"app: {app}; agent: {agent}; {'they match' if differ is False else 'they cannot be compared'}"

    def interpreter(self) -> str:
        assert self.installed is not None
        if self.installed.interpreter is None:
            raise Shortfall("The agent is not a Python script, so it was not tried.", "Start it to see.")
        succeeded, untrusted_output = _run(
            [str(self.installed.interpreter), "-I", "-c", ""], server.piece(self.installed)
        )
        if not succeeded:
            raise diagnosis.recognised("The agent's Python", untrusted_output) or LaunchError(
                "The agent's Python does not start in a sandbox.", "Install the agent again.", untrusted_output
            )
        return f"{self.installed.interpreter} starts in a sandbox"

    def commands(self) -> str:
        agent = self.installed or Installation(default.folder() / "bin/hermes", None, (), ())
        plan = Plan("the agent", (str(agent.interpreter or agent.program),), base.system(1) + server.piece(agent))
        needed = (str(agent.program), *(["node"] if self.search.wants_dashboard else []))
        commands.restricted(plan, self._settings.commands, needed)
        return "Landlock enforces the list" if self._settings.commands.allow is not None else "each can be denied"

    def container(self) -> str:
        from hermes_bwrap.agent.engine import find_engine

        named = self._settings.container.engine
        wanted = [named] if named else ["podman", "docker"]
        if not any(map(shutil.which, wanted)):
            cause = f'agent.mode is "container", and {" or ".join(wanted)} was not found.'
            raise LaunchError(cause, install_fix(wanted[0]))
        engine = find_engine(self._settings.container)
        return f"{engine.command[0]} has the image {engine.image}"

    def attached(self) -> str:
        modes.prepare(self._profile, self.search.wants_dashboard, lambda _: None)
        return "it answers, enforces its token and opens a WebSocket"


def _require_our_machine(executable: Path) -> None:
    theirs, ours = _machine(executable), _machine(Path(sys.executable))
    if theirs and ours and theirs != ours:
        cause = f"{executable} is built for {theirs}, and this system is {ours}."
        raise LaunchError(cause, f"Get the app's build for {ours}.")


def _machine(program: Path) -> str | None:
    header = bundles.head(program)
    number = int.from_bytes(header[18:20], "big" if header[5:6] == b"\2" else "little")
    return _MACHINES.get(number, f"processor number {number}") if header.startswith(bundles.ELF) else None


def _version_of(package: Package) -> versions.Version:
    """The build's stamp names the release of Hermes. The app's own package.json lies in an archive."""
    folder = package.code or package.executable.parent
    stamped = versions.of_stamp(folder / "resources")
    if stamped.number:
        return stamped
    reader = Path(label.__file__).with_name("label_reader.py")
    contents = _files_of(package) + Piece((ReadOnly(f"{_READERS}/{reader.name}", "reads the archive", reader),))
    own = versions.Version.checked(_run([GUEST_PYTHON, "-I", "-S", "-c", _READ_VERSION, str(folder)], contents)[1])
    return stamped if own.number == versions.DESKTOP_PLACEHOLDER else stamped._replace(number=own.number)


def _files_of(package: Package) -> Piece:
    return Piece(tuple(in_place(path, "the app's package") for path in package.contents))


def _run(command: Sequence[str], contents: Piece) -> tuple[bool, str]:
    untrusted_lines: list[bytes] = []

    def hear(untrusted_line: bytes) -> None:
        if len(untrusted_lines) < MOST_LINES:
            untrusted_lines.append(untrusted_line[:400])

    return errand.run(command, contents, hear, SECONDS), b"\n".join(untrusted_lines).decode(errors="replace")
