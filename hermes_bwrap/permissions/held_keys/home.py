"""The secrets that are still in the agent's home, and which of them can be held instead."""

import itertools
import re

from hermes_bwrap.agents.registry import inspector
from hermes_bwrap.agents.secrets import HomeSecrets
from hermes_bwrap.keys import catalog
from hermes_bwrap.permissions.held_keys.entries import GITHUB_HOSTS, GITHUB_VARIABLES
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.model import Profile


def built_in_hosts(name: str) -> tuple[str, ...]:
    provider = inspector().PROVIDER_KEYS.get(name)
    return provider.hosts if provider else GITHUB_HOSTS if name in GITHUB_VARIABLES else ()


def secrets(profile: Profile) -> HomeSecrets:
    if not profile.has_agent_home:
        return HomeSecrets({}, frozenset(), (), ())
    placeholders = [key.placeholder for key in catalog.read(directories.data() / profile.name).keys.values()]
    found = inspector().find_secrets(directories.home(profile.name, "agent"), placeholders)
    pairs = itertools.permutations(found.untrusted_values.items(), 2)
    shared = {a for (a, value), (b, other) in pairs if value == other and built_in_hosts(a) != built_in_hosts(b)}
    return found._replace(redirected=found.redirected | shared)


def is_plain_key(untrusted_value: str) -> bool:
    """Return whether it is a key itself, and not a word, or a reference to a variable or a password manager."""
    return bool(re.fullmatch(r"[\w.+/=:~-]{8,8192}", untrusted_value, re.ASCII)) and "://" not in untrusted_value


def movable(found: HomeSecrets) -> list[str]:
    """Return the variables whose hosts are known."""
    names = (name for name, value in found.untrusted_values.items() if is_plain_key(value))
    return [name for name in names if built_in_hosts(name) and name not in found.redirected]
