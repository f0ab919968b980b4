"""For the set-up script: print which of the optional programs this launch needs and the machine lacks."""

from pathlib import Path

import click

from hermes_bwrap.agents.registry import adapter
from hermes_bwrap.cli.main import hermes_desktop_sandboxed
from hermes_bwrap.cli.output import errors_reported, print_error
from hermes_bwrap.cli.start import hermes_profile
from hermes_bwrap.launch.resolve import app_path
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.browsers import find_browser, is_browser


@click.command(params=hermes_desktop_sandboxed.params)
def needs(app: Path | None, agent: Path | None, screenshot: Path | None, url: str | None, **_: object) -> None:
    with errors_reported(print_error):
        path = app_path(hermes_profile(app, agent))
    if screenshot and not directories.which("Xvfb"):
        click.echo("xvfb")
    if path and path.suffix.lower() == ".appimage" and not directories.which("unsquashfs"):
        click.echo("squashfs-tools")
    if path is None and not find_browser():
        click.echo("chromium")
    if (path is None or is_browser(path)) and not adapter().has_node():
        click.echo("nodejs")


if __name__ == "__main__":
    needs(prog_name="hermes-desktop-sandboxed")
