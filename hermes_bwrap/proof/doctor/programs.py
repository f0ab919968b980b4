"""Check the system's programs and libraries, by asking them for their features where they can say."""

import os
import re
import stat
import subprocess
import sys
from pathlib import Path

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch.diagnosis import bubblewrap_fix
from hermes_bwrap.permissions.reporting import optional_program
from hermes_bwrap.proof.doctor.report import Report
from hermes_bwrap.sandbox import argv, seccomp
from hermes_bwrap.sandbox.distributions import install_fix, upgrade_fix
from hermes_bwrap.sandbox.plan import Link, Plan, PlanFragment, Scratch, Text, Writable, in_place, variables
from hermes_bwrap.sandbox.programs import GUEST_PYTHON, require

ANSWER_SECONDS = 20
OLDEST_WESTON = 9
OLDEST_PYTHON = (3, 11)

_KEYMAPS = "/usr/share/X11/xkb"
_EVERY_KIND = PlanFragment(
    (
        *(in_place("/a", ""), in_place("/b", "", optional=True), Writable("/c", "", Path("/c"))),
        *(Scratch("/d", "", 1), Text("/e", "", ""), Link("/f", "", "a")),
    ),
    variables("", A="a"),
)


def examine(report: Report) -> None:
    report.attempt("bwrap", _bwrap)
    report.attempt("weston", _weston)
    report.attempt("xkbcomp", _xkbcomp)
    report.attempt("python", _python)
    report.attempt("libseccomp", _libseccomp)
    report.attempt("Xvfb", lambda: optional_program("Xvfb", "--screenshot and verify need it"))
    report.attempt("unsquashfs", lambda: optional_program("unsquashfs", "AppImages need it"))


def ask(name: str, *arguments: str) -> str:
    """Run a program of the system, outside any sandbox, and return its output. Never use it for a target's program."""
    program = require(name)
    try:
        answer = subprocess.run(
            [program, *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=ANSWER_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise LaunchError(f"{program} does not run.", f"Install it again. {install_fix(name)}", str(error)) from None
    output = (answer.stdout + answer.stderr).decode(errors="replace").strip()
    if answer.returncode:
        raise LaunchError(f"{program} does not work.", f"Install it again. {install_fix(name)}", output)
    return output


def _bwrap() -> str:
    program = require("bwrap")
    if program.stat().st_mode & stat.S_ISUID and os.geteuid() != 0:
        raise LaunchError(
            f"{program} is setuid, and so refuses --size and --disable-userns.",
            f"With user namespaces it does not need to be. Run: sudo chmod u-s {program}",
        )
    used = argv.outline(Plan("", (), _EVERY_KIND), "0")
    known = {"--", *ask("bwrap", "--help").split()}
    if missing := sorted({word for word in used if word.startswith("--")} - known):
        raise LaunchError(f"{program} lacks {', '.join(missing)}.", bubblewrap_fix())
    return f"{program} has every option that is used"


def _weston() -> str:
    version = re.search(r"weston (\d+)\.\S*", ask("weston", "--version"))
    if version is None or int(version[1]) < OLDEST_WESTON:
        cause = f"{version[0]} is too old." if version else "weston does not say which version it is."
        raise LaunchError(cause, upgrade_fix("weston", f"Weston {OLDEST_WESTON} or newer"))
    prefixes = {require("weston").parent.parent, Path("/usr")}  # the one on PATH may be a wrapper
    for module in (f"libweston-{version[1]}/x11-backend.so", "weston/kiosk-shell.so"):
        if not any(any(prefix.glob(f"lib*/{inner}{module}")) for prefix in prefixes for inner in ("", "*-linux-*/")):
            raise LaunchError(
                f"Weston lacks its module {module}.",
                f"Use a build with the X11 backend and the kiosk shell. {install_fix('weston')}",
            )
    return f"{version[0]}, with the X11 backend and the kiosk shell"


def _xkbcomp() -> str:
    program = require("xkbcomp")
    if not os.path.isdir(f"{_KEYMAPS}/rules"):
        raise LaunchError(f"There are no keyboard maps in {_KEYMAPS}.", install_fix("xkeyboard-config"))
    return str(program)


def _python() -> str:
    version = ask(GUEST_PYTHON, "-I", "-S", "-c", "import sys; print(*sys.version_info[:2], sep='.')")
    if tuple(map(int, re.findall(r"\d+", version))) < OLDEST_PYTHON:
        wanted = "Python {}.{} or newer".format(*OLDEST_PYTHON)
        raise LaunchError(f"{GUEST_PYTHON} is Python {version}, which is too old.", upgrade_fix(GUEST_PYTHON, wanted))
    return f"{GUEST_PYTHON} is Python {version}"


def _libseccomp() -> str:
    """Compile both filters, without the cache, which would hide that the library has gone."""
    try:
        for nested in (False, True):
            seccomp.compile_rules(seccomp.rules(nested_namespaces=nested))
    except LaunchError as error:
        if "pyseccomp" not in sys.modules:
            raise LaunchError(error.cause, install_fix("libseccomp")) from None
        raise LaunchError(error.cause, upgrade_fix("libseccomp", "libseccomp 2.5.2 or newer")) from None
    return "it compiles both system-call filters"
