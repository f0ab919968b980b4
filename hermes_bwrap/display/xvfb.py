"""Build the plan of the private screen for --screenshot: a sandboxed X server that no other program can reach."""

from hermes_bwrap.sandbox import base, programs
from hermes_bwrap.sandbox.plan import Plan, PlanFragment, Scratch

SOCKET = "/tmp/.X11-unix/X0"
SCREEN = "2560x1600x24"


def plan() -> Plan:
    xvfb = programs.require("Xvfb")
    own = PlanFragment(
        mounts=(Scratch("/tmp/.X11-unix", "its socket", 1),),
        arguments=(
            *(":0", "-screen", "0", SCREEN, "-nolisten", "tcp", "-noreset", "-extension", "GLX"),
            # It ends if it cannot write there, as when the launcher has died before --die-with-parent took effect.
            *("-displayfd", "1"),
        ),
    )
    return Plan("Xvfb", (str(xvfb),), base.system(16) + programs.installation(xvfb) + own, host_ipc=True)
