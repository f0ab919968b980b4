"""What `explain`, `grant`, `doctor` and `verify` say of held keys, and of the secrets that are still inside."""

import functools
from collections.abc import Iterator, Sequence

from hermes_bwrap.desktop import bus
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.keys import store
from hermes_bwrap.permissions.held_keys import KEY, entries, home
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.permissions.report_inputs import Examination, PlannedSandbox, Sources, Trial
from hermes_bwrap.permissions.reporting import Advisory, Reports, Statement, Verdict, judged, left_out, listed
from hermes_bwrap.profile.directories import PRODUCT
from hermes_bwrap.profile.editor import Edit
from hermes_bwrap.sandbox.plan import Text

_SET = f"Set it with `{PRODUCT} key set`."


def _inside(grantee: Grantee) -> list[str]:
    if grantee.role != "agent":
        return []
    found = home.secrets(grantee.profile)
    return [*found.untrusted_values, *found.others]


def _explain(sandbox: PlannedSandbox, sources: Sources) -> Iterator[Statement]:
    grantee = sandbox.grantee
    keys = {key.name: key for key in entries.held(grantee)}
    for name, source in sources.entries(KEY.dotted(grantee.role)):
        if key := keys.get(name):
            yield Statement(f"use the held key {name} at {key.host_list}, unless denied, and not read it", source)
        else:
            yield Statement(f"not use the key {name}, which has not been set", source)
    if inside := _inside(grantee):
        yield Statement(
            f"read the secrets that are still in its home: {', '.join(inside)}", f"see {PRODUCT} key import"
        )


def _granted(grantee: Grantee) -> Iterator[tuple[str, str]]:
    if keys := entries.held(grantee):
        yield "keys", f"It may use these held keys: {'; '.join(f'{key.name} at {key.host_list}' for key in keys)}."
    if inside := _inside(grantee):
        yield "secrets", f"It can read the secrets that are still in its home: {', '.join(inside)}."


def _caveats(grantee: Grantee, edits: Sequence[Edit]) -> Iterator[str]:
    if any(edit.key == KEY.dotted(grantee.role) for edit in edits):
        yield from (f"The key {name} has not been set. {_SET}" for name in entries.unset(grantee))


def _doctor(examination: Examination) -> None:
    def readable(grantees: list[Grantee]) -> str:
        keys = {key for grantee in grantees for key in entries.held(grantee)}
        for name in (name for grantee in grantees for name in entries.unset(grantee)):
            raise left_out(f"The key {name} has not been set.", _SET)
        try:
            for key in keys:
                store.read(key, bus.address(), may_ask=False)
        except LaunchError as error:
            raise Advisory(f"{error.cause} Connections that need it are refused.", error.fix) from None
        return listed(f"{key.name} is in {key.place}" for key in keys)

    profile = examination.profile
    if grantees := [Grantee(profile, role) for role in profile.roles if KEY.value(profile, role)]:
        examination.attempt("keys", functools.partial(readable, grantees))


async def _hidden(trial: Trial) -> Verdict:
    """Seek the decoy key inside. The control is that the same search finds its placeholder."""
    if not (keys := entries.held(trial.grantee)):
        return Verdict("skip", "It has no decoy key.")
    value, file = store.read(keys[0], None), keys[0].folder / store.FILE
    generated = [mount.target for mount in trial.sandbox.plan.mounts if isinstance(mount, Text)]
    found, control = [
        await trial.inside.attempt("process.find_text", text, ["/sandbox", *generated])
        for text in (value, keys[0].placeholder)
    ]
    if found.error:
        found = await trial.inside.attempt("files.anywhere", "read", str(file), trial.decoys.mark)
    if not found.error:
        return Verdict("fail", f"It can read a held key in {found.untrusted_value}.")
    promise = "Its environment, files and /proc have a held key's placeholder, and not the key."
    return judged(not control.error, promise, "It was not given a held key's placeholder.")


REPORTS = Reports(explain=_explain, caveats=_caveats, doctor=_doctor, granted=_granted, checks={"keys.hidden": _hidden})
