"""The `shell` command."""

import sys

import click

from hermes_bwrap.cli import start
from hermes_bwrap.cli.output import errors_reported, print_error, say
from hermes_bwrap.cli.parameters import complete_target
from hermes_bwrap.launch.shell import open_shell
from hermes_bwrap.permissions.registry import load_profile
from hermes_bwrap.profile.builtin import HERMES


@click.command()
@click.option("--app", is_flag=True, help="In the app's sandbox, even where there is an agent.")
@click.argument("target", default=HERMES.name, shell_complete=complete_target)
def shell(target: str, app: bool) -> None:
    """Open a shell in the agent's or the app's sandbox."""
    with errors_reported(print_error, start.OWN_FAILURE):
        profile = load_profile(target)
        sys.exit(open_shell(profile, profile.role(app), say))
