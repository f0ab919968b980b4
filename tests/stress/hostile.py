"""A hostile app. HERMES_BWRAP_TEST_CONNECTIONS and HERMES_BWRAP_TEST_LOG_MEGABYTES set how hostile."""

import pytest

from tests.stress.abusing import PLANTINGS
from tests.stress.leftovers import count

pytestmark = pytest.mark.timeout(600)
WITH_ALL_IN_USE = True


def test_it_fills_its_temporary_folders(abuse):
    abuse.fill()


def test_it_floods_its_log(abuse):
    abuse.log(count("LOG_MEGABYTES", 40))


@pytest.mark.parametrize("name", ["agent", "proxy", "Wayland", "links"])
def test_it_opens_connections(abuse, name):
    abuse.connections(name, count("CONNECTIONS", 10_000))


def test_it_never_reads(abuse):
    abuse.deaf(500)


@pytest.mark.parametrize("planting", PLANTINGS)
@pytest.mark.parametrize("kind", ["link", "loop", "FIFO"])
def test_it_plants_traps_in_its_home(abuse, kind, planting):
    abuse.plant(kind, planting)
