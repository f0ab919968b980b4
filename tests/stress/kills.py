"""Kill each kind of process at HERMES_BWRAP_TEST_KILLS moments of start-up, and as many of shutdown."""

import pytest

from tests.stress import killing
from tests.stress.leftovers import count

pytestmark = pytest.mark.timeout(3600)
WITH_ALL_IN_USE = True
MOMENTS, SEED = count("KILLS", 20), count("SEED", 1)


@pytest.mark.parametrize("victim", killing.VICTIMS)
def test_in_a_window(victim, start, user, desktop, leftovers):
    has_agent = victim == "launcher" or "agent" in victim
    killer = killing.kill_in_a_window(victim, MOMENTS, SEED, start, user, desktop, leftovers, has_agent=has_agent)
    print(f"\n{victim}: {killer}")


@pytest.mark.parametrize("victim", killing.SCREENSHOT_VICTIMS)
def test_in_a_screenshot(victim, user, probe, leftovers):
    killer = killing.kill_in_a_screenshot(victim, MOMENTS, SEED, user, probe, leftovers)
    print(f"\n{victim} of a screenshot: {killer}")
