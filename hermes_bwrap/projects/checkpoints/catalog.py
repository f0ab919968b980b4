"""The list of a profile's checkpoints: a JSON file beside the git store, which no sandbox is given."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.text import escaped

FORMAT = 1
_MOST_PREFERRED = 100  # starts, ends and the like that are worth more than any of Enter or of a change
START, GRANT, ENTER, CHANGE, END, COMMAND, UNDO = "start", "grant", "Enter", "change", "end", "command", "undo"


class State(NamedTuple):
    """One folder in a checkpoint."""

    tree: str  # in git, or empty for an empty folder
    hidden: Sequence[str] = ()  # the denied paths in it, relative to it


class Checkpoint(NamedTuple):
    """The state of some folders at one time."""

    id: int
    time: str
    reason: str
    launch: str  # the folder of the launch that took it, which exists while that runs; empty for a command
    folders: Mapping[str, State]


def damaged(store: Path, detail: str = "") -> LaunchError:
    fix = "Move that folder away or delete it, and a new store is begun."
    return LaunchError(f"The store of checkpoints in {escaped(store)} is damaged.", fix, detail)


def read(store: Path) -> list[Checkpoint]:
    """Return the checkpoints, the oldest first."""
    try:
        document = json.loads((store / "list.json").read_bytes())
        if document["format"] != FORMAT:
            cause = f"The checkpoints in {escaped(store)} have a format that this version does not know."
            raise LaunchError(cause, "Update hermes-bwrap, or move that folder away.")
        return [
            Checkpoint(int(number), str(time), str(reason), str(launch), dict(map(_folder, folders.items())))
            for number, time, reason, launch, folders in document["checkpoints"]
        ]
    except FileNotFoundError:
        return []
    except (ValueError, TypeError, KeyError, AttributeError):
        raise damaged(store) from None


def _folder(item: tuple[str, tuple[str, list[str]]]) -> tuple[str, State]:
    path, (tree, hidden) = item
    if not os.path.isabs(path) or not re.fullmatch("([0-9a-f]{40})?", tree):
        raise ValueError(item)
    return path, State(tree, tuple(map(str, hidden)))


def write(store: Path, checkpoints: Sequence[Checkpoint]) -> None:
    with open(store / "list.new", "w") as file:
        file.write(json.dumps({"format": FORMAT, "checkpoints": checkpoints}))
        file.flush()
        os.fsync(file.fileno())
    os.rename(file.name, store / "list.json")


def latest_launch(checkpoints: Sequence[Checkpoint]) -> str | None:
    return next((each.launch for each in reversed(checkpoints) if each.reason == START), None)


def starts(checkpoints: Sequence[Checkpoint], launch: str | None) -> dict[str, Checkpoint]:
    """Return, for each folder of a launch, the checkpoint from before the launch could write there."""
    first = (each for each in reversed(checkpoints) if each.launch == launch and each.reason in (START, GRANT))
    return {folder: each for each in first for folder in each.folders}


def trees(checkpoints: Sequence[Checkpoint]) -> list[str]:
    return sorted({state.tree for each in checkpoints for state in each.folders.values()} - {""})


def by_worth(checkpoints: Sequence[Checkpoint]) -> tuple[list[Checkpoint], list[Checkpoint]]:
    """Return those that are never pruned, and the others, with the first to be pruned last."""
    latest = latest_launch(checkpoints)
    firsts = [each for each in checkpoints if each.reason in (START, GRANT)]
    needed = {each.id for each in firsts if each.launch == latest or os.path.exists(each.launch)}
    started = max((each.id for each in firsts if each.reason == START), default=0)
    undos = [each.id for each in checkpoints if each.reason == UNDO]  # each may hold the only copy of the user's edits
    needed |= {*(each.id for each in checkpoints[-1:]), *undos[-1:], *(number for number in undos if number > started)}
    others = [each for each in reversed(checkpoints) if each.id not in needed]
    old = {each.id for each in [each for each in others if each.reason not in (ENTER, CHANGE)][_MOST_PREFERRED:]}
    others.sort(key=lambda each: (each.reason != UNDO, each.id in old, each.reason in (ENTER, CHANGE)))
    return [each for each in checkpoints if each.id in needed], others
