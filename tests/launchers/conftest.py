"""A pretend computer for the real launcher script: stand-ins for the system's tools, and a real venv and pip."""

import contextlib
import json
import os
import pty
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

PYPROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "hermes-bwrap"
version = "1"
scripts.hermes-bwrap = "hermes_bwrap.cli.main:main"
scripts.hermes-desktop-sandboxed = "hermes_bwrap.cli.main:main"
"""
MAIN = """
import json, sys

def main():
    print(json.dumps(sys.argv[1:]))
"""
NEEDS = """
import os, pathlib, sys

state = pathlib.Path(os.environ["STATE"])
with open(state / "calls", "a") as calls:
    print("needs", *sys.argv[1:], file=calls)
if "--bad" in sys.argv:
    print("No such option: --bad", file=sys.stderr)
    sys.exit(2)
print((state / "needs").read_text(), end="")
"""
# Each of these also records its call. They run in the folder that holds the pretend system's state.
STAND_INS = {
    "sudo": 'exec "$@"',
    "dpkg": "",
    "dpkg-query": "cat packages",
    "apt-get": """
        case "$*" in *satisfy*) ;; *) exit ;; esac
        [ ! -e apt-fails ] || exit 100
        for wanted; do :; done
        echo "$wanted" | tr -d ' ' | tr , '\\n' | sed 's/|.*//; s/^/installed /' >>packages
    """,
    "notify-send": "",
    "sysctl": "cat sysctl",
    "bwrap": "cat bwrap-label",
    "apparmor_parser": "[ ! -e parser-fails ] && echo 'bwrap (unconfined)' >bwrap-label",
}
# Debian 12's names, while an install gives Debian 13's.
INSTALLED = """
    python3 python3-venv bubblewrap weston libseccomp2 x11-xkb-utils xkb-data ca-certificates git fonts-liberation
    libgtk-3-0 libasound2 libnss3 libgbm1
"""


class Computer:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.clone = folder / "my clone's folder"
        self.script = self.clone / "launchers/hermes-desktop-sandboxed"
        self.data = folder / "my home/.local/share/hermes-bwrap"
        self.state = folder / "state"
        shutil.copytree(ROOT / "launchers", self.clone / "launchers")
        (self.clone / "hermes_bwrap/cli").mkdir(parents=True)
        (self.clone / "hermes_bwrap/__init__.py").touch()
        (self.clone / "hermes_bwrap/cli/main.py").write_text(MAIN)
        (self.clone / "hermes_bwrap/cli/missing_packages.py").write_text(NEEDS)
        (self.clone / "pyproject.toml").write_text(PYPROJECT)
        self.reset()

    def reset(self) -> None:
        """Become a Debian with every base package, on which no launch has been checked yet."""
        shutil.rmtree(self.state, ignore_errors=True)
        (self.state / "bin").mkdir(parents=True)
        (self.state / "etc/apparmor.d").mkdir(parents=True)
        for mark in self.data.glob(".venv-*/.ready*"):
            mark.unlink()
        for name, body in STAND_INS.items():
            self.stand_in(name, body)
        self.set("etc/os-release", "ID=debian\n")
        self.set("packages", "".join(f"installed {name}\n" for name in INSTALLED.split()))
        self.set("bwrap-label", "unconfined\n")
        for name in ("sysctl", "needs", "calls"):
            self.set(name, "")
        self.uid = os.getuid()
        self.environment = {
            "PATH": f"{self.state}/bin:/usr/bin:/bin",
            "HOME": str(self.folder / "my home"),
            "DISPLAY": ":0",
            "STATE": str(self.state),
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": os.environ["HERMES_BWRAP_TEST_WHEELS"],
        }

    def stand_in(self, name: str, body: str) -> None:
        self.set(f"bin/{name}", f'#!/bin/sh\ncd "$STATE"\nprintf "%s\\n" "{name} $*" >>calls\n{body}\n')
        (self.state / "bin" / name).chmod(0o755)

    def set(self, name: str, text: str) -> None:
        (self.state / name).write_text(text)

    def uninstall(self, package: str) -> None:
        """Leave it as `apt-get remove` does: still known to dpkg."""
        packages = (self.state / "packages").read_text()
        self.set("packages", packages.replace(f"installed {package}\n", f"config-files {package}\n"))

    def calls(self, program: str = "") -> list[str]:
        calls = (self.state / "calls").read_text().splitlines()
        return [call for call in calls if program in ("", call.split()[0])]

    def start(self, *arguments: str, stdin: int = subprocess.DEVNULL, script: Path | None = None) -> subprocess.Popen:
        # The real bwrap gives the script the pretend /etc and user, so the script needs no hooks for tests.
        view = [shutil.which("bwrap"), "--unshare-user", "--uid", str(self.uid), "--dev-bind", "/", "/"]
        view += ["--bind", self.state / "etc", "/etc"]
        for kept in ("/etc/ld.so.cache", "/etc/ssl/certs"):
            view += ["--ro-bind", kept, kept]
        return subprocess.Popen(
            [*view, script or self.script, *arguments],
            env=self.environment,
            cwd=self.folder,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def run(self, *arguments: str, typed: str | None = None, script: Path | None = None) -> subprocess.CompletedProcess:
        """Run the script, with no terminal unless something is `typed` on one."""
        with contextlib.nullcontext(subprocess.DEVNULL) if typed is None else terminal(typed) as stdin:
            process = self.start(*arguments, stdin=stdin, script=script)
            stdout, stderr = process.communicate()
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def launch(self, *arguments: str, **how) -> list[str]:
        """Run the script, and return the arguments with which it started the Python command."""
        result = self.run(*arguments, **how)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def refusal(self, *arguments: str, **how) -> str:
        """Run the script, and return the error with which it stopped."""
        result = self.run(*arguments, **how)
        assert (result.returncode != 0, result.stdout) == (True, ""), result.stderr
        return result.stderr.splitlines()[-1]


@contextlib.contextmanager
def terminal(typed: str) -> Iterator[int]:
    keyboard, stdin = pty.openpty()
    try:
        os.write(keyboard, typed.encode())
        yield stdin
    finally:
        os.close(keyboard)
        os.close(stdin)


@pytest.fixture
def new_computer(tmp_path: Path) -> Computer:
    return Computer(tmp_path)


@pytest.fixture(scope="session")
def computer_with_venv(tmp_path_factory: pytest.TempPathFactory) -> Computer:
    computer = Computer(tmp_path_factory.mktemp("computer"))
    computer.launch()
    return computer


@pytest.fixture
def computer(computer_with_venv: Computer) -> Computer:
    """Its venv, which takes seconds to make, is shared between tests."""
    computer_with_venv.reset()
    return computer_with_venv
