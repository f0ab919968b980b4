"""Run one sync: a sandbox on each repository, joined by a socket. `inside/git_sync.py` has the rules."""

import contextlib
import json
import os
import re
import socket
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hermes_bwrap.digests import sha256
from hermes_bwrap.profile import directories
from hermes_bwrap.projects.git_files import identity, read
from hermes_bwrap.projects.git_store import GitStore
from hermes_bwrap.sandbox import base
from hermes_bwrap.sandbox.bwrap import Sandbox, Streams, is_readable
from hermes_bwrap.sandbox.plan import Mount, Plan, PlanFragment, ReadOnly, Text, Writable, in_place, variables
from hermes_bwrap.sandbox.programs import GUEST_PYTHON

SECONDS = 120
SCRATCH_MEGABYTES = 512  # for two copies of the index
MAX_REPORT_BYTES = 1 << 20
MAX_SETTINGS_FILES = 32
_REASON = "a sync of git"


def sync_unless_done(store: GitStore, fingerprint: str, programs: Mapping[str, str]) -> dict[str, Any]:
    """Sync, unless that has succeeded with this fingerprint and these settings. Return the untrusted report.

    `programs` has the sources in `inside`, by name. Raise OSError.
    """
    if identity(store.real.common) != store.real.identity:
        return {"error": "its .git has been replaced"}
    with store.locked():
        given = {**_settings(store, programs), "hidden": store.all_hidden(), "borrowed": f"{store.inside}/borrowed"}
        if "error" in given:
            return given
        stamp, saved = _digest(fingerprint, given), store.folder / "synced.json"
        with contextlib.suppress(ValueError, KeyError):
            return dict(json.loads(read(str(saved)))[stamp])
        store.borrow_objects()
        report = _sync(store, given, programs)
        if report.keys().isdisjoint(("error", "is_unfinished")):
            saved.write_text(
                json.dumps({stamp: {name: report[name] for name in report.keys() & {"tracked", "switch"}}})
            )
        return report


def _digest(*values: object) -> str:
    return sha256(ascii(values).encode()).hex()


def _sync(store: GitStore, given: dict[str, Any], programs: Mapping[str, str]) -> dict[str, Any]:
    real, packs = store.real, [store.folder / name for name in ("to-real.pack", "to-private.pack")]
    of_real = (
        Writable(real.common, _REASON, Path(real.common)),
        Writable("/sandbox/state", _REASON, store.folder / "state"),
        Text("/sandbox/given.json", _REASON, json.dumps(given)),
        *_pack_mounts(*packs),
    )
    private = _plan(programs, "git_private", (*store.own_mounts(), *_pack_mounts(*packs[::-1])), f"{store.inside}/git")
    with contextlib.ExitStack() as stack:
        for pack in packs:
            pack.unlink(missing_ok=True)
            pack.touch()
            stack.callback(pack.unlink)
        stack.callback(os.close, report := os.memfd_create("git-report"))
        one, other = socket.socketpair()
        with one, other:
            stack.enter_context(Sandbox(private, Streams(one.fileno(), one.fileno(), subprocess.DEVNULL)))
            plan = _plan(programs, "git_sync", of_real, real.folder, real.common, real.identity)
            sandbox = stack.enter_context(Sandbox(plan, Streams(other.fileno(), other.fileno(), report)))
        return _outcome(sandbox, report)


def _pack_mounts(inbox: Path, outbox: Path) -> tuple[Mount, Mount]:
    return ReadOnly("/sandbox/in.pack", _REASON, inbox), Writable("/sandbox/out.pack", _REASON, outbox)


def _settings(store: GitStore, programs: Mapping[str, str]) -> dict[str, Any]:
    """Return the settings to give. A third sandbox reads them, so that none that handles a pack sees the user's own."""
    real, saved = store.real, store.folder / "settings.json"
    files = list(settings_files())
    own = (f"{real.common}/config", f"{real.folder}/config.worktree", f"{real.common}/info/exclude")
    stamp = _digest(*(read(os.path.realpath(file)) for file in files), *map(read, own))
    with contextlib.suppress(ValueError, KeyError):
        return dict(json.loads(read(str(saved)))[stamp])
    mounts = (in_place(real.common, _REASON), *(in_place(file, _REASON) for file in files))
    home = variables(_REASON, HOME=str(Path.home()), XDG_CONFIG_HOME=str(directories.user_config()))
    plan = _plan(programs, "git_settings", mounts, real.folder, real.common, real.identity).extended(
        PlanFragment(variables=home)
    )
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, output := os.memfd_create("git-settings"))
        settings = _outcome(stack.enter_context(Sandbox(plan, Streams.into(output))), output)
    if "error" not in settings:
        settings["stamp"] = stamp
        saved.write_text(json.dumps({stamp: settings}))
    return settings


def settings_files() -> Iterator[str]:
    """Yield the user's own files of git settings that exist, with those that they include or name as ignore lists."""
    config = directories.user_config()
    files = [f"{Path.home()}/.gitconfig", f"{config}/git/config", f"{config}/git/ignore"]
    for file in files:
        if os.path.isfile(file):
            yield file
            for named in re.findall(
                r'(?im)^\s*(?:path|excludesfile)\s*=\s*"?([^"\n#;]+)', read(os.path.realpath(file))
            ):
                path = os.path.normpath(os.path.join(os.path.dirname(file), os.path.expanduser(named.strip())))
                if path not in files and len(files) < MAX_SETTINGS_FILES:
                    files.append(path)


def _plan(programs: Mapping[str, str], module: str, mounts: tuple[Mount, ...], *arguments: str) -> Plan:
    code = tuple(Text(f"/sandbox/inside/{name}", _REASON, source) for name, source in programs.items())
    start = f"import sys; sys.path.append('/sandbox'); from inside.{module} import main; main(*sys.argv[1:])"
    command = (GUEST_PYTHON, "-I", "-S", "-X", "utf8", "-c", start, *arguments)
    return Plan("git", command, base.system(SCRATCH_MEGABYTES) + PlanFragment((*code, *mounts)))


def _outcome(sandbox: Sandbox, output: int) -> dict[str, Any]:
    """Wait for the sandbox, and return the object that it printed last, or else one with an error."""
    if not is_readable(sandbox.exit_descriptor, SECONDS):
        return {"error": f"it took more than {SECONDS} seconds"}
    untrusted_line = os.pread(output, MAX_REPORT_BYTES, 0).decode(errors="replace").strip().rpartition("\n")[2]
    try:
        return dict(json.loads(untrusted_line))
    except (ValueError, TypeError, RecursionError):
        return {"error": untrusted_line or "its sandbox was ended"}
