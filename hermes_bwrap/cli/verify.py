"""The `verify` command."""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence

import click

from hermes_bwrap.cli.output import FAILED, errors_reported, print_error
from hermes_bwrap.cli.parameters import complete_target
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.registry import load_profile
from hermes_bwrap.profile.builtin import HERMES
from hermes_bwrap.proof.verify import runner

_COLOURS = {"pass": "green", "granted": "yellow", "skip": "cyan", "fail": "red"}  # in the table's order


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the checks as JSON.")
@click.option("--only", multiple=True, metavar="NAME", help="Only checks whose names start so. It may hold a *.")
@click.argument("target", default=HERMES.name, shell_complete=complete_target)
def verify(target: str, as_json: bool, only: tuple[str, ...]) -> None:
    """Prove from inside that a profile's sandboxes hold.

    They run on throw-away homes and a private screen, and only decoys are aimed at. The exit status is 1 if any
    check fails. TARGET defaults to hermes.
    """
    with errors_reported(print_error):
        checks = runner.verify(load_profile(target), only)
        if not checks:
            raise LaunchError("No check has a name that --only asks for.", "Run it without, to see the names.")
        document = {"checks": [check._asdict() for check in checks]}
        click.echo(json.dumps(document, indent=2) if as_json else "\n".join(_table(checks)))
    if any(check.status == "fail" for check in checks):
        sys.exit(FAILED)


def _table(checks: Sequence[tuple[str, str, str]]) -> Iterator[str]:
    """Yield the lines of the report. Failures come last, beside the summary."""
    width = max(len(name) for name, _, _ in checks)
    for name, status, detail in sorted(checks, key=lambda check: list(_COLOURS).index(check[1])):
        yield f"{click.style(f'{status:7}', fg=_COLOURS[status])}  {name:{width}}  {detail}"
    count = Counter(status for _, status, _ in checks)
    yield ""
    yield f"{count['pass']} passed, {count['fail']} failed, {count['granted']} granted, {count['skip']} skipped."
