"""A plan's mounts, in words. Any host path that is not known to be plumbing gets a line."""

import os
from collections.abc import Iterator
from pathlib import Path

import hermes_bwrap
from hermes_bwrap.permissions import files
from hermes_bwrap.permissions.catalogue import roles, unlaunched
from hermes_bwrap.permissions.files.survey import exchange_folder
from hermes_bwrap.profile import places, values
from hermes_bwrap.proof.explain.preview import SOCKETS, Part
from hermes_bwrap.proof.explain.sources import ALWAYS, Sources, Statement
from hermes_bwrap.sandbox import base
from hermes_bwrap.sandbox.plan import HOME, SYSTEM_SETTINGS, Hidden, Mount, ReadOnly, Text, Writable

_VERBS = {Writable: "change", ReadOnly: "read", Hidden: "not open", Text: "not read"}
_KINDS = {"read": ReadOnly, "write": Writable, "deny": Hidden}
_FOUND_THROUGH = {"the app's package": "app.path", "the agent's code": "agent.path"}
_SUMMED_UP = ("fonts", "the time zone", "the certificate authorities", SYSTEM_SETTINGS)

Entries = dict[tuple[type[Mount], str], list[str]]  # from a kind of mount and a real path to the lines that ask for it


def statements(part: Part, sources: Sources) -> Iterator[Statement]:
    system = "its image" if part.in_container else "/usr, and the few files of /etc that programs need"
    yield Statement(f"read {system}; change a /tmp of its own", ALWAYS)
    entries, mounts = _entries(part, sources), {mount.target: mount for mount in part.plan.mounts}
    for mount in sorted(_worth_telling(part, entries), key=lambda mount: (mount.target != HOME, _host_path(mount))):
        asked = entries.pop((type(mount), mount.target), None)
        key = _FOUND_THROUGH.get(mount.reason)
        source = "; ".join(asked) if asked else sources.of(key) if key else ALWAYS
        reason = f"{mount.reason}, seen as {HOME}" if mount.target == HOME else mount.reason
        yield Statement(f"{_VERBS[type(mount)]} {_host_path(mount)} ({reason})", source)
    for (kind, path), asked in entries.items():
        if words := _without_a_mount(kind, path, mounts):
            yield Statement(words, "; ".join(asked))
        elif own := [source for source in asked if f"{part.holder.role}.files.deny" in source]:
            yield Statement(f"not open {path} (nothing shows it anyway)", "; ".join(own))
    if exchange_folder(part.holder.profile) is None:
        yield Statement("use no exchange folder", sources.of("app.exchange"))
    # A remark on what "stays" hidden or read-only has a line above.
    yield from (Statement(f"Note: {remark}") for remark in files.remarks(part.holder) if " stays " not in remark)


def _entries(part: Part, sources: Sources) -> Entries:
    profile, role = part.holder.profile, part.holder.role
    found: Entries = {}
    # A path that is denied to one is denied to both.
    for whose, name in [(role, "read"), (role, "write"), *((each, "deny") for each in roles(profile))]:
        given = getattr(unlaunched(profile, whose).settings.files, name)  # the file also has those that are left out
        for written, source in sources.entries(f"{whose}.files.{name}"):
            if (path := values.granted_path(written)) in given:
                found.setdefault((_KINDS[name], str(files.real_path(path))), []).append(source)
    if exchange := exchange_folder(profile):
        found.setdefault((Writable, exchange), []).append(sources.of("app.exchange"))
    return found


def _worth_telling(part: Part, entries: Entries) -> Iterator[Mount]:
    system = {mount.target for mount in base.system(0).mounts}
    writable = {mount.target for mount in part.plan.mounts if isinstance(mount, Writable)}
    in_place = part.plan.host_paths
    plumbing = (SOCKETS, Path(hermes_bwrap.__file__).parent, *map(Path, in_place))  # ours, or shown a second time
    for mount in part.plan.mounts:
        if (type(mount), mount.target) in entries:
            yield mount
        elif isinstance(mount, ReadOnly):
            is_plumbing = mount.target not in in_place and any(map(mount.source.is_relative_to, plumbing))
            if not is_plumbing and mount.target not in system and mount.reason not in _SUMMED_UP:
                yield mount
        elif isinstance(mount, Writable):
            if writable.isdisjoint(list(places.lineage(mount.target))[1:]):  # the others only pin a folder in place
                yield mount
        elif isinstance(mount, Hidden) or (isinstance(mount, Text) and mount.target.endswith("/.env")):
            yield mount


def _host_path(mount: Mount) -> str:
    return str(mount.source) if isinstance(mount, ReadOnly | Writable) else mount.target


def _without_a_mount(kind: type[Mount], path: str, mounts: dict[str, Mount]) -> str | None:
    """What becomes of an entry that needs no mount of its own, or gets none. None for a needless deny."""
    over = next((mounts[step] for step in places.lineage(path) if step in mounts), None)
    if isinstance(over, ReadOnly | Writable):
        if kind is Hidden:
            return f"not open {path} (it does not exist)"
        return f"{_VERBS[type(over)]} {path} (as part of {over.target})"
    if kind is not Hidden:
        return f"not open {path} (granted, but a deny rule covers it)"
    for mount in mounts.values():
        is_elsewhere = isinstance(mount, ReadOnly | Writable) and _host_path(mount) != mount.target
        if is_elsewhere and os.path.realpath(_host_path(mount)) in places.lineage(path):
            return f"still {_VERBS[type(mount)]} {path}: deny does not reach into {mount.target} ({mount.reason})"
    return None
