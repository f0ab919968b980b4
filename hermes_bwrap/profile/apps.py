"""Find an app's executable and the files that belong to it, without running any of them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile import app_formats, directories, wrapper_scripts
from hermes_bwrap.records import Record, replace

MAX_SCRIPTS = 8

_ELECTRON = r"electron-?(\d*)"
_WEAKENING = r"--(no|disable)-.*(sandbox|zygote)"


class Package(Record):
    """An app on disk: its executable, the paths to mount for it, and its arguments."""

    executable: Path
    contents: tuple[Path, ...]
    arguments: tuple[str, ...] = ()  # the app's code for a system Electron, and a wrapper script's flags
    packed: bool = False  # the executable is an AppImage, which has to be unpacked first
    code: Path | None = None  # the folder or asar that an Electron without an app of its own is to run
    scripts: tuple[Path, ...] = ()  # the wrapper scripts that were read to find it

    @property
    def command(self) -> tuple[str, ...]:
        return (str(self.executable), *self.arguments)


def find_package(path: Path) -> Package:
    """Return the app at this path: an executable, a wrapper script, a folder, an asar or an AppImage."""
    path = _real(path)
    if not path.exists():
        raise LaunchError(f"There is no app at {path}.", "Give the path of its executable or of its folder.")
    if app_formats.is_appimage(path):
        return Package(path, (path,), packed=True)
    if app_formats.is_asar(path) or app_formats.is_app_source(path):
        return _with_code(_electron_for(path), path)
    if path.is_dir() and not app_formats.holds_chromium(path):
        raise LaunchError(
            f"{path} is not an Electron or Chromium app's folder.",
            "Give the folder that holds resources.pak or package.json, or the executable itself.",
        )
    executable = app_formats.executable_in(path) if path.is_dir() else path
    if not executable.is_file() or not os.access(executable, os.X_OK):
        raise LaunchError(f"The app {executable} is not executable.", "Run chmod +x on it, or give the right path.")
    scripts: set[Path] = set()
    package = _behind(executable, scripts) or Package(executable, app_formats.contents(executable))
    return replace(package, scripts=tuple(sorted(scripts)))


def _real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def _behind(script: Path, seen: set[Path]) -> Package | None:
    """Return the app that a wrapper starts. It is started directly, as a launch signals, and ends with, one process."""
    if script in seen or len(seen) >= MAX_SCRIPTS or not app_formats.is_script(script):
        return None
    seen.add(script)
    for command in wrapper_scripts.commands(script):
        program = command.program if "/" in command.program else _on_path(command.program)
        if program and (package := _app_at(_real(program), seen)):
            return _as_commanded(package, command, script)
    # npm's `electron` is a Node script beside dist, and VS Code and its forks keep their scripts in bin.
    if script.name == "cli.js":
        return _app_at(_real(script.parent / "dist/electron"), seen)
    if script.parent.name == "bin" and app_formats.holds_chromium(script.parents[1]):
        return _app_at(app_formats.executable_in(script.parents[1]), seen)
    return None


def _on_path(name: str) -> str | None:
    """Return the program on PATH if it is an Electron. Otherwise `sed` and every tool in a script would be read too."""
    return directories.which(name) if re.fullmatch(_ELECTRON, name) else None


def _app_at(program: Path, seen: set[Path]) -> Package | None:
    """Return the package if the program is plainly an app. Nothing else is mounted just because a script names it."""
    if app_formats.is_appimage(program):
        return Package(program, (program,), packed=True)
    if not os.access(program, os.X_OK):
        return None
    if app_formats.head(program).startswith(app_formats.ELF) and app_formats.holds_chromium(program.parent):
        is_main = program == app_formats.executable_in(program.parent)
        return Package(program, app_formats.contents(program)) if is_main else None
    return _behind(program, seen)


def _as_commanded(package: Package, command: wrapper_scripts.Command, script: Path) -> Package:
    if package.code:
        if not _is_vouched_for(script):  # its flags alone could control what that code does
            _require_own(package.code, script)
    elif re.fullmatch(_ELECTRON, package.executable.name):
        named = (_real(operand) for operand in command.operands)
        if code := next((path for path in named if app_formats.is_asar(path) or app_formats.is_app_source(path)), None):
            _require_own(code, script)
            package = _with_code(package, code)
    flags = [] if command.as_node else [flag for flag in command.flags if not re.match(_WEAKENING, flag)]
    return replace(package, arguments=(*package.arguments, *flags))


def _is_packaged(script: Path) -> bool:
    return script.is_relative_to("/usr") or script.is_relative_to("/opt")


def _is_vouched_for(script: Path) -> bool:
    """Return whether the system or the user put the script there, where no download lands and no sandbox can write."""
    return _is_packaged(script) or script.parent in [_real(Path.home() / name) for name in ("bin", ".local/bin")]


def _require_own(code: Path, script: Path) -> None:
    """Raise unless the code is this script's app. A package.json is no proof, since any project has one."""
    installed = code.is_relative_to("/usr") or (_is_packaged(script) and code.is_relative_to("/opt"))
    beside = code in (script.parent, script.parent / "app", script.parent / "resources/app")
    below = code.is_relative_to(script.parent) and not directories.is_shared(script.parent)
    if not (installed or beside or (app_formats.is_asar(code) and (below or _is_vouched_for(script)))):
        raise LaunchError(
            f"The script {script} asks for {code}, which is not its own.",
            "If that is the app, give its path instead of the script's.",
        )


def _with_code(electron: Package, code: Path) -> Package:
    if directories.is_shared(code):
        raise LaunchError(
            f"The app's code lies directly in {code}, and all of that would be open to it.",
            "Move the app into a folder of its own.",
        )
    native_modules = app_formats.unlinked([Path(f"{code}.unpacked")]) if code.is_file() else []
    contents = (*electron.contents, code, *native_modules)
    return Package(electron.executable, contents, (str(code), *electron.arguments), code=code)


def _electron_for(code: Path) -> Package:
    for program in (code / "node_modules/electron/dist/electron", *_system_electrons()):
        if (package := _app_at(_real(program), set())) and not package.packed and not package.code:
            return package
    raise LaunchError(
        f"{code} needs an Electron to run it, and none was found.",
        "Put `electron` on PATH, or give the path of the packaged app.",
    )


def _system_electrons() -> Iterator[Path]:
    """Yield the Electrons in each folder on PATH: plain `electron` first, then the numbered ones, newest first."""
    for folder in filter(os.path.isabs, os.get_exec_path()):
        names = [found for path in Path(folder).glob("electron*") if (found := re.fullmatch(_ELECTRON, path.name))]
        for name in sorted(names, key=lambda found: (bool(found[1]), -int(found[1] or 0))):
            yield Path(folder, name[0])
