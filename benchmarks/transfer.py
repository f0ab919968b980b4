"""Bytes through the relays and through the egress proxy, to a server on the loopback."""

import contextlib
import socket
from functools import partial

import pytest

from benchmarks import peers, traffic
from benchmarks.figures import in_turn, report
from benchmarks.processes import output_of
from tests.support.front import certificate
from tests.support.waiting import until

SOCAT_PORT = 18000


def socat_twice(user, port):
    """The hops of a forwarded port, and of the way from the app to the agent: TCP, a Unix socket, TCP."""
    middle = user.runtime / "socat"
    user.start("/usr/bin/socat", f"UNIX-LISTEN:{middle},fork", f"TCP:127.0.0.1:{port},nodelay")
    user.start("/usr/bin/socat", f"TCP-LISTEN:{SOCAT_PORT},bind=127.0.0.1,reuseaddr,fork,nodelay", f"UNIX:{middle}")

    def listens():
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", SOCAT_PORT)):
            return middle.exists()

    until(listens, "socat")
    return SOCAT_PORT


@pytest.mark.parametrize(("measure", "unit"), [("throughput", "GiB/s"), ("round_trip", "µs")])
def test_relay(user, measure, unit):
    client = [*traffic.PROGRAM, measure]
    with traffic.server() as port:
        commands = {
            "hermes-bwrap": [*peers.EXEC, "--ro", traffic.__file__, "--forward", port, "--", *client, port],
            "socat": [*client, socat_twice(user, port)],
            "no relay": [*client, port],
        }
        arms = {name: lambda command=command: float(output_of(user, *command)) for name, command in commands.items()}
        report(f"relay {measure.replace('_', ' ')}, two hops", unit, in_turn(arms, 9))


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_download(user, srt, scheme):
    folder = user.write("tls/.keep", "").parent
    certificate(folder)
    with traffic.server(*[folder / "certificate.pem", folder / "certificate.key"] * (scheme == "https")) as port:
        curl = ["curl", "-sSf", "--cacert", folder / "certificate.pem", "--noproxy", "nothing.invalid"]
        curl += ["-o", "/dev/null", "-w", "%{speed_download}", f"{scheme}://localhost:{port}/{1 << 30}"]

        def speed(*around):
            return float(output_of(user, *around, *curl)) / (1 << 30)

        arms = {
            "hermes-bwrap": partial(speed, *peers.EXEC, "--ro", folder, "--allow", f"localhost:{port}", "--"),
            "srt": partial(speed, *srt.allowing("localhost"), "--"),
            "no proxy": speed,
        }
        report(f"download of 1 GiB through the proxy, {scheme}", "GiB/s", in_turn(arms, 7))


def test_new_connections(user):
    with traffic.server() as port:
        command = [*peers.EXEC, "--ro", traffic.__file__, "--allow", f"localhost:{port}", "--", *traffic.PROGRAM]
        arms = {"hermes-bwrap": lambda: float(output_of(user, *command, "connections", port))}
        report("a new tunnel through the proxy, 2,000 in a row", "ms", in_turn(arms, 5))
