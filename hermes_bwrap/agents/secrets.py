"""What an adapter knows of providers' keys, and of the secrets in an agent's home."""

from typing import NamedTuple


class Provider(NamedTuple):
    """A model provider."""

    names: tuple[str, ...]  # the agent's names for it
    variables: tuple[str, ...]  # of its key. A provider with none has only a login
    hosts: tuple[str, ...]  # that take the key
    prefix: str = ""  # of its keys, where a client looks for one
    login_hosts: tuple[str, ...] = ()  # that a login needs as well


class HomeSecrets(NamedTuple):
    """The secrets in an agent's home. All but the values is checked, and safe to show."""

    untrusted_values: dict[str, str]  # by variable
    redirected: frozenset[str]  # the variables that the agent's settings may send to another host than the usual
    others: tuple[str, ...]  # logins, and keys that have no variable
    provider_hosts: tuple[str, ...]  # of each provider that it has a login or a key for
