"""Only test_*.py is collected by default. The other files' runs are long: tests/run -q -s tests/stress/FILE"""

import contextlib

import pytest

from tests.e2e.conftest import bare_desktop, desktop, probe, user  # noqa: F401
from tests.e2e.conftest import start as plain_start  # noqa: F401
from tests.stress.abusing import Abuse
from tests.stress.in_use import InUse
from tests.stress.leftovers import Leftovers


@pytest.fixture
def in_use(request, plain_start, user, desktop, tmp_path):  # noqa: F811
    with contextlib.ExitStack() as stack:
        is_wanted = getattr(request.module, "WITH_ALL_IN_USE", False)
        yield InUse(stack, plain_start, user, desktop, tmp_path) if is_wanted else None


@pytest.fixture
def start(in_use, plain_start):  # noqa: F811
    return in_use.start if in_use else plain_start


@pytest.fixture
def leftovers(in_use, user, desktop):  # noqa: F811
    with Leftovers(user) as found:
        yield found
        if in_use:
            in_use.expect_whole()


@pytest.fixture
def abuse(start, user, desktop, leftovers):  # noqa: F811
    return Abuse(start, user, desktop, leftovers)
