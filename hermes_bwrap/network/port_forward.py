"""Forward a sandbox's connections to one port of the host's loopback."""

import socket

from hermes_bwrap.network.addresses import LOOPBACK
from hermes_bwrap.network.connect import connect
from hermes_bwrap.network.threaded_server import ThreadedServer


class PortForward(ThreadedServer):
    """While entered, joins each connection on `listener` to `port` at 127.0.0.1, or else at ::1."""

    def __init__(self, listener: socket.socket, port: int) -> None:
        super().__init__(listener, lambda _client: connect(LOOPBACK, port))
