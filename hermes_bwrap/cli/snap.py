"""`hermes-bwrap snap`."""

from pathlib import Path

import click

from hermes_bwrap.cli.completion import complete_target
from hermes_bwrap.cli.output import errors_reported, show_error
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile.builtin import HERMES
from hermes_bwrap.profile.targets import load_target


@click.command()
@click.argument("target", default=HERMES.name, shell_complete=complete_target)
def snap(target: str) -> None:
    """Put one picture of the screen in the exchange folder.

    The desktop takes it, and may ask first. Its path is printed. TARGET defaults to hermes.
    """
    from hermes_bwrap.desktop.picture_copy import copy_picture
    from hermes_bwrap.desktop.screen import take_picture
    from hermes_bwrap.permissions.availability import available
    from hermes_bwrap.permissions.files.survey import exchange_folder, views

    with errors_reported(show_error):
        profile, _ = available(load_target(target))
        if not (folder := exchange_folder(profile)):
            raise LaunchError(
                f"{profile.name} has no exchange folder to put a picture in.",
                "Set app.exchange to true or to a folder, and drop any deny rule that covers it.",
            )
        views(profile)  # a folder that a launch would refuse gets no picture
        picture = take_picture()
        Path(folder).mkdir(0o700, parents=True, exist_ok=True)
        click.echo(copy_picture(picture.parent.resolve() / picture.name, Path(folder)))
