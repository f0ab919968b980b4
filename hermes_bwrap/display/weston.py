"""Build Weston's plan. Weston parses what the app sends, so it is confined like the app."""

from pathlib import Path

from hermes_bwrap.display.geometry import Size
from hermes_bwrap.sandbox import base, programs
from hermes_bwrap.sandbox.plan import RUNTIME, Plan, PlanFragment, ReadOnly, Text, variables

SLOTS = 8  # host windows; any more are stacked
OUTPUTS = 2 * SLOTS
SMALLEST = Size(128, 128)  # Weston's limits for an output
LARGEST = Size(8192, 8192)
SOCKET = f"{RUNTIME}/wayland-0"

# Outputs lie side by side. A spacer after each slot keeps a wide menu from showing in the next window.
_SPACER = Size(1024, 128)
_CONFIGURATION = "/sandbox/weston.ini"
_DATA = "/sandbox/weston"


def app_id(slot: int) -> str:
    return f"slot{slot}"


def plan(x_socket: Path, screen: int) -> Plan:
    weston = programs.require("weston")
    own = PlanFragment(
        mounts=(
            ReadOnly("/tmp/.X11-unix/X0", "its windows, through the X gate", x_socket),
            Text(_CONFIGURATION, "one output for each window", _configuration()),
            # It would decode its icon for each output and send it through the X gate: a megabyte that nobody sees.
            ReadOnly(f"{_DATA}/wayland.png", "in place of its icon", Path(__file__).with_name("one-pixel.png")),
        ),
        variables=variables("its windows", DISPLAY=f":0.{screen}", WESTON_DATA_DIR=_DATA),
        # These spellings serve every version from 9 on.
        arguments=(
            *("--backend=x11-backend.so", "--use-pixman", "--shell=kiosk-shell.so", "--idle-time=0"),
            *(f"--config={_CONFIGURATION}", f"--output-count={OUTPUTS}", f"--socket={Path(SOCKET).name}"),
        ),
    )
    return Plan("Weston", (str(weston),), base.system(16) + programs.installation(weston) + own, host_ipc=True)


def _configuration() -> str:
    # By default Weston holds each frame back until 7 ms before a refresh that its X11 outputs do not have.
    sections = ["[core]\nrepaint-window=16\n"]
    for slot in range(SLOTS):
        sections.append(f"[output]\nname=X{slot}\nmode={SMALLEST.width}x{SMALLEST.height}\napp-ids={app_id(slot)}\n")
        sections.append(f"[output]\nname=X{slot}-spacer\nmode={_SPACER.width}x{_SPACER.height}\n")
    return "\n".join(sections)
