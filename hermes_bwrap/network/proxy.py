"""The egress proxy and its broker in one process, for tests and checks of the two. A launch keeps them apart."""

import socket
from collections.abc import Callable
from functools import partial

from hermes_bwrap.network import connect
from hermes_bwrap.network.broker import Broker
from hermes_bwrap.network.dialler import Dialler
from hermes_bwrap.network.proxy_connection import ProxyConnection
from hermes_bwrap.network.proxy_server import BUSY, HANDSHAKE_SECONDS
from hermes_bwrap.network.rules import Decision, Destination, Policy
from hermes_bwrap.network.threaded_server import Client, ThreadedServer
from hermes_bwrap.network.upstream import Upstreams
from hermes_bwrap.network.user_answers import NOT_ASKED, Answer

_DIRECT = Upstreams()


class EgressProxy(ThreadedServer):
    """While entered, serves CONNECT, plain HTTP and SOCKS5 on `listener`, on threads of its own.

    `report` and `ask` are as for `Broker`, unless one is given. `section` names the profile table that holds `allow`.
    """

    def __init__(
        self,
        listener: socket.socket,
        policy: Policy,
        report: Callable[[Decision], None],
        section: str = "agent.network",
        *,
        ask: Callable[[Destination], Answer] = lambda destination: NOT_ASKED,
        upstreams: Upstreams = _DIRECT,
        resolve: connect.Resolver = connect.resolve,
        own_addresses: connect.OwnAddresses = connect.own_addresses,
        connect: connect.Connector = connect.connect,
        limit: int | None = None,
        handshake_seconds: float = HANDSHAKE_SECONDS,
        broker: Broker | None = None,
    ) -> None:
        def handle(client: Client) -> socket.socket | None:
            dial = partial(self._broker.dial, client)
            return ProxyConnection(client, dial, self._broker.announce, section, handshake_seconds).serve()

        self._broker = broker or Broker(policy, report, ask, Dialler(upstreams, resolve, connect), own_addresses)
        super().__init__(listener, handle, limit, BUSY)

    def __exit__(self, *_: object) -> None:
        self._broker.close()
        super().__exit__()

    def change_policy(self, change: Callable[[Policy], Policy]) -> None:
        self._broker.change_policy(change)
