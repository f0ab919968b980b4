"""The `doctor` command."""

import json
import sys

import click

from hermes_bwrap.cli.output import FAILED
from hermes_bwrap.cli.parameters import complete_target
from hermes_bwrap.profile.builtin import HERMES
from hermes_bwrap.proof.doctor import examine
from hermes_bwrap.sandbox.distributions import this_system
from hermes_bwrap.text import escaped


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
@click.argument("target", default=HERMES.name, shell_complete=complete_target)
def doctor(target: str, as_json: bool) -> None:
    """Say whether this machine can run a target, and what to fix."""
    report, system = examine(target), this_system().name
    if as_json:
        checks = [vars(finding) for finding in report.findings]
        click.echo(json.dumps({"system": system, "can_run": report.can_run, "checks": checks}, indent=2))
    else:
        verdict = "can run here" if report.can_run else "cannot run here until each FAIL is mended"
        click.echo("\n".join([*report.lines(), escaped(f"{target} {verdict} ({system}).")]))
    sys.exit(0 if report.can_run else FAILED)
