"""The `panel` command."""

import pkgutil
import socket

import click

from hermes_bwrap.cli.output import errors_reported, show_error
from hermes_bwrap.cli.parameters import complete_target
from hermes_bwrap.desktop import gtk_process
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile.builtin import HERMES


@click.command()
@click.argument("target", default=HERMES.name, shell_complete=complete_target)
def panel(target: str) -> None:
    """Open a window to see and change what a profile can do."""
    ours, theirs = socket.socketpair()
    with errors_reported(show_error), ours, gtk_process.started("panel", theirs) as window:
        pkgutil.resolve_name("hermes_bwrap.panel.backend:serve")(target, ours)  # imported while GTK starts
        if window.wait() > 0:
            if gtk_process.is_installed():
                raise LaunchError("The panel's window could not be shown.", "Run it on your desktop.")
            raise LaunchError("The panel needs GTK 4 and libadwaita 1.2.", gtk_process.fix())
