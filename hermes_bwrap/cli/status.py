"""The `status` and `stop` commands."""

import json
from collections.abc import Iterator
from typing import Any

import click

from hermes_bwrap.cli.output import errors_reported, print_error, say
from hermes_bwrap.cli.parameters import complete_target
from hermes_bwrap.manage.status import launches
from hermes_bwrap.manage.status import stop as stop_launch
from hermes_bwrap.permissions.handover.ledger import in_words
from hermes_bwrap.profile.builtin import HERMES
from hermes_bwrap.profile.targets import name_for
from hermes_bwrap.text import escaped

_MOST_HANDOVERS = 20


@click.command()
@click.option("--json", "as_json", is_flag=True, help="For programs.")
@click.argument("target", required=False, shell_complete=complete_target)
def status(target: str | None, as_json: bool) -> None:
    """Show each running launch.

    That is its parts, its memory, the hosts lately refused, and the files that you have handed over.
    """
    with errors_reported(print_error):
        unanswered: list[str] = []
        found = launches(name_for(target) if target else None, unanswered.append)
        for message in unanswered:
            say(message)
        if as_json:
            click.echo(json.dumps({"launches": found}, indent=2))
        elif found or not unanswered:
            click.echo("\n".join(line for launch in found for line in _lines(launch)) or "Nothing is running.")


def _lines(launch: dict[str, Any]) -> Iterator[str]:
    state = "running hidden" if launch["hidden"] else "running"
    yield f"{launch['name']}: {state} since {launch['started']}, {launch['memory'] >> 20} MB"
    for part in launch["parts"]:
        yield f"  {part['name']:<10}{part['memory'] >> 20:>6} MB  process {part['pid']}"
    for refusal in launch["refused"]:
        yield "  refused {host} port {port} for the {part} at {time}".format(**refusal)
    for each in launch["handovers"][:_MOST_HANDOVERS]:
        yield f"  has {escaped(each['path'])} {in_words(each)}"
    if more := launch["handovers"][_MOST_HANDOVERS:]:
        yield f"  and {len(more):,} more, which --json lists"


@click.command()
@click.argument("target", default=HERMES.name, shell_complete=complete_target)
def stop(target: str) -> None:
    """Close a launch, and wait until it has gone.

    The app is asked as by its close button.
    """
    with errors_reported(print_error):
        if not stop_launch(name := name_for(target)):
            say(f"{name} is not running.")
