"""Decide on each connection that a sandbox asks for, and make it. It parses nothing that a sandbox sends."""

import socket
import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Protocol
from weakref import WeakKeyDictionary

from hermes_bwrap.network import connect
from hermes_bwrap.network.addresses import Address
from hermes_bwrap.network.dialler import Dialler
from hermes_bwrap.network.proxy_replies import Refused, Unreachable
from hermes_bwrap.network.rules import Decision, Destination, Policy, decide, may_ask
from hermes_bwrap.network.user_answers import NOT_ASKED, Answer

_LAST_REPORT_SECONDS = 0.02


class Connection(Protocol):
    """What the broker keeps of a connection, so that a change of the rules can end it."""

    def cut(self) -> None: ...
    def fileno(self) -> int: ...


@dataclass(frozen=True)
class _DecisionInputs:
    """The inputs of a decision, kept so that it can be made again under another policy."""

    destination: Destination
    answer: Answer = NOT_ASKED
    addresses: Sequence[Address] = ()
    own: Collection[Address] = ()

    def judge(self, policy: Policy) -> Decision:
        decision = decide(policy.allowing(self.answer.rules), self.destination, self.addresses, self.own)
        return replace(decision, reason=self.answer.reason) if decision.allowed and self.answer.rules else decision


class Broker:
    """One sandbox's rules, and the connections that they have allowed. Its methods are for any thread.

    `report` is called one call at a time, before the decision takes effect and never after `close`. If it raises,
    that connection is dropped. `ask` is called for a refusal that the user may lift, and the connection waits for it.
    """

    def __init__(
        self,
        policy: Policy,
        report: Callable[[Decision], None],
        ask: Callable[[Destination], Answer],
        dialler: Dialler,
        own_addresses: connect.OwnAddresses = connect.own_addresses,
    ) -> None:
        self.policy = policy
        self._report = report
        self._ask = ask
        self._dialler = dialler
        self._own_addresses = own_addresses
        self._inputs_by_client: WeakKeyDictionary[Connection, _DecisionInputs] = WeakKeyDictionary()
        self._deciding = threading.Lock()
        self._reporting = threading.Lock()
        self._exited = False

    def close(self) -> None:
        self._exited = True
        # The caller may close its log next, so let a report that is under way finish.
        if self._reporting.acquire(timeout=_LAST_REPORT_SECONDS):
            self._reporting.release()

    def change_policy(self, change: Callable[[Policy], Policy]) -> None:
        """Replace the policy at once, and end the open connections that the new one would refuse."""
        with self._deciding:
            policy = self.policy = change(self.policy)
            connections = list(self._inputs_by_client.items())
        for client, inputs in connections:
            decision = inputs.judge(policy)
            if not decision.allowed and client.fileno() >= 0:
                client.cut()
                with suppress(OSError):
                    self.announce(replace(decision, reason=f"{decision.reason}, so an open connection was ended"))

    def dial(self, client: Connection, destination: Destination) -> socket.socket:
        """Check a destination and connect to it. Every outgoing connection is made here.

        A name is looked up once, after it has passed, and the addresses that were checked are those that are dialled.
        """
        inputs = self._check_name(destination)
        try:
            inputs = replace(inputs, addresses=self._dialler.look_up(destination), own=self._own_addresses())
        except OSError as error:
            self.announce(inputs.judge(self.policy))  # the lookup has left the machine, so it belongs in the log
            raise Unreachable(destination, error.strerror or "the lookup failed") from None
        with self._deciding:  # so that a change of policy either counts here or finds this connection
            decision = inputs.judge(self.policy)
            if not decision.allowed:
                raise Refused(decision)
            self._inputs_by_client[client] = inputs
        self.announce(decision)
        try:
            server = self._dialler.dial(destination, inputs.addresses)
        except OSError as error:
            raise Unreachable(destination, error.strerror or "the connection failed") from None
        server.setblocking(False)
        return server

    def _check_name(self, destination: Destination) -> _DecisionInputs:
        """Check all that needs no lookup, asking the user where that is allowed. Raises Refused."""
        inputs = _DecisionInputs(destination)
        decision = inputs.judge(self.policy)
        if not decision.allowed and self._may_ask(destination):
            inputs = _DecisionInputs(destination, self._ask(destination))
            decision = inputs.judge(self.policy)
        if not decision.allowed:
            if inputs.answer.reason:
                decision = replace(decision, reason=f"{decision.reason}, and {inputs.answer.reason}")
            raise Refused(decision)
        return inputs

    def _may_ask(self, destination: Destination) -> bool:
        try:
            return may_ask(self.policy, destination, self._own_addresses())
        except OSError:
            return False

    def announce(self, decision: Decision) -> None:
        with self._reporting:
            if self._exited:
                raise ConnectionAbortedError  # so a lookup that outlives the proxy leads to no connection
            self._report(decision)
