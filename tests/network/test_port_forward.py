import socket

import pytest

from hermes_bwrap.network.connect import own_addresses
from hermes_bwrap.network.port_forward import PortForward
from tests.network.sockets import PATIENCE, read_all, read_exactly


@pytest.fixture
def both_loopbacks():
    """One port, bound at 127.0.0.1 and at ::1, so that it can be nobody else's. Neither listens yet."""
    for _ in range(20):
        with socket.socket() as four, socket.socket(socket.AF_INET6) as six:
            four.bind(("127.0.0.1", 0))
            try:
                six.bind(("::1", four.getsockname()[1]))
            except OSError:
                continue
            four.settimeout(PATIENCE)
            six.settimeout(PATIENCE)
            yield four, six
            return
    pytest.fail("these tests need ::1")


@pytest.mark.parametrize("listening", [[0], [1], [0, 1]], ids=["ipv4", "ipv6", "ipv4-first"])
def test_reaches_the_port_with_half_close(world, both_loopbacks, listening):
    for index in listening:
        both_loopbacks[index].listen()
    with PortForward(world.listener, both_loopbacks[0].getsockname()[1]):
        client = world.client(b"question")
        client.shutdown(socket.SHUT_WR)
        with both_loopbacks[listening[0]].accept()[0] as server:
            assert read_all(server) == b"question"
            server.sendall(b"answer")
        assert read_all(client) == b"answer"


def test_a_service_may_start_late_and_leaving_cuts_its_connections(world, both_loopbacks):
    four, _ = both_loopbacks
    with PortForward(world.listener, four.getsockname()[1]):
        assert read_all(world.client()) == b""
        four.listen()
        client = world.client(b"hi")
        server = world.enter_context(four.accept()[0])
        assert read_exactly(server, 2) == b"hi"
    assert read_all(client) == read_all(server) == b""


def test_the_kernel_lists_our_own_addresses():
    assert {"127.0.0.1", "::1"} <= {str(address) for address in own_addresses()}
