"""The `exec` command."""

from collections.abc import Callable
from typing import Any

import click

from hermes_bwrap.cli import start
from hermes_bwrap.cli.parameters import grant_options
from hermes_bwrap.permissions.options import COMMAND_SWITCHES


def _switch_options(command: Callable[..., None]) -> Callable[..., None]:
    for key in reversed(COMMAND_SWITCHES):
        command = click.option(f"--{key.short_name}", is_flag=True, help=key.help)(command)
    return command


@click.command("exec", context_settings={"allow_interspersed_args": False})
@grant_options
@_switch_options
@click.argument("command", nargs=-1, required=True)
def execute(command: tuple[str, ...], **options: Any) -> None:
    """Run one command in a sandbox with a throw-away home.

    It has none of your files and no network but what the options give, and nothing is saved. For example:

    \b
      hermes-bwrap exec --rw . --allow @npm -- npm install
    """
    switches = [key.short_name for key in COMMAND_SWITCHES if options.pop(key.short_name, False)]
    start.execute(command, {**options, "switches": switches})
