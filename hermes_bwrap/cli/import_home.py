"""The `import` command."""

import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from hermes_bwrap.agents.registry import AGENT
from hermes_bwrap.cli.key import offer_import
from hermes_bwrap.cli.output import errors_reported, print_error
from hermes_bwrap.cli.parameters import PATH, complete_target
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.manage.import_home import ImportPlan, copy_all, downgrade_warning, prepare
from hermes_bwrap.permissions.registry import load_profile
from hermes_bwrap.profile.builtin import HERMES
from hermes_bwrap.text import printable


@click.command("import")
@click.option("--from", "source", type=PATH, metavar="FOLDER", help="Instead of $HERMES_HOME or ~/.hermes.")
@click.option("--dry-run", is_flag=True, help="Show what would be copied, and stop.")
@click.option("--overwrite", is_flag=True, help="Replace files that the agent already has.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.argument("target", default=HERMES.name, shell_complete=complete_target)
def import_home(target: str, source: Path | None, dry_run: bool, overwrite: bool, yes: bool) -> None:
    """Copy ~/.hermes into the agent's home.

    That is its settings, keys, memories, skills and chats, and not its code. The original is never changed.
    """
    with errors_reported(print_error):
        plan = prepare(load_profile(target), source and Path(os.path.expanduser(source)), overwrite=overwrite)
        for line in [*_listing(plan), *filter(None, [downgrade_warning(plan)])]:
            click.echo(printable(os.fsencode(line).decode(errors="replace")))
        if not plan.copied:
            click.echo("There is nothing to copy.")
        elif not dry_run:
            if not yes:
                _confirm()
            signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the unfinished copy is removed
            click.echo(f"Copied {_files(copy_all(plan))}.")
            offer_import(plan.profile, may_ask=not yes)


def _confirm() -> None:
    if not sys.stdin or not sys.stdin.isatty():
        raise LaunchError("Nothing was copied, as there is no terminal to ask in.", "Add --yes to copy without asking.")
    click.confirm("The agent and the app will be able to read all of it, keys included. Copy?", abort=True)


def _listing(plan: ImportPlan) -> Iterator[str]:
    yield f"From {plan.found.source}"
    yield f"to   {plan.destination}"
    sections = {"Copy": plan.new, "Replace": plan.replaced, "Keep the agent's own (see --overwrite)": plan.kept}
    for heading, paths in sections.items():
        groups: dict[str, list[int]] = {}
        for path in paths:
            groups.setdefault(path.parts[0] + "/" * (len(path.parts) > 1), []).append(plan.found.sizes[path])
        if groups:
            yield f"{heading}:"
        for name, sizes in sorted(groups.items()):
            yield f"  {name:<28} {_amount(sum(sizes)):>9}" + (f"  {_files(len(sizes))}" if name[-1] == "/" else "")
    if plan.found.left_out:
        yield "Leave out:"
    for path, reason in plan.found.left_out.items():
        yield f"  {path!s:<28} {reason}"
    if plan.replaced:
        yield f"What is replaced is lost. With {AGENT.chats_name}, that is every chat made in the sandbox."


def _files(count: int) -> str:
    return f"{count} file{'s' * (count != 1)}"


def _amount(size: int) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"
