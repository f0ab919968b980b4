"""HERMES_BWRAP_TEST_LAUNCHES in a row, and HERMES_BWRAP_TEST_PROFILES at once."""

import pytest

from tests.stress import repeating
from tests.stress.leftovers import count

pytestmark = pytest.mark.timeout(3600)
WITH_ALL_IN_USE = True


def test_at_once(user, desktop, probe, leftovers):
    profiles = count("PROFILES", 5)
    figures = repeating.at_once(profiles, 3, True, user, desktop, probe, leftovers)
    print(f"\n{profiles} profiles at once, each with an agent. A launcher's (descriptors, MB) by round: {figures}")


def test_in_a_row(start, user, desktop, leftovers):
    launches, agent_every = count("LAUNCHES", 200), count("AGENT_EVERY", 10)
    figures = repeating.in_a_row(launches, agent_every, start, user, desktop, leftovers)
    print(f"\n{launches} launches in a row, one in {agent_every} with the agent. First third, then last third:")
    for name, (first, last) in figures.items():
        print(f"  {name}: {first}, {last}")
