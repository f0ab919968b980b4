"""The `changes`, `undo` and `checkpoint` commands."""

import json
import os
import stat
from collections.abc import Iterator

import click

from hermes_bwrap.cli.output import errors_reported, print_error, say
from hermes_bwrap.cli.parameters import complete_target
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.manage import checkpoints
from hermes_bwrap.manage.checkpoints import FolderChanges
from hermes_bwrap.permissions.registry import load_profile_or_exec
from hermes_bwrap.profile.builtin import HERMES
from hermes_bwrap.projects.checkpoints.catalog import Checkpoint
from hermes_bwrap.projects.checkpoints.changes import Change
from hermes_bwrap.text import escaped

MOST_LEFT_OUT = 20
_target = click.argument("target", default=HERMES.name, shell_complete=complete_target)
_EXEC = "The TARGET exec stands for the runs of that command."
_UNDOING = {"added": "remove", "changed": "restore", "deleted": "bring back"}


@click.command(epilog=_EXEC)
@click.option("--since", type=int, metavar="ID", help="Compare with this checkpoint.")
@click.option("--diff", "with_diff", is_flag=True, help="Show the changed lines.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@_target
def changes(target: str, since: int | None, with_diff: bool, as_json: bool) -> None:
    """Show what has changed since the start of the latest launch."""
    with errors_reported(print_error):
        found = checkpoints.changes(load_profile_or_exec(target), since, say, with_diff=with_diff)
        if as_json:
            click.echo(json.dumps({"folders": [checkpoints.described(each, with_diff=with_diff) for each in found]}))
        else:
            _print(line for each in found for line in _listing(each))


@click.command(epilog=_EXEC)
@click.option("--to", type=int, metavar="ID", help="Go back to this checkpoint.")
@click.option("--path", "paths", multiple=True, metavar="PATH", help="Only this file or folder.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@_target
def undo(target: str, to: int | None, paths: tuple[str, ...], yes: bool) -> None:
    """Put files back as they were at the start of the latest launch."""
    with errors_reported(print_error):
        profile = load_profile_or_exec(target)
        found = checkpoints.within(checkpoints.changes(profile, to, say), paths)
        _print(line for each in found if each.changes for line in _preview(each))
        if all(change.left_out for each in found for change in each.changes):
            click.echo("There is nothing to undo.")
            return
        if not yes:
            if not os.isatty(0):
                raise LaunchError("Nothing was undone, as there is no terminal to ask in.", "Add --yes.")
            click.confirm("A checkpoint is taken first. Go on?", abort=True)
        click.echo(f"Done. {checkpoints.how_to_revert(profile, checkpoints.undo(profile, found, say))}")


@click.command(epilog=_EXEC)
@click.option("--list", "only_list", is_flag=True, help="List the checkpoints, and take none.")
@_target
def checkpoint(target: str, only_list: bool) -> None:
    """Take a checkpoint of the projects and the exchange folder."""
    with errors_reported(print_error):
        profile = load_profile_or_exec(target)
        if not only_list:
            click.echo(f"Took checkpoint {checkpoints.take(profile).id}.")
        elif known := checkpoints.listed(profile):
            _print(f"{one.id:>4}  {one.time}  {one.reason:<7}  {', '.join(map(escaped, one.folders))}" for one in known)
        else:
            say(f"{profile.name} has no checkpoints yet.")


def _print(lines: Iterator[str]) -> None:
    click.echo("".join(f"{line}\n" for line in lines), nl=False)


def _named(origin: Checkpoint) -> str:
    return f"checkpoint {origin.id} ({origin.reason}, {origin.time})"


def _listing(found: FolderChanges) -> Iterator[str]:
    yield f"{escaped(found.folder)}, since {_named(found.since)}:{'' if found.changes else ' no changes'}"
    for change in found.changes:
        yield f"{'!' if change.mark else ' '} {change.kind:<8} {_described(change)}"
        if change.mark:
            yield f"!          {escaped(change.mark)}"
        for line in change.diff.split("\n")[:-1]:
            yield "    " + "\t".join(map(escaped, line.split("\t")))
    if found.left_out:
        yield "  Left out of checkpoints, so changes there are not seen:"
        yield from (f"    {escaped(path)} ({why})" for path, why in list(found.left_out.items())[:MOST_LEFT_OUT])
        if (more := len(found.left_out) - MOST_LEFT_OUT) > 0:
            yield f"    and {more} more, which --json lists"


def _described(change: Change) -> str:
    name = escaped(change.path) + ("/" if change.type == "folder" else "")
    before, after = change.before, change.after
    if isinstance(before, str) or isinstance(after, str):
        return f"{name} (left out{'' if isinstance(after, str) else ' before'}: {change.left_out})"
    if before and after and before != after:
        return f"{name} ({stat.filemode(before)} to {stat.filemode(after)})"
    return f"{name} (link)" if change.type == "link" else name


def _preview(found: FolderChanges) -> Iterator[str]:
    yield f"{escaped(found.folder)}, back to {_named(found.since)}:"
    for change in found.changes:
        action = "leave" if change.left_out else _UNDOING[change.kind]
        if change.left_out and change.before and isinstance(change.before, int):
            yield f"  {action:<10} {_described(change)}; move it away, and undo brings the old one back"
        else:
            yield f"  {action:<10} {_described(change) if change.left_out else escaped(change.path)}"
        if change.left_out and change.mark:
            yield f"!            {escaped(change.mark)}"
