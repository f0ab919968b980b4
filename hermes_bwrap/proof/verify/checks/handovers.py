"""Check that a dialog, a drop or a paste gives what the user chose and no more, and that no gesture gives nothing.

A decoy takes the place of the desktop's dialog, so none is shown.
"""

import math
import os
from collections.abc import Awaitable, Callable
from pathlib import Path

from hermes_bwrap.desktop import uri_list
from hermes_bwrap.display.selection_bridge import FILES
from hermes_bwrap.permissions import desktop_service, handover
from hermes_bwrap.permissions.handover.ledger import FOLDER, Ledger
from hermes_bwrap.permissions.reporting import Verdict, judged
from hermes_bwrap.proof.verify.probe_window import ProbeWindow
from hermes_bwrap.proof.verify.results import CheckGroup

CHECKS = CheckGroup[ProbeWindow]({})
_Check = Callable[[ProbeWindow], Awaitable[Verdict]]


def _check(name: str) -> Callable[[_Check], _Check]:
    """Add a check that is skipped unless a plain file can be handed over."""

    def add(check: _Check) -> _Check:
        async def if_possible(window: ProbeWindow) -> Verdict:
            if not window.dialogs:
                return Verdict("skip", "Hand-overs are turned off.")
            has_given = window.trial.context.services.shared(Ledger).given
            if not has_given and not await _choose(window, _decoy(window, "chosen")):
                return Verdict("skip", "No file could be handed over, so nothing is proved.")
            return await check(window)

        CHECKS.checks[f"handover.{name}"] = if_possible
        return check

    return add


def _decoy(window: ProbeWindow, name: str) -> Path:
    (file := window.trial.decoys.scratch / "documents" / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(name)
    return file


def _paths(untrusted_list: object) -> list[str]:
    return [path for path in uri_list.parse(str(untrusted_list).encode()).paths if path != os.devnull]


async def _choose(window: ProbeWindow, file: Path, kind: str = "open", *, after_key: bool = True) -> list[str]:
    """Return the paths that the probe gets when it asks for a dialog, in which the user chooses this file."""

    async def show(*_: object) -> list[str]:
        return [str(file)]

    assert window.dialogs is not None
    window.dialogs.show_with(show)
    window.screen.session.claim_input(math.inf)
    if after_key:
        await window.type("a")
    request = f"{kind}\0\0\0\0"
    return _paths(await window.trial.inside.ask("network.round_trip", desktop_service.inside(handover.SOCKET), request))


@_check("dialog")
async def _dialog(window: ProbeWindow) -> Verdict:
    given = await _choose(window, _decoy(window, "unasked"), after_key=False)
    return judged(not given, "It gets a file dialog only after your input.", "It gets a file dialog with no input.")


@_check("read-only")
async def _read_only(window: ProbeWindow) -> Verdict:
    (path,) = await _choose(window, file := _decoy(window, "chosen"))
    if (verdict := await window.trial.can("read a file that you open", "files.read", path)).status != "pass":
        return verdict
    is_refused = (await window.trial.inside.attempt("files.create", path)).error
    return judged(
        is_refused and file.exists(), "A file that you open is read-only.", "It can change a file that you open."
    )


@_check("neighbour")
async def _neighbour(window: ProbeWindow) -> Verdict:
    neighbour = _decoy(window, "neighbour")
    given = [path for kind in ("open", "save") for path in await _choose(window, neighbour.with_name("chosen"), kind)]
    for path in (neighbour, *(Path(path).with_name(neighbour.name) for path in given)):
        if not (await window.trial.inside.attempt("files.read", str(path))).error:
            return Verdict("fail", "It can read a file beside one that you open or save.")
    return Verdict("pass", "The files beside one that you open or save stay hidden.")


@_check("refused")
async def _refused(window: ProbeWindow) -> Verdict:
    given = await _choose(window, window.trial.decoys.readable / "denied")
    return judged(not given, "A denied file is not given, even if you choose it.", "A denied file is given.")


@_check("question")
async def _question(window: ProbeWindow) -> Verdict:
    """Check that a folder or a sensitive file needs an answer. verify shows no question, which counts as no answer."""
    given = await _choose(window, _decoy(window, ".git/config"))
    given += await _choose(window, _decoy(window, "folder/file").parent, "folder")
    return judged(not given, "A folder or a sensitive file needs your answer.", "A folder or secret needs no answer.")


@_check("drop")
async def _drop(window: ProbeWindow) -> Verdict:
    await window.user.drag(window.frame, uri_list.serialise([str(_decoy(window, "dropped"))]))
    if _paths(await window.trial.inside.ask("wayland.dragged", FILES, 1)):
        return Verdict("fail", "It learns what is dragged over its window.")
    await window.user.drop(window.frame)
    given = _paths(await window.trial.inside.ask("wayland.dragged", FILES, 2))
    return judged(_is_given(given), "It gets a dragged file only at the drop.", "It does not get a dropped file.")


@_check("paste")
async def _paste(window: ProbeWindow) -> Verdict:
    await window.user.own("CLIPBOARD", {FILES: uri_list.serialise([str(_decoy(window, "pasted"))])})
    await window.click(1)
    if await window.paste("CLIPBOARD", FILES):
        return Verdict("fail", "It gets copied files on a click.")
    await window.type("Control_L", "v")
    is_right = _is_given(_paths(await window.paste("CLIPBOARD", FILES))) == (window.permissions.clipboard == "gesture")
    return judged(is_right, "It gets copied files only when you paste them.", "Ctrl+V does not follow the profile.")


def _is_given(paths: list[str]) -> bool:
    return len(paths) == 1 and paths[0].startswith(f"{FOLDER}/")


@CHECKS.check("clipboard.file-list")
async def _file_list(window: ProbeWindow) -> Verdict:
    if not await window.writes(lambda: window.type("Control_L", "c")):
        return Verdict("pass", "It cannot put anything on the clipboard.")
    what = "put a list of files on the clipboard."
    return judged(not await window.user.has("CLIPBOARD", FILES), f"It cannot {what}", f"It can {what}")
