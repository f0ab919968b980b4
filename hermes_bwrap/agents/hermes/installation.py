"""Find the agent where users have it, and the folders that hold its code, by reading files and running none."""

import contextlib
import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from hermes_bwrap.agents.hermes import hermes_homes, managed_layout, server
from hermes_bwrap.agents.hermes.inside import bundle_manifest
from hermes_bwrap.agents.hermes.managed_layout import ManagedLayout
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile import app_formats, directories
from hermes_bwrap.records import Record
from hermes_bwrap.sandbox.plan import PlanFragment

MAX_LINKS = 16
BUNDLED = "resources/agent-payload"  # in the Bundled app's folder
_FIX = "Give the path of its checkout or of its `hermes` program, as in --agent ~/.hermes/hermes-agent."
_PROGRAM_IN_FOLDER = (managed_layout.LAUNCHER, "venv/bin/hermes", ".venv/bin/hermes", "bin/hermes")
_SHEBANG = re.compile(r"#!\s*(?:/usr/bin/env\s+)?(\S*python[\d.]*)(?:\s|$)")
_SHELL_EXEC = re.compile(r"^(?:'''exec'|exec) +(.*)", re.MULTILINE)


class Installation(Record):
    """An installed Hermes: its program, its Python, and the folders that its sandbox must see."""

    program: Path
    interpreter: Path | None  # None if the program is neither a Python script nor a launcher that we know
    code: tuple[Path, ...]
    tools: tuple[Path, ...]  # the older installer's own Node and uv
    user_site: Path | None = None
    imports: tuple[Path, ...] = ()  # where the program is a shell script: the code's folder, then any dependencies
    managed: ManagedLayout | None = None

    def has_dashboard(self) -> bool:
        """Return whether the dashboard is built. A checkout's cannot be built where the code is read-only."""
        return self.built("web_dist/index.html") is not None

    def code_folder(self) -> Path | None:
        """Return the checkout, or the folder of packages, that holds its code."""
        package = self.built("__init__.py") or next(self.program.parents[1].glob("lib/*/*-packages/hermes_cli/*"), None)
        return package.parents[1] if package else None

    def fragment(self) -> PlanFragment:
        return server.fragment(self)

    def command(self, dashboard: bool, pinned: Iterable[str]) -> tuple[str, ...]:
        return server.command(self, dashboard, pinned)

    def built(self, name: str) -> Path | None:
        """Return the file of this name in its hermes_cli package, if there is one."""
        patterns = [f"{inner}hermes_cli/{name}" for inner in ("", "lib/*/site-packages/")]
        folders = [folder for folder in self.imports[:1] or self.code if folder.is_dir()]
        return next((file for folder in folders for pattern in patterns for file in folder.glob(pattern)), None)


def checkouts() -> list[Path]:
    """Return the folders in which the installer may have put a checkout."""
    return [*(home / "hermes-agent" for home in hermes_homes()), Path("/usr/local/lib/hermes-agent")]


def has_node() -> bool:
    """Return whether there is a Node.js that the agent's sandbox can see."""
    own = [folder for home in hermes_homes() for folder in (home / "node/bin", *home.glob("tools/node*/bin"))]
    return directories.which("node", path=":".join(["/usr/bin", "/usr/local/bin", *map(str, own)])) is not None


def find_installed() -> Installation | None:
    """Return the user's own agent, or None if they have none. One that is there and cannot be used is an error."""
    for checkout in checkouts():
        if _program_in(checkout):
            return examine(checkout)
    unknown = [checkout for checkout in checkouts() if any(path.name != "apps" for path in checkout.glob("*"))]
    for other in filter(os.path.lexists, [directories.which("hermes") or "", f"{Path.home()}/.local/bin/hermes"]):
        program = _behind_shim(Path(other))
        # Other programs are called hermes too, among them a JavaScript engine.
        if re.search("hermes_cli|hermes-agent", f"{program}\n{_head(program)}"):
            if program.is_file() and ((found := examine(program)).interpreter or program.is_relative_to("/usr")):
                return found
            unknown.append(Path(other))
        elif any(os.path.exists(home / "config.yaml") for home in hermes_homes()):
            unknown.append(Path(other))
    if unknown:
        raise LaunchError(
            f"{unknown[0]} looks like a Hermes that is damaged, or installed in a way that this release does not know.",
            "Repair it, update hermes-bwrap, name another with --agent, or move it away to get the default agent.",
        )
    return None


def find_bundled(app: Path) -> Installation | None:
    """Return the agent that comes inside the app with this executable, if there is one."""
    root = app.parent / BUNDLED
    if not os.path.lexists(root):
        return None
    if found := _self_contained(root):
        return found
    raise LaunchError(
        f"The app's own agent in {root} has no manifest that this release can read.",
        "Update hermes-bwrap, or name another agent with --agent.",
    )


def examine(path: Path) -> Installation:
    """Return the installation at this checkout or `hermes` program. Raise if it cannot be used."""
    if path.is_dir():
        path = _program_in(path) or path / "hermes"
    if not path.is_file():
        raise LaunchError(f"There is no agent at {path}.", _FIX)
    program = _behind_shim(path)
    found = _of_checkout(program) or _self_contained(program.parent.parent) or _of_script(program)
    for folder in found.code:
        if directories.is_shared(folder) or any(home.is_relative_to(folder) for home in hermes_homes()):
            raise LaunchError(
                f"The agent's code lies directly in {folder}, and all of that would be open to it.",
                "Install the agent in a virtual environment with a folder of its own.",
            )
    return found


def _program_in(folder: Path) -> Path | None:
    return next((folder / name for name in _PROGRAM_IN_FOLDER if os.path.isfile(folder / name)), None)


def _of_checkout(program: Path) -> Installation | None:
    """Return a checkout's installation if it has the managed layout, ignoring any old venv, which no longer fits."""
    in_a_folder = program.parent.name == "bin"
    checkout, homes = program.parent.parent.parent if in_a_folder else program.parent, hermes_homes()
    launcher = checkout / managed_layout.LAUNCHER
    if program.name != "hermes" or not os.path.isdir(checkout / "hermes_cli"):
        return None
    if not os.path.isfile(launcher) and not managed_layout.find_state(checkout, homes):
        return None
    python = _exec_target(launcher)
    layout = managed_layout.read(checkout, python, homes)
    assert python is not None
    code = dict.fromkeys((checkout, layout.store, python.parents[2].resolve(), *layout.dependencies))
    return Installation(launcher, python, _outside_usr(code), (), imports=(checkout,), managed=layout)


def _self_contained(root: Path) -> Installation | None:
    """Return the installation that the folder's manifest describes, if it has one.

    It may come from a download, so its manifest and its links get nothing mounted but its own folder.
    """
    if not os.path.isfile(root / "manifest.json"):
        return None
    if not (paths := [Path(path) for path in bundle_manifest.read(str(root)) or ()]):
        return None
    for path in paths:
        if not os.path.exists(path) or not Path(os.path.realpath(path)).is_relative_to(root):
            raise LaunchError(f"The agent in {root} needs {path}, which is not in that folder.", "Install it again.")
    launcher, python, *imports = paths
    return Installation(launcher, python, _outside_usr([root]), (), imports=tuple(imports))


def _of_script(program: Path) -> Installation:
    if not os.access(program, os.X_OK):
        raise LaunchError(f"The agent {program} is not executable.", _FIX)
    interpreter = _interpreter_of(program)
    if interpreter and not interpreter.is_file():
        raise LaunchError(f"The agent's Python, {interpreter}, is gone.", "Install the agent again.")
    folders = list(_code_folders(interpreter or program))
    sites = sorted(program.parent.parent.glob("lib/python*/site-packages/hermes_cli"))
    user_site = sites[-1].parent if sites and not _environment_of(interpreter or program) else None  # pip --user
    code = _outside_usr([*folders, program, *filter(None, [user_site])])
    tools = [home / name for home in hermes_homes() for name in ("node", "bin")]
    own_tools = [tool for tool in tools if tool.is_dir() and not directories.is_shared(tool)]
    return Installation(program, interpreter, code, tuple(own_tools), user_site)


def _outside_usr(paths: Iterable[Path]) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(path for path in paths if not path.is_relative_to("/usr")))


def _head(file: Path) -> str:
    return os.fsdecode(app_formats.head(file, 4096))


def _exec_target(script: Path) -> Path | None:
    """Return the program that a shell script ends by running, if it is named by a plain absolute path."""
    if not (line := _SHELL_EXEC.search(_head(script))):
        return None
    lexer = shlex.shlex(line[1], posix=True)
    lexer.whitespace_split = True
    with contextlib.suppress(ValueError):
        if (word := lexer.get_token() or "").startswith("/"):
            return Path(word)
    return None


def _behind_shim(path: Path) -> Path:
    """Return the real program. The official installer, pyenv and others put a script on PATH that only runs it."""
    if path.parent.name == "shims":
        patterns = ("versions/*/bin/hermes", "installs/python/*/bin/hermes")
        real = [file for pattern in patterns for file in path.parent.parent.glob(pattern) if file.is_file()]
        path = max(real, key=os.path.getmtime, default=path)
    path = Path(os.path.realpath(path))
    if (target := _exec_target(path)) and target.name.startswith("python") and _environment_of(target):
        target = target.with_name("hermes")  # a venv's Python, given the checkout's script
    return Path(os.path.realpath(target)) if target and target.name == "hermes" and target.is_file() else path


def _interpreter_of(program: Path) -> Path | None:
    if found := _SHEBANG.match(_head(program)):
        if os.path.isabs(found[1]):
            return Path(found[1])
        beside = [program.parent / folder / found[1] for folder in ("", "venv/bin", ".venv/bin")]
        return next((path for path in beside if path.is_file()), Path("/usr/bin", found[1]))
    # pip and uv go through the shell when the interpreter's path is long or has a space in it.
    target = _exec_target(program)
    if target and target.name.startswith("python") and "'''exec'" in _head(program):
        return target
    beside_it = program.with_name("python")
    return beside_it if "'''exec'" in _head(program) and beside_it.is_file() else None


def _environment_of(program: Path) -> Path | None:
    return program.parent.parent if (program.parent.parent / "pyvenv.cfg").is_file() else None


def _code_folders(program: Path) -> Iterator[Path]:
    if environment := _environment_of(program):
        yield environment
        yield from _editable_sources(environment)
        for pointer in environment.glob("lib/*/site-packages/pipx_shared.pth"):  # pipx keeps pip there
            yield from filter(Path.is_dir, (Path(line) for line in _head(pointer).splitlines() if line[:1] == "/"))
    # The interpreter may be a chain of links into uv's or pyenv's folder. Each step must exist inside as well.
    for _ in range(MAX_LINKS):
        prefix = program.parent.parent
        if any(prefix.glob("lib/python3*/os.py")) and not prefix.is_relative_to("/usr") and prefix != Path("/"):
            yield prefix
        elif not _environment_of(program) and program.parent not in (Path("/bin"), Path("/etc/alternatives")):
            yield program
        if not program.is_symlink():
            return
        program = Path(os.path.normpath(program.parent / program.readlink()))


def _editable_sources(environment: Path) -> Iterator[Path]:
    if (environment.parent / "hermes_cli").is_dir():
        yield environment.parent
    for record in environment.glob("lib/*/site-packages/hermes_agent-*.dist-info/direct_url.json"):
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            origin = json.loads(record.read_bytes())
            source = Path(unquote(urlsplit(origin["url"]).path))
            if origin["dir_info"]["editable"] and (source / "hermes_cli").is_dir():
                yield source
