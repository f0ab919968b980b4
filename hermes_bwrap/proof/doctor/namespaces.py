"""Check user namespaces by making them: bwrap's own, and those that Chromium makes inside under the app's filter."""

import contextlib
import os
import select

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import diagnosis, kernel_limits
from hermes_bwrap.permissions.reporting import Advisory
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.proof.doctor.report import Report
from hermes_bwrap.sandbox import base
from hermes_bwrap.sandbox.bwrap import Sandbox, Streams
from hermes_bwrap.sandbox.plan import Plan
from hermes_bwrap.sandbox.programs import GUEST_PYTHON

SANDBOX = "namespaces"  # the check that every other sandbox depends on
SECONDS = 30

# Under Ubuntu's bwrap-userns-restrict the first step succeeds, and only those that need a capability fail.
_AS_CHROMIUM_DOES = """
import ctypes, os, sys
libc = ctypes.CDLL(None, use_errno=True)
def unshare(flags):
    if libc.unshare(flags):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
NEW_USER, NEW_PID, NEW_NET = 0x10000000, 0x20000000, 0x40000000
maps = {"setgroups": "deny", "gid_map": "{0} {0} 1".format(os.getgid()), "uid_map": "{0} {0} 1".format(os.getuid())}
try:
    unshare(NEW_USER)
    for name, text in maps.items():
        os.write(os.open("/proc/self/" + name, os.O_WRONLY), text.encode())
    unshare(NEW_PID | NEW_NET)
    os.chroot("/tmp")
except OSError as error:
    sys.exit("In a new namespace: " + error.strerror)
"""


def examine(report: Report, profile: Profile | None) -> None:
    report.attempt(SANDBOX, _outer, needs=("bwrap", "libseccomp"))
    report.attempt("nested namespaces", lambda: _nested(profile), needs=(SANDBOX, "python"))
    if os.geteuid() == 0:
        report.add("user", Advisory("Started by root, the sandboxes are weaker.", "Use a plain user."))


def _outer() -> str:
    if (output := _failure(Plan("a trial", ("true",), base.system(1)))) is not None:
        raise diagnosis.recognised("A sandbox", output) or LaunchError(
            "Bubblewrap could not make a sandbox.", "Mend what it reports.", output
        )
    return "Bubblewrap makes a sandbox"


def _nested(profile: Profile | None) -> str:
    program = (GUEST_PYTHON, "-I", "-S", "-c", _AS_CHROMIUM_DOES)
    if (output := _failure(Plan("a trial", program, base.system(1), nested_namespaces=True))) is not None:
        kind = Advisory if profile and "--no-sandbox" in profile.app.args else LaunchError
        limit = kernel_limits.used_up("Chromium's own sandbox", output)
        if limit and not diagnosis.apparmor_restricts_children():  # which no higher limit would lift
            raise kind(limit.cause, limit.fix, output)
        cause = "Chromium's own sandbox cannot start, as user namespaces are restricted inside Bubblewrap."
        raise kind(cause, diagnosis.namespace_fix(), output)
    return "Chromium can make its own sandbox inside"


def _failure(plan: Plan) -> str | None:
    """Run the plan, and return its program's output, or None if it succeeds."""
    with contextlib.ExitStack() as stack:
        output = os.memfd_create("trial")
        stack.callback(os.close, output)
        sandbox = stack.enter_context(Sandbox(plan, Streams.into(output)))
        select.select([sandbox.exit_descriptor], [], [], SECONDS)
        return None if sandbox.status == 0 else os.pread(output, 4096, 0).decode(errors="replace").strip()
