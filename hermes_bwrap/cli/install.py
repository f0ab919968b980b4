"""The `install` and `uninstall` commands."""

import os
from pathlib import Path

import click

from hermes_bwrap.cli.output import errors_reported, print_error, say
from hermes_bwrap.cli.parameters import PATH, complete_target
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.manage import install as installing
from hermes_bwrap.manage import uninstall as uninstalling
from hermes_bwrap.profile.builtin import HERMES
from hermes_bwrap.profile.targets import name_for


@click.command()
@click.option("--name", metavar="NAME", help="A lasting profile for the app, whose home survives a move to a new path.")
@click.option("--app", type=PATH, metavar="PATH", help="Save this as the profile's app.")
@click.option("--agent", type=PATH, metavar="PATH", help="Save this as the profile's agent.")
@click.option("--background/--no-background", default=None, help="Start it hidden at each login, or no longer.")
@click.argument("target", default=HERMES.name, shell_complete=complete_target)
def install(
    target: str, name: str | None, app: Path | None = None, agent: Path | None = None, background: bool | None = None
) -> None:
    """Add a menu entry, an icon and a systemd user unit.

    TARGET defaults to hermes, which also gets hermes:// links. An app's path gets a profile too.
    """
    with errors_reported(print_error):
        installing.install(target, name, say, app=app, agent=agent, background=background)


@click.command()
@click.option("--purge", is_flag=True, help="Also delete its homes, held keys, logs and profile, after asking.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.argument("target", default=HERMES.name, shell_complete=complete_target)
def uninstall(target: str, purge: bool, yes: bool) -> None:
    """Remove what install added, and keep the data."""
    with errors_reported(print_error):
        name = name_for(target)
        if purge:
            uninstalling.refuse_running(name)
            if not yes and (doomed := uninstalling.stored_paths(name)):
                _confirm(doomed)
                uninstalling.refuse_running(name)  # the question may have been open for long
        uninstalling.uninstall(name, say)
        if purge:
            uninstalling.purge(name, say)
        for path in uninstalling.stored_paths(name):
            say(f"Kept {path}")


def _confirm(doomed: list[Path]) -> None:
    if not os.isatty(0):
        raise LaunchError("--purge deletes data for good, and there is no terminal to ask on.", "Add --yes to confirm.")
    say("This deletes for good, with any chats, keys and logins in them:" + "".join(f"\n  {path}" for path in doomed))
    if not click.confirm("Delete them?", err=True):
        raise LaunchError("Nothing was removed.", "Leave out --purge to uninstall and keep the data.")
