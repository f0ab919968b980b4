"""Which keys a sandbox has, and which hosts it may therefore reach with no rule of the user's."""

from pathlib import Path

from hermes_bwrap.agents.registry import AGENT
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.keys import catalog
from hermes_bwrap.keys.catalog import KeyEntry
from hermes_bwrap.permissions.held_keys import KEY, PROVIDERS_CLOSED
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.builtin import COMMAND, HERMES
from hermes_bwrap.profile.hosts import HostRule
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.records import replace

GITHUB_VARIABLES = ("GITHUB_TOKEN", "GH_TOKEN")
GITHUB_HOSTS = ("github.com", "api.github.com", "uploads.github.com")


def folder(grantee: Grantee) -> Path:
    return grantee.data or directories.data() / grantee.profile.name


def held(grantee: Grantee) -> list[KeyEntry]:
    """Return the keys that the profile names and that have been set. `exec` falls back on the default profile."""
    profile = grantee.profile
    if not (names := KEY.value(profile, grantee.role)):
        return []
    known = catalog.read(folder(grantee)).keys
    if profile.name == COMMAND.name and not profile.file and not known.keys() >= set(names):
        known = {**catalog.read(directories.data() / HERMES.name).keys, **known}
    return [known[name] for name in names if name in known]


def unset(grantee: Grantee) -> list[str]:
    """Return the keys that the profile names and that have not been set."""
    names = {key.name for key in held(grantee)}
    return [name for name in KEY.value(grantee.profile, grantee.role) if name not in names]


def provider_hosts(grantee: Grantee) -> tuple[str, ...]:
    """Return the providers' hosts that are open for any key. A held key for a model closes all but those of logins."""
    if grantee.role != "agent":
        return ()
    keys = held(grantee)
    if not (any(key.is_for_models for key in keys) or PROVIDERS_CLOSED.value(grantee.profile, "agent")):
        found = AGENT.provider_hosts
    else:
        found = (*AGENT.general_hosts, *map(str, catalog.read(folder(grantee)).logins))
    inspected = {rule.host for key in keys for rule in key.hosts if rule.port is None}
    return tuple(host for host in found if host not in inspected)


def default_hosts(grantee: Grantee) -> tuple[HostRule, ...]:
    """Return all that it may reach with no rule of the user's."""
    return (*map(HostRule.parse, provider_hosts(grantee)), *(rule for key in held(grantee) for rule in key.hosts))


def with_hosts_allowed(profile: Profile) -> Profile:
    grantee, network = Grantee(profile, "app"), profile.app.network
    for name in unset(grantee):
        raise LaunchError(f"No key named {name} is held.", f"Run `{directories.PRODUCT} key set {name} exec`.")
    network = replace(network, allow=(*network.allow, *default_hosts(grantee)))
    return replace(profile, app=replace(profile.app, network=network))
