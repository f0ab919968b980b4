"""`exec` and `shell`: a command line in a sandbox."""

import sys

import click

from hermes_bwrap.cli import starting
from hermes_bwrap.cli.completion import complete_target
from hermes_bwrap.cli.options import grant_options
from hermes_bwrap.cli.output import errors_reported, print_error, say
from hermes_bwrap.profile.builtin import HERMES
from hermes_bwrap.profile.targets import load_target


@click.command("exec", context_settings={"allow_interspersed_args": False})
@grant_options
@click.option("--browser", is_flag=True, help="Let a browser make its own sandbox.")
@click.option("--debug", is_flag=True, help="Let strace, gdb and sanitisers trace within this sandbox.")
@click.argument("command", nargs=-1, required=True)
def execute(command: tuple[str, ...], browser: bool = False, debug: bool = False, **options: tuple[str, ...]) -> None:
    """Run one command in a sandbox with a throw-away home.

    It has none of your files and no network but what the options give, and nothing is saved. For example:

    \b
      hermes-bwrap exec --rw . --allow @npm -- npm install
    """
    switches = [name for name, is_given in (("browser", browser), ("debug", debug)) if is_given]
    starting.execute(command, {**options, "switches": switches})


@click.command()
@click.option("--app", is_flag=True, help="In the app's sandbox, even where there is an agent.")
@click.argument("target", default=HERMES.name, shell_complete=complete_target)
def shell(target: str, app: bool) -> None:
    """Open a shell in the agent's or the app's sandbox."""
    with errors_reported(print_error, starting.OWN_FAILURE):
        from hermes_bwrap.launch.shell import open_shell

        profile = load_target(target)
        sys.exit(open_shell(profile, profile.role(app), say))
