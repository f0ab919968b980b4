"""The `snap` command: put a screenshot of the desktop into the exchange folder."""

from pathlib import Path

import click

from hermes_bwrap.cli.output import errors_reported, show_error
from hermes_bwrap.cli.parameters import complete_target
from hermes_bwrap.desktop.picture_copy import copy_picture
from hermes_bwrap.desktop.screenshot_portal import take_picture
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.availability import available
from hermes_bwrap.permissions.files.survey import exchange_folder, take_survey
from hermes_bwrap.permissions.registry import load_profile
from hermes_bwrap.profile.builtin import HERMES


@click.command()
@click.argument("target", default=HERMES.name, shell_complete=complete_target)
def snap(target: str) -> None:
    """Put one picture of the screen in the exchange folder.

    The desktop takes it, and may ask first. Its path is printed. TARGET defaults to hermes.
    """
    with errors_reported(show_error):
        profile, _ = available(load_profile(target))
        if not (folder := exchange_folder(profile)):
            raise LaunchError(
                f"{profile.name} has no exchange folder to put a picture in.",
                "Set app.exchange to true or to a folder, and drop any deny rule that covers it.",
            )
        take_survey(profile)  # a folder that a launch would refuse gets no picture
        picture = take_picture()
        Path(folder).mkdir(0o700, parents=True, exist_ok=True)
        click.echo(copy_picture(picture.parent.resolve() / picture.name, Path(folder)))
