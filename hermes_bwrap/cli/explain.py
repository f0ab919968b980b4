"""The `explain` command."""

import click

from hermes_bwrap.cli.output import errors_reported, print_error
from hermes_bwrap.cli.parameters import complete_target
from hermes_bwrap.permissions.registry import load_profile
from hermes_bwrap.profile.builtin import HERMES
from hermes_bwrap.proof.explain import explain as statements
from hermes_bwrap.proof.explain.bwrap_command import command_lines


@click.command()
@click.option("--argv", "as_argv", is_flag=True, help="Print each sandbox's bwrap command line instead.")
@click.argument("target", default=HERMES.name, shell_complete=complete_target)
def explain(target: str, as_argv: bool) -> None:
    """Say what a profile gives its app and its agent.

    Each entry names the line of the profile that gives it. Nothing is started.
    """
    with errors_reported(print_error):
        click.echo("\n".join((command_lines if as_argv else statements)(load_profile(target))))
