"""Check the app and the agent. Whatever of theirs runs here, runs in a sandbox: ldd may execute what it is shown."""

import re
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from hermes_bwrap.agents.base import Installation
from hermes_bwrap.agents.registry import AGENT, adapter, inspector
from hermes_bwrap.agents.version import Version
from hermes_bwrap.desktop import app_metadata
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import backends, diagnosis, folders, plans, resolve
from hermes_bwrap.launch.backends.container.engine import find_engine
from hermes_bwrap.permissions import registry
from hermes_bwrap.permissions.report_inputs import Examination
from hermes_bwrap.permissions.reporting import Advisory
from hermes_bwrap.profile import app_formats, directories
from hermes_bwrap.profile.apps import Package
from hermes_bwrap.profile.model import Agent, Profile
from hermes_bwrap.proof.doctor.namespaces import SANDBOX, SECONDS
from hermes_bwrap.proof.doctor.report import Report
from hermes_bwrap.sandbox import base, run_tool
from hermes_bwrap.sandbox.distributions import install_fix
from hermes_bwrap.sandbox.plan import Plan, PlanFragment, in_place

MOST_LINES = 1000
MOST_LIBRARIES = 40

_MACHINES = {3: "x86", 40: "32-bit ARM", 62: "x86-64", 183: "64-bit ARM", 243: "RISC-V"}  # ELF's e_machine
_ABSENT = re.compile(r"^\s*(\w[\w.+-]{0,59}) => not found$", re.MULTILINE)
_TOO_OLD = re.compile(r"version `(\w[\w.]{0,39})' not found")


def examine(report: Report, profile: Profile) -> None:
    """Add the rows for the app and the agent, and then each permission's own."""
    targets = _Targets(profile)
    _examine_programs(report, profile, targets)
    examination = Examination(profile, report.attempt, lambda: folders.is_in_use(profile.name), targets.agent_plan)
    for reports in registry.reports():
        reports.doctor(examination)


def _examine_programs(report: Report, profile: Profile, targets: "_Targets") -> None:
    report.attempt("app", targets.app)
    report.attempt("libraries", targets.libraries, needs=("app", SANDBOX))
    if profile.agent is None:
        return
    checks = {"sandbox": targets.agent, "container": targets.container, "attach": targets.attached}
    report.attempt("agent", checks[profile.agent.mode])
    report.attempt("versions", targets.releases, needs=("app", "agent", SANDBOX))
    if profile.agent.mode != "sandbox":
        return
    if not report.obstacle("agent") and targets.installed:
        report.attempt("agent's Python", targets.interpreter, needs=(SANDBOX,))
    with report.catching("node"):
        if targets.resolver.wants_dashboard and not adapter().has_node():
            raise Advisory("The dashboard's chat page needs Node.js.", install_fix("node"))


class _Targets:
    def __init__(self, profile: Profile) -> None:
        self.resolver = resolve.Resolver(profile)
        self._profile, self._settings = profile, profile.agent or Agent()

    @cached_property
    def installed(self) -> Installation | None:
        return self.resolver.own_agent() or adapter().find_default()

    def app(self) -> str:
        package = self.resolver.package
        executable = package.executable
        _require_our_machine(executable)
        if package.packed:
            return f"{executable}, an AppImage"
        if not app_formats.holds_chromium(executable.parent):
            raise Advisory(
                f"{executable} does not look like an Electron or Chromium app: no resources.pak lies beside it.",
                "If it shows no window, give the path of the app's real executable.",
            )
        if self.resolver.app_path is None:
            cause = f"{AGENT.desktop_name} is not installed, so {executable} will show the agent's dashboard."
            raise Advisory(cause, f"For the app, see {AGENT.desktop_url}")
        return str(executable)

    def libraries(self) -> str:
        package = resolve.ready(self.resolver.package, lambda _: None)
        _require_our_machine(package.executable)
        succeeded, untrusted_output = _run(["ldd", str(package.executable)], _files_of(package))
        if absent := list(dict.fromkeys(_ABSENT.findall(untrusted_output)))[:MOST_LIBRARIES]:
            raise LaunchError(f"The app lacks {', '.join(absent)}.", install_fix(*absent))
        if version := _TOO_OLD.search(untrusted_output):
            cause = f"The app needs {version[1]}, which is newer than this system's libraries."
            raise LaunchError(cause, "Get a build of the app for this system, or upgrade the system.")
        if not succeeded:
            raise Advisory("ldd cannot tell which libraries the app needs.", "Start it to see.", untrusted_output)
        return "the sandbox has every library that the app is linked to"

    def agent(self) -> str:
        if own := self.resolver.own_agent():
            return str(own.program)
        unbuilt = self.resolver.installed_agent
        if self.installed and not unbuilt:
            return f"{self.installed.program}, the default agent"
        why = f"The dashboard of {unbuilt.program} is not built" if unbuilt else f"No {AGENT.name} agent is installed"
        if not self.installed:
            adapter().find_default_python()
        what = f"the default agent in {adapter().default_folder()} is used"
        what = what if self.installed else f"the first launch fetches {adapter().DEFAULT_REQUIREMENT} from PyPI"
        raise Advisory(f"{why}, so {what}.", "To use your own, set agent.path.")

    def releases(self) -> str:
        agent = inspector().agent_version(self.installed) if self._settings.mode == "sandbox" else Version()
        if self.resolver.wants_dashboard:
            return f"agent: {agent}; the dashboard is its own"
        package = resolve.ready(self.resolver.package, lambda _: None)
        folder = package.code or package.executable.parent
        app = inspector().app_version(folder, lambda: app_metadata.read_version(package, folder))
        if differ := app.differs_from(agent):
            cause = f"The app ({app}) and the agent ({agent}) differ."
            raise Advisory(cause, f"If a feature fails, take both from one release of {AGENT.name}.")
        return f"app: {app}; agent: {agent}; {'they match' if differ is False else 'they cannot be compared'}"

    def interpreter(self) -> str:
        assert self.installed is not None
        if self.installed.interpreter is None:
            raise Advisory("The agent is not a Python script, so it was not tried.", "Start it to see.")
        succeeded, untrusted_output = _run([str(self.installed.interpreter), "-I", "-c", ""], self.installed.fragment())
        if not succeeded:
            raise diagnosis.recognised("The agent's Python", untrusted_output) or LaunchError(
                "The agent's Python does not start in a sandbox.", "Install the agent again.", untrusted_output
            )
        return f"{self.installed.interpreter} starts in a sandbox"

    def agent_plan(self) -> Plan:
        agent = self.installed or adapter().missing_default(())
        contents = base.system(1) + plans.code_fragment(agent, self.resolver.wants_dashboard)
        return Plan("the agent", (str(agent.interpreter or agent.program),), contents)

    def container(self) -> str:
        named = self._settings.container.engine
        wanted = [named] if named else ["podman", "docker"]
        if not any(map(directories.which, wanted)):
            cause = f'agent.mode is "container", and {" or ".join(wanted)} was not found.'
            raise LaunchError(cause, install_fix(wanted[0]))
        engine = find_engine(self._settings.container)
        return f"{engine.command[0]} has the image {engine.image}"

    def attached(self) -> str:
        backends.prepare(self._profile, self.resolver.wants_dashboard, lambda _: None)
        return "it answers, enforces its token and opens a WebSocket"


def _require_our_machine(executable: Path) -> None:
    theirs, ours = _machine(executable), _machine(Path(sys.executable))
    if theirs and ours and theirs != ours:
        cause = f"{executable} is built for {theirs}, and this system is {ours}."
        raise LaunchError(cause, f"Get the app's build for {ours}.")


def _machine(program: Path) -> str | None:
    header = app_formats.head(program)
    number = int.from_bytes(header[18:20], "big" if header[5:6] == b"\2" else "little")
    return _MACHINES.get(number, f"processor number {number}") if header.startswith(app_formats.ELF) else None


def _files_of(package: Package) -> PlanFragment:
    return PlanFragment(tuple(in_place(path, "the app's package") for path in package.contents))


def _run(command: Sequence[str], contents: PlanFragment) -> tuple[bool, str]:
    untrusted_lines: list[bytes] = []

    def keep_line(untrusted_line: bytes) -> None:
        if len(untrusted_lines) < MOST_LINES:
            untrusted_lines.append(untrusted_line[:400])

    return run_tool.run(command, contents, keep_line, SECONDS), b"\n".join(untrusted_lines).decode(errors="replace")
