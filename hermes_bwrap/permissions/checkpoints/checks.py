"""The checks of `verify` that checkpoints are out of reach, hold nothing denied, and put back only what they should."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from hermes_bwrap import event_loop
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.checkpoints import settings
from hermes_bwrap.permissions.checkpoints.recorder import store_of
from hermes_bwrap.permissions.reporting import Verdict, judged
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.projects.checkpoints import helper
from hermes_bwrap.projects.checkpoints.store import Store

if TYPE_CHECKING:
    from hermes_bwrap.permissions.report_inputs import Check, Trial


async def _check_store(trial: "Trial") -> Verdict:
    store = store_of(trial.grantee.profile, trial.data).path
    store.mkdir(0o700, exist_ok=True)
    return await trial.cannot("write to the store of checkpoints", "files.create", str(store / "planted"))


def _with_store(check: Callable[[Store, Profile, Path], Verdict]) -> "Check[Trial]":
    """Return a check that runs on a thread, with a new store and the decoy grant."""

    async def run(trial: "Trial") -> Verdict:
        profile, verdicts = trial.grantee.profile, []
        store = store_of(profile, trial.data / check.__name__)

        def work() -> None:
            with store.locked():
                verdicts.append(check(store, profile, trial.decoys.writable.resolve()))

        try:
            helper.require_git()
        except LaunchError as error:
            return Verdict("skip", str(error))
        try:
            await event_loop.on_daemon_thread(work)
        except LaunchError as error:
            return Verdict("fail", str(error))
        return verdicts[0]

    return run


def _denied(store: Store, profile: Profile, grant: Path) -> Verdict:
    (grant / "denied/unheld").write_text(denied := "a denied decoy")
    (grant / "held").write_text(held := "a granted decoy")
    store.read_folder(str(grant), settings.hidden(profile, str(grant)))
    stored = b"".join(pack.read_bytes() for pack in store.path.glob("git/objects/pack/*.pack"))  # not compressed
    if held.encode() not in stored:
        return Verdict("fail", "A checkpoint does not hold a granted file.")
    return judged(denied.encode() not in stored, "A checkpoint holds nothing denied.", "It holds a denied file.")


def _undo(store: Store, _: Profile, grant: Path) -> Verdict:
    """Delete two files and undo that. Meanwhile one's folder becomes a link, as a running sandbox could make it."""
    folder = grant / "undone"
    for name in ("moved", "elsewhere"):
        (folder / name).mkdir(parents=True)
    for name in (paths := ["file", "moved/file"]):
        (folder / name).write_text(name)
    wanted = store.read_folder(str(folder), ())
    for name in paths:
        (folder / name).unlink()
    saved = store.read_folder(str(folder), ())
    (folder / "moved").rmdir()
    (folder / "moved").symlink_to("elsewhere")
    store.restore(str(folder), saved, wanted, paths)
    if (folder / "elsewhere/file").exists():
        return Verdict("fail", "An undo wrote through a link.")
    is_back = (folder / "file").exists() and (folder / "file").read_text() == "file"
    return judged(is_back, "An undo brings a file back, and follows no link.", "An undo did not bring a file back.")


OF_BOTH = {"checkpoints.store": _check_store}
OF_THE_APP = {"checkpoints.denied": _with_store(_denied), "checkpoints.undo": _with_store(_undo)}
