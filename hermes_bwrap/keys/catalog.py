"""The list of one profile's held keys. It has no value in it, so reading it needs no keyring."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from hermes_bwrap.keys import private_file
from hermes_bwrap.profile.hosts import HostRule

FILE = "keys.json"
HTTPS = 443


class KeyEntry(NamedTuple):
    """All that is known of a held key but its value."""

    folder: Path  # its profile's data
    name: str
    hosts: tuple[HostRule, ...]
    placeholder: str
    header: str = ""
    is_for_models: bool = False
    is_in_keyring: bool = False
    revision: str = ""  # names its value in the store, and changes with it

    @property
    def usage(self) -> tuple[object, ...]:
        """What a running launch cannot change."""
        return self.folder, self.name, self.hosts, self.placeholder, self.header

    @property
    def host_list(self) -> str:
        return ", ".join(map(str, self.hosts))

    @property
    def place(self) -> str:
        return "the keyring" if self.is_in_keyring else "a private file"


class Catalog(NamedTuple):
    """The keys by name, and the hosts of the providers that the agent was logged in to when it got its first."""

    keys: Mapping[str, KeyEntry]
    logins: tuple[HostRule, ...]


def read(folder: Path) -> Catalog:
    content = private_file.read(folder / FILE)
    try:
        keys = {
            name: KeyEntry(folder, name, tuple(map(HostRule.parse, details.pop("hosts"))), **details)
            for name, details in content.get("keys", {}).items()
        }
        return Catalog(keys, tuple(map(HostRule.parse, content.get("logins", ()))))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise private_file.damaged(folder / FILE) from None


def write(folder: Path, catalog: Catalog) -> None:
    keys = {
        name: {"hosts": list(map(str, key.hosts)), **dict(zip(key._fields[3:], key[3:], strict=True))}
        for name, key in catalog.keys.items()
    }
    private_file.write(folder / FILE, {"keys": keys, "logins": list(map(str, catalog.logins))})
