"""How Hermes is started from an image. The official entry point needs root's capabilities, so it is not used."""

from hermes_bwrap.agents.hermes.server import HELPERS, SETTINGS
from hermes_bwrap.sandbox.plan import PlanFragment, variables

IMAGE = "docker.io/nousresearch/hermes-agent:latest"

FRAGMENT = SETTINGS + PlanFragment(
    (HELPERS,),
    variables=variables("the official image's would keep its file tools out of the home", HERMES_WRITE_SAFE_ROOT="")
    + variables("its `hermes` would try to change from a rootless engine's user 0", HERMES_DOCKER_EXEC_AS_ROOT="1"),
)
