"""Describe what a profile can reach, as the panel lists it."""

from collections.abc import Iterator

from hermes_bwrap import api
from hermes_bwrap.agents.registry import inspector
from hermes_bwrap.launch import control_client
from hermes_bwrap.launch.app_name import app_name
from hermes_bwrap.permissions.checkpoints.settings import SWITCH as CHECKPOINTS
from hermes_bwrap.permissions.files import PATH
from hermes_bwrap.permissions.files.survey import exchange_folder
from hermes_bwrap.permissions.flags import ListFlag
from hermes_bwrap.permissions.handover.ledger import in_words
from hermes_bwrap.permissions.held_keys import entries, home
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.permissions.registry import FLAGS, KEYS
from hermes_bwrap.profile.editor import as_written
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.text import escaped

_LISTS = {"read": "ro", "save": "rw", "project": "project"}  # by a hand-over's access
_MOST_HANDOVERS = 50


def describe(target: str) -> dict[str, object]:
    profile = api.load_profile(target)
    flags = sorted(FLAGS, key=lambda flag: not flag.is_shared)
    handovers = control_client.handovers(profile.name)
    return {
        "name": app_name(profile.name),
        "lists": [_list(profile, flag, handovers) for flag in flags if flag.title],
        "keys": [{"name": key["name"], "hosts": ", ".join(key["hosts"])} for key in api.list_keys(target)],
        "known_keys": [*inspector().PROVIDER_KEYS, *entries.GITHUB_VARIABLES],
        "keys_inside": home.movable(home.secrets(profile)),
        "switches": list(_switches(profile)),
    }


def _switches(profile: Profile) -> Iterator[dict[str, object]]:
    launches = control_client.addresses(profile.name)
    once = {name for address in launches for name in control_client.ask(address, "allowed_once") or ()}
    for key in KEYS:
        if not (key.title and key.switch):
            continue
        is_on, note = key.value(profile, profile.role(app=False)) == key.switch[0], ""
        if key.short_name in once:
            is_on, note = True, "Allowed until it quits. "
        elif key.is_asked and not is_on and key.name not in profile.turned_off:
            note = "Each launch asks at the first use. "
        yield {"name": key.short_name, "title": key.title, "risk": note + key.risk, "is_on": is_on}


def _list(profile: Profile, flag: ListFlag, handovers: list[dict[str, str]]) -> dict[str, object]:
    return {
        "name": flag.name,
        "title": flag.title,
        "risk": flag.risk,
        "form": None if flag.kind is PATH else flag.kind.metavar,  # of what is typed
        "entries": [*_built_in(profile, flag), *_entries(profile, flag), *_handed_over(flag, handovers)],
    }


def _handed_over(flag: ListFlag, handovers: list[dict[str, str]]) -> Iterator[dict[str, object]]:
    own = [each for each in handovers if _LISTS[each["access"]] == flag.name]
    for each in own[:_MOST_HANDOVERS]:
        grant = {"name": flag.name, "value": each["path"], "app": False}
        yield {"text": escaped(each["path"]), "note": f"Until it quits: {in_words(each)}", "grant": grant}
    if more := own[_MOST_HANDOVERS:]:
        yield {"text": f"{len(more):,} more", "note": "`hermes-bwrap status --json` lists them"}


def _entries(profile: Profile, flag: ListFlag) -> Iterator[dict[str, object]]:
    for role in profile.roles[:1] if flag.is_shared else profile.roles:
        note = "For the app" if role == "app" and profile.agent and not flag.is_shared else ""
        if flag.name == "project":
            note = _undoing(profile)
        for value in map(str, as_written(profile, flag.dotted(role))):
            yield {
                "text": escaped(value),
                "note": note,
                "grant": {"name": flag.name, "value": value, "app": role == "app"},
            }


def _undoing(profile: Profile) -> str:
    return "Its changes can be undone" if CHECKPOINTS.value(profile) else "Checkpoints are off, so there is no undo"


def _built_in(profile: Profile, flag: ListFlag) -> Iterator[dict[str, object]]:
    """Yield what it has with no entry in the profile."""
    if flag.name == "rw" and (folder := exchange_folder(profile)):
        yield {"text": escaped(folder), "note": f"The exchange folder. {_undoing(profile)}"}
    if flag.name == "allow" and profile.has_agent_home and (hosts := entries.provider_hosts(Grantee(profile, "agent"))):
        yield {"text": "Model providers and web search", "note": f"{len(hosts)} hosts. Holding a key closes most"}
