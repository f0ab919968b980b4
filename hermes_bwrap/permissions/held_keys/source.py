"""Give the proxy a sandbox's keys and certificates. A value is read at the first connection that needs it."""

import contextlib
import threading
from collections.abc import Collection
from typing import TYPE_CHECKING

from hermes_bwrap.desktop import bus
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.keys import catalog, child, store
from hermes_bwrap.keys.catalog import HTTPS, KeyEntry
from hermes_bwrap.permissions.held_keys import entries, plan
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, RunningSandbox
from hermes_bwrap.profile.directories import PRODUCT

if TYPE_CHECKING:
    from hermes_bwrap.network.inspection import HeldKey, Inspection

_AUTHORITY_SECONDS = 60


class HeldKeys:
    """`permission.KeySource` for the keys that a sandbox was started with."""

    def __init__(self, grantee: Grantee, services: LaunchServices, keys: list[KeyEntry]) -> None:
        self._services = services
        self._started = self._keys = keys
        self.hosts = tuple(rule for key in keys for rule in key.hosts)
        self.had_model_key = any(key.is_for_models for key in keys)
        self._values: dict[str, str] = {}  # by revision
        self._failed: set[str] = set()  # revisions
        self._certificates: dict[str, str] = {}
        self._reading = threading.Lock()
        lists = plan.authority_lists(grantee)
        for file in lists:
            file.touch()  # to be mounted now, and filled while the sandbox is built
        hosts = sorted({rule.host for rule in self.hosts})
        authority = child.started("authority", hosts=hosts, lists={str(file): lists[file] for file in lists})
        self._authority = services.stack.enter_context(authority)

    def await_certificates(self) -> None:
        failure = LaunchError("The certificates for the held keys could not be made.", f"Install {PRODUCT} again.")
        self._certificates = child.answer(self._authority, _AUTHORITY_SECONDS, failure)

    def follow(self, names: Collection[str]) -> tuple[str, ...]:
        self._keys = [now for key in self._started if key.name in names and (now := _current(key))]
        self._values = {key.revision: value for key in self._keys if (value := self._values.get(key.revision))}
        return tuple(key.name for key in self._keys)

    def revisions(self, host: str) -> tuple[str, ...]:
        return tuple(key.revision for key in self._of(host))

    def inspection(self, host: str, port: int) -> "Inspection":
        keys: list[HeldKey] = []
        for key in self._of(host):
            is_its_port = any((rule.host, rule.port or HTTPS) == (host, port) for rule in key.hosts)
            value = self._value(key) if is_its_port else ""
            keys.append({"name": key.name, "value": value, "placeholder": key.placeholder, "header": key.header})
        if not keys or host not in self._certificates:
            raise LaunchError(f"No key is held for {host}.", "Try again.")
        return {"keys": keys, "certificate": self._certificates[host]}

    def _of(self, host: str) -> list[KeyEntry]:
        return [key for key in self._keys if any(rule.host == host for rule in key.hosts)]

    def _value(self, started: KeyEntry) -> str:
        if not (key := _current(started)):  # `exec` has no control socket, so nothing reloads it
            raise LaunchError(f"{started.name} is no longer held as it was at the start.", "Start again.")
        if value := self._values.get(key.revision):
            return value
        with self._reading:
            is_first = key.revision not in self._failed  # a sandbox must not be able to raise one prompt after another
            try:
                value = self._values.get(key.revision) or store.read(key, bus.address(), may_ask=is_first)
            except LaunchError as error:
                self._failed.add(key.revision)
                if is_first:
                    notice = f"{error.cause} Connections to {key.host_list} are refused. {error.fix}"
                    self._services.later(lambda: self._services.announce(notice))
                raise
            self._values[key.revision] = value
            return value


def _current(key: KeyEntry) -> KeyEntry | None:
    """Return the entry as it is now, unless it has been removed or more than its value has changed."""
    with contextlib.suppress(LaunchError):
        if (now := catalog.read(key.folder).keys.get(key.name)) and now.usage == key.usage:
            return now
    return None


def prepare(grantee: Grantee, services: LaunchServices) -> None:
    for name in entries.unset(grantee):
        services.announce(f"The key {name} has not been set. It is left out. Set it with `{PRODUCT} key set`.")
    if keys := entries.held(grantee):
        services.key_sources[grantee.role] = HeldKeys(grantee, services, keys)


def on_ready(grantee: Grantee, services: LaunchServices, sandbox: RunningSandbox) -> None:
    if isinstance(source := services.key_sources.get(grantee.role), HeldKeys):
        source.await_certificates()
