"""A key of a profile, as a permission declares it, and access to any key by its dotted name."""

from collections.abc import Callable
from typing import Any

from hermes_bwrap.profile.model import Profile, Role
from hermes_bwrap.records import Record, fields, replace

ON_OFF = (True, False)


class Key(Record):
    """A permission's key. Without `check` it names a field of the model, with its check and default; else a new key."""

    name: str  # with its tables. "{role}.debug" stands for both app.debug and agent.debug
    check: Callable[[object], object] | None = None  # one of those in `values`
    default: object = None
    switch: tuple[str | bool, str | bool] | None = None  # what `grant NAME` and `revoke NAME` set it to
    help: str = ""  # with this, a role's switch is also a flag of `exec`
    is_live: bool = False  # a change applies to a running launch
    title: str = ""  # of its switch in the panel, which leaves out one with none
    risk: str = ""  # one sentence, for the panel
    is_asked: bool = False  # a switch that the user is asked about unless the profile sets it: see `Profile.turned_off`

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    def dotted(self, role: Role) -> str:
        return self.name.format(role=role)

    def value(self, profile: Profile, role: Role = "app") -> Any:
        return setting(profile, self.dotted(role), self.default)

    def is_set(self, profile: Profile, role: Role) -> bool:
        """Return whether it differs from its default."""
        return bool(self.value(profile, role) != self.value(Profile(""), role))

    def with_value(self, profile: Profile, role: Role, value: object) -> Profile:
        """Return the profile with this key set to a value that has been checked."""
        if self.check is None:
            changed: Profile = _with_field(profile, self.dotted(role), value)
            return changed
        added = {name: old for name, old in profile.added if name != self.dotted(role)}
        added |= {} if value == self.default else {self.dotted(role): value}
        return replace(profile, added=tuple(sorted(added.items())))


def setting(profile: Profile, dotted: str, default: object = None) -> Any:
    """Return a key's value. `default` is for an added key. An absent table counts as one with its defaults."""
    value: Any = profile
    for name in dotted.split("."):
        if not isinstance(value, Record) or name not in fields(type(value)):
            return dict(profile.added).get(dotted, default)
        value = _field(value, name)
    return value


def _field(table: Any, name: str) -> Any:
    kind = fields(type(table))[name].metadata.get("table")
    return getattr(table, name) or kind() if kind else getattr(table, name)


def _with_field(table: Any, dotted: str, value: object) -> Any:
    name, _, rest = dotted.partition(".")
    return replace(table, **{name: _with_field(_field(table, name), rest, value) if rest else value})
