"""Held keys: the sandbox gets a placeholder, and the proxy gets the key. A profile with none imports only this file."""

import importlib
import re
from collections.abc import Callable
from typing import Any

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions import environment
from hermes_bwrap.permissions.flags import ListFlag, ValueKind
from hermes_bwrap.permissions.permission import Grantee, LaunchServices, Permission
from hermes_bwrap.profile import values
from hermes_bwrap.profile.keys import Key
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.sandbox.plan import PlanFragment


def _names(value: object) -> tuple[str, ...]:
    """Check a list of names. The error does not quote a wrong one, which may well be a key."""
    if not isinstance(value, list) or not all(re.fullmatch("[A-Z][A-Z0-9_]{0,79}", str(name)) for name in value):
        raise ValueError("it takes the names of variables in capitals, such as OPENROUTER_API_KEY, and never a key")
    assert environment.KEY.check is not None
    environment.KEY.check(value)  # for the variables that the launcher sets
    return tuple(dict.fromkeys(value))


def checked_name(text: str) -> str:
    try:
        return _names([text])[0]
    except ValueError as error:
        raise LaunchError(f"NAME is wrong: {error}.", "Give the key's variable.") from None


KEY = Key("{role}.keys", _names, default=())
# Not for a profile's file. A launch that started with a provider's key keeps the others closed when that key goes.
PROVIDERS_CLOSED = Key("{role}.providers_closed", values.switch, default=False)


def _imported(module: str) -> Any:
    return importlib.import_module(f"{__name__}.{module}")


def _has_keys(grantee: Grantee) -> bool:
    return bool(KEY.value(grantee.profile, grantee.role))


def _if_held(module: str, function: str, otherwise: object = None) -> Callable[..., Any]:
    def call(grantee: Grantee, *more: object) -> Any:
        return getattr(_imported(module), function)(grantee, *more) if _has_keys(grantee) else otherwise

    return call


def for_command(profile: Profile) -> Profile:
    """Return the profile of an `exec` with its keys' hosts allowed, so that it gets a proxy."""
    return _imported("entries").with_hosts_allowed(profile) if KEY.value(profile) else profile


def reloaded(profile: Profile, services: LaunchServices) -> Profile:
    """Return the profile with only the keys that a running launch has, and drop the others from its key sources.

    It comes before every other reload, so that the proxy never opens the host of a key that it does not have.
    """
    for role in profile.roles:
        source = services.key_sources.get(role)
        names = source.follow(KEY.value(profile, role)) if source else ()
        profile = KEY.with_value(profile, role, names)
        profile = PROVIDERS_CLOSED.with_value(profile, role, bool(source and source.had_model_key))
    return profile


PERMISSION = Permission(
    _if_held("plan", "fragment", PlanFragment()),
    _if_held("source", "prepare"),
    _if_held("source", "on_ready"),
    blocks=_has_keys,
    keys=(KEY,),
    flags=(ListFlag("--key", "keys", ValueKind("NAME", checked_name, checked_name, str), "Use this held key."),),
    works_in_container=True,
    reports=lambda: _imported("reports").REPORTS,
)
