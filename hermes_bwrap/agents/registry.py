"""The agent that this release launches. Only this file imports its adapter."""

from hermes_bwrap.agents import hermes
from hermes_bwrap.agents.base import Adapter, Inspector

AGENT = hermes.FACTS


def adapter() -> Adapter:
    """Return the code that finds and plans the agent, which a plain `exec` does not need."""
    from hermes_bwrap.agents.hermes import adapter

    return adapter


def inspector() -> Inspector:
    """Return the rest of the adapter, which the app's start does not need."""
    from hermes_bwrap.agents.hermes import inspector

    return inspector
