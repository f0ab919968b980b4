"""Describe file grants. `explain` gives a line to each mounted host path that is not known to be our own."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import hermes_bwrap
from hermes_bwrap.permissions.files import access
from hermes_bwrap.permissions.files.refusals import real_path
from hermes_bwrap.permissions.files.survey import exchange_folder
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.permissions.report_inputs import PlannedSandbox, Sources
from hermes_bwrap.permissions.reporting import ALWAYS, Statement
from hermes_bwrap.profile import directories, values
from hermes_bwrap.profile.editor import Edit, Remove
from hermes_bwrap.sandbox import base
from hermes_bwrap.sandbox.plan import HOME, SYSTEM, SYSTEM_SETTINGS, Hidden, Mount, ReadOnly, Text, Writable
from hermes_bwrap.text import escaped

_VERBS = {Writable: "change", ReadOnly: "read", Hidden: "not open", Text: "not read"}
_KINDS = {"read": ReadOnly, "write": Writable, "deny": Hidden}

Entries = dict[tuple[type[Mount], str], list[str]]  # from a kind of mount and a real path to the lines that ask for it


def statements(sandbox: PlannedSandbox, sources: Sources) -> Iterator[Statement]:
    system = "its image" if sandbox.in_container else "/usr, and the few files of /etc that programs need"
    yield Statement(f"read {system}; change a /tmp of its own", ALWAYS)
    entries, mounts = _entries(sandbox, sources), {mount.target: mount for mount in sandbox.plan.mounts}
    for mount in sorted(_worth_telling(sandbox, entries), key=lambda mount: (mount.target != HOME, _host_path(mount))):
        asked = entries.pop((type(mount), mount.target), None)
        key = mount.origin if isinstance(mount, ReadOnly) else ""
        source = "; ".join(asked) if asked else sources.of(key) if key else ALWAYS
        reason = f"{mount.reason}, seen as {HOME}" if mount.target == HOME else mount.reason
        yield Statement(f"{_VERBS[type(mount)]} {_host_path(mount)} ({reason})", source)
    for (kind, path), asked in entries.items():
        if words := _without_a_mount(kind, path, mounts):
            yield Statement(words, "; ".join(asked))
        elif own := [source for source in asked if f"{sandbox.grantee.role}.files.deny" in source]:
            yield Statement(f"not open {path} (nothing shows it anyway)", "; ".join(own))
    if exchange_folder(sandbox.grantee.profile) is None:
        yield Statement("use no exchange folder", sources.of("app.exchange"))
    # A remark on what "stays" hidden or read-only has a line above.
    yield from (Statement(f"Note: {remark}") for remark in access.remarks(sandbox.grantee) if " stays " not in remark)


def _entries(sandbox: PlannedSandbox, sources: Sources) -> Entries:
    profile, role = sandbox.grantee.profile, sandbox.grantee.role
    found: Entries = {}
    # A path that is denied to one is denied to both.
    for whose, name in [(role, "read"), (role, "write"), *((each, "deny") for each in profile.roles)]:
        given = getattr(profile.settings(whose).files, name)  # the file also has those that are left out
        for written, source in sources.entries(f"{whose}.files.{name}"):
            if (path := values.granted_path(written)) in given:
                found.setdefault((_KINDS[name], str(real_path(path))), []).append(source)
    for written, source in sources.entries("projects.paths"):
        if (path := values.granted_path(written)) in profile.projects.paths:
            found.setdefault((Writable, str(real_path(path))), []).append(source)
    if exchange := exchange_folder(profile):
        found.setdefault((Writable, exchange), []).append(sources.of("app.exchange"))
    return found


def _worth_telling(sandbox: PlannedSandbox, entries: Entries) -> Iterator[Mount]:
    system = {mount.target for mount in base.system(0).mounts}
    writable = {mount.target for mount in sandbox.plan.mounts if isinstance(mount, Writable)}
    in_place = sandbox.plan.host_paths
    # These are ours, or are shown a second time.
    internal = (sandbox.grantee.sockets, Path(hermes_bwrap.__file__).parent, *map(Path, in_place))
    for mount in sandbox.plan.mounts:
        if (type(mount), mount.target) in entries:
            yield mount
        elif isinstance(mount, ReadOnly):
            is_internal = mount.target not in in_place and any(map(mount.source.is_relative_to, internal))
            if not is_internal and mount.target not in system and mount.origin not in (SYSTEM, SYSTEM_SETTINGS):
                yield mount
        elif isinstance(mount, Writable):
            # One that lies in another only pins a folder in place.
            if writable.isdisjoint(list(directories.ancestors(mount.target))[1:]):
                yield mount
        elif isinstance(mount, Hidden) or (isinstance(mount, Text) and mount.target.endswith("/.env")):
            yield mount


def _host_path(mount: Mount) -> str:
    return str(mount.source) if isinstance(mount, ReadOnly | Writable) else mount.target


def _without_a_mount(kind: type[Mount], path: str, mounts: dict[str, Mount]) -> str | None:
    """Return the text for an entry that needs no mount of its own, or gets none. Return None for a needless deny."""
    over = next((mounts[step] for step in directories.ancestors(path) if step in mounts), None)
    if isinstance(over, ReadOnly | Writable):
        if kind is Hidden:
            return f"not open {path} (it does not exist)"
        return f"{_VERBS[type(over)]} {path} (as part of {over.target})"
    if kind is not Hidden:
        return f"not open {path} (granted, but a deny rule covers it)"
    for mount in mounts.values():
        is_elsewhere = isinstance(mount, ReadOnly | Writable) and _host_path(mount) != mount.target
        if is_elsewhere and os.path.realpath(_host_path(mount)) in directories.ancestors(path):
            return f"still {_VERBS[type(mount)]} {path}: deny does not reach into {mount.target} ({mount.reason})"
    return None


def granted(grantee: Grantee) -> Iterator[tuple[str, str]]:
    files = grantee.settings.files
    for name, verb, paths in (("read", "read", files.read), ("write", "change", files.write)):
        if paths:
            yield name, f"It may {verb} {', '.join(map(escaped, paths))}."


def caveats(grantee: Grantee, edits: Sequence[Edit]) -> Iterator[str]:
    if grantee.survey is None:  # another grant has gone bad, which the next launch will say
        return
    for edit in edits:
        if edit.key.endswith(("files.read", "files.write")):
            yield from _remaining_access(grantee, edit)
    if any(".files." in edit.key and not isinstance(edit, Remove) for edit in edits):
        yield from access.remarks(grantee)
        yield from access.path_notices(grantee)


def _remaining_access(grantee: Grantee, edit: Edit) -> Iterator[str]:
    path, revoked = values.granted_path(edit.value), isinstance(edit, Remove)
    if (revoked or edit.key.endswith("read")) and access.can_write(grantee, path):
        yield f"{edit.value} can still be read and changed, through a grant for writing."
    elif revoked and access.sees(grantee, path):
        yield f"{edit.value} can still be read, through another grant."
