"""Set, list and remove a profile's held keys, and move keys out of the agent's home."""

import contextlib
import fcntl
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from hermes_bwrap.agents.registry import AGENT, inspector
from hermes_bwrap.desktop import bus
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.keys import catalog, store, values
from hermes_bwrap.keys.catalog import HTTPS, Catalog, KeyEntry
from hermes_bwrap.launch import control_client, folders
from hermes_bwrap.permissions import environment
from hermes_bwrap.permissions.held_keys import KEY, checked_name, home
from hermes_bwrap.permissions.registry import KEYS
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.editor import Add, Remove, edit_profile
from hermes_bwrap.profile.hosts import ANY, HostRule
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.profile.targets import command_for

Say = Callable[[str], None]
_FRAMING = ("host", "connection", "content-length", "transfer-encoding", "upgrade", "te", "trailer", "expect")


def listing(profile_name: str) -> list[KeyEntry]:
    return sorted(catalog.read(directories.data() / profile_name).keys.values())


def planned(profile: Profile, name: str, hosts: Sequence[str] = (), header: str | None = None) -> KeyEntry:
    """Return the entry that `set_key` would save. What is not given stays as it is, or else is the built-in."""
    name, folder, role = checked_name(name), directories.data() / profile.name, profile.role(app=False)
    if profile.agent and not profile.has_agent_home:
        raise LaunchError("An attached agent does not use this launch's proxy.", "Give it the key where it runs.")
    if any(entry.partition("=")[0] == name for entry in environment.KEY.value(profile, role)):
        raise LaunchError(f"{role}.env gives the sandbox {name} itself.", "Remove it there first.")
    if header is not None and (not re.fullmatch("[A-Za-z][A-Za-z0-9_-]{0,63}", header) or header.lower() in _FRAMING):
        raise LaunchError("--header is not the name of a header for a key.", "Give only a name, such as X-Api-Key.")
    key = catalog.read(folder).keys.get(name) or KeyEntry(
        folder, name, tuple(map(_host, home.built_in_hosts(name))), ""
    )
    if not (rules := tuple(dict.fromkeys(map(_host, hosts))) or key.hosts):
        raise LaunchError(f"The hosts of {name} are not known.", "Name each with --host HOST[:PORT].")
    providers = set(AGENT.provider_hosts).difference(AGENT.general_hosts)
    is_for_models = name in inspector().PROVIDER_KEYS or any(rule.host in providers for rule in rules)
    return key._replace(hosts=rules, header=(header or key.header).lower(), is_for_models=is_for_models)


def _host(text: str) -> HostRule:
    try:
        rule = HostRule.parse(text.strip())
    except ValueError as error:
        raise LaunchError(f"--host is wrong: {error}.", "Give HOST or HOST:PORT.") from None
    if ANY in rule.host or rule.port == ANY:
        raise LaunchError("A key's host or port cannot have a *, as it could be somebody else's.", "Name each host.")
    return HostRule(rule.host) if rule.port == HTTPS else rule


def set_key(profile: Profile, key: KeyEntry, typed: str, say: Say) -> None:
    """Hold a value for an entry that `planned` has returned."""
    had_providers_open = not _has_model_key(profile)
    earlier, key = _hold(profile, key, values.cleaned(typed, key.name), say)
    if had_providers_open:
        _say_open_providers(profile, say)
    if key.name in home.secrets(profile).untrusted_values:
        say(f"The agent's home has a {key.name} too, which it can read. Run `{command_for('key import', profile)}`.")
    is_live = earlier and earlier.usage == key.usage and key.name in KEY.value(profile, profile.role(app=False))
    if _reload(profile) and is_live:
        say("A running launch that has this key uses the new value.")
    elif folders.is_in_use(profile.name):
        say(f"{profile.name} is running: restart it to use this key.")


def _hold(profile: Profile, key: KeyEntry, value: str, say: Say) -> tuple[KeyEntry | None, KeyEntry]:
    """Store the value, and only then name it in the catalog and the profile. Return the earlier entry and the new."""
    provider = inspector().PROVIDER_KEYS.get(key.name)
    prefix = provider.prefix if provider else ""
    key = key._replace(placeholder=values.placeholder(value, prefix, f"{profile.name}/{key.name}"))
    with _locked(key.folder):
        keys, logins = catalog.read(key.folder)
        if key.is_for_models and not _has_model_key(profile):  # only now: the agent can write any login into its home
            logins = tuple(map(HostRule, home.secrets(profile).provider_hosts))
        key = store.add(key, value, bus.address())
        logins = tuple(rule for rule in logins if rule not in key.hosts)
        catalog.write(key.folder, Catalog({**keys, key.name: key}, logins))
        if earlier := keys.get(key.name):
            store.delete(earlier, bus.address())
    _name_in_profile(profile, key.name)
    place = key.place if key.is_in_keyring else f"{key.folder / store.FILE}, as there is no keyring"
    say(f"{key.name} is held for {key.host_list}. It is kept in {place}.")
    return earlier, key


def _name_in_profile(profile: Profile, name: str) -> None:
    if profile.file:
        edit_profile(profile, [Add(KEY.dotted(profile.role(app=False)), name)], lambda _: None, KEYS)


def _has_model_key(profile: Profile) -> bool:
    return any(key.is_for_models for key in listing(profile.name))


def _say_open_providers(profile: Profile, say: Say) -> None:
    if profile.agent and _has_model_key(profile):
        logins = ", ".join(map(str, catalog.read(directories.data() / profile.name).logins))
        but = f", but for these, which the agent has a login or a key for: {logins}" if logins else ""
        say(f"Other model providers now need `{command_for('grant', profile)} --allow HOST`{but}.")


def remove(profile: Profile, name: str, say: Say) -> None:
    """Take the key from a running launch, and then delete it. A locked keyring delays only the second step."""
    name, folder = checked_name(name), directories.data() / profile.name
    edits = [Remove(KEY.dotted(role), name) for role in profile.roles if name in KEY.value(profile, role)]
    if not edits and name not in catalog.read(folder).keys:
        raise LaunchError(f"{profile.name} holds no key of that name.", f"See `{command_for('key list', profile)}`.")
    if edits:
        edit_profile(profile, edits, lambda _: None, KEYS)
    had_model_key = _has_model_key(profile)
    _reload(profile)
    with _locked(folder):
        keys, logins = catalog.read(folder)
        if name in keys:
            _delete(keys[name], say, f"{name} is no longer given to a sandbox, but it is not deleted yet.")
            catalog.write(folder, Catalog({other: key for other, key in keys.items() if other != name}, logins))
    say(f"Removed {name}.")
    if profile.agent and had_model_key and not _has_model_key(profile):
        say("From the next start all model providers are open again, as no provider's key is held.")


def _delete(key: KeyEntry, say: Say, if_locked: str) -> None:
    try:
        if not store.delete(key, bus.address()):
            say(f"No keyring answers here. If you still have it, delete {key.name} of {key.folder.name} there by hand.")
    except LaunchError as error:
        raise LaunchError(f"{if_locked} {error.cause}", error.fix) from None


def _reload(profile: Profile) -> bool:
    try:
        return control_client.tell(profile.name, "reload")
    except LaunchError as error:
        raise LaunchError(f"It is saved, but not in force. {error.cause}", error.fix) from None


def import_keys(profile: Profile, say: Say, is_wanted: Callable[[KeyEntry], bool] = lambda key: True) -> list[str]:
    """Move keys out of the agent's home, and return their names. A held key is never replaced by one from there."""
    if not profile.has_agent_home:
        raise LaunchError(f"{profile.name} has no agent with a home on this machine.", "Name a profile that has.")
    agent_home, had_providers_open = directories.home(profile.name, "agent"), not _has_model_key(profile)
    key_file = agent_home / AGENT.home_name / ".env"
    with folders.home(agent_home, profile.name):
        found, moved = home.secrets(profile), {}
        held, movable = {key.name: key for key in listing(profile.name)}, home.movable(found)
        for name, value in found.untrusted_values.items():
            if name in held and home.is_plain_key(value) and store.read(held[name], bus.address()) == value:
                _name_in_profile(profile, name)
                moved[name] = held[name]
            elif name in held:
                say(f"{name} is held with another value, which is the one in use. Delete it from {key_file}.")
            elif name not in movable:
                why = "may be meant for another server" if name in found.redirected else "is not a key with known hosts"
                say(f"{name} {why}. To move it, hold it with `key set {name} --host HOST` and import again.")
            elif is_wanted(key := planned(profile, name)):
                moved[name] = _hold(profile, key, value, say)[1]
        if moved:
            copies = {found.untrusted_values[name]: key.placeholder for name, key in moved.items()}
            inspector().erase_keys(agent_home, moved, copies)
        left = home.secrets(profile)
    names = [name for name in moved if left.untrusted_values.get(name) != found.untrusted_values[name]]
    say(f"Moved out of the agent's home: {', '.join(names)}." if names else "No key was moved.")
    if inside := [*left.untrusted_values, *left.others]:
        say(f"Still inside: {', '.join(inside)}.")
    if had_providers_open:
        _say_open_providers(profile, say)
    return names


def delete_from_keyring(profile_name: str, say: Say) -> None:
    """Delete the values that deleting the profile's data would leave behind."""
    try:
        held = listing(profile_name)
    except LaunchError as error:
        say(f"{error.cause} Delete the keys of {profile_name} from the keyring by hand.")
        return
    for key in held:
        _delete(key, say, f"The data of {profile_name} is kept, since its keys could not be deleted.")


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folders.make_private(folder)
    with open(os.open(folder / "keys.lock", os.O_WRONLY | os.O_CREAT, 0o600), "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
