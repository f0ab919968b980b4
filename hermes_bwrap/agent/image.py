"""How Hermes is started from an image. The official entry point needs root's capabilities, so it is passed over."""

from hermes_bwrap.agent.container_line import INNER_FOLDER, ORDERS
from hermes_bwrap.agent.server import SETTINGS
from hermes_bwrap.sandbox.plan import Piece, variables

_START_GUEST = "import sys; sys.path.append('/sandbox'); import guest.contained; guest.contained.main()"

GUEST_COMMAND = ("python3", "-I", "-S", "-c", _START_GUEST, f"{INNER_FOLDER}/{ORDERS}")

PIECE = SETTINGS + Piece(
    variables=variables("the official image's would keep its file tools out of the home", HERMES_WRITE_SAFE_ROOT="")
    + variables("its `hermes` would try to change from a rootless engine's user 0", HERMES_DOCKER_EXEC_AS_ROOT="1")
)
