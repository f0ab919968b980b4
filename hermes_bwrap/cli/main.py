"""The click definitions of both programs. `entry` comes first, and `fast_path` takes the plain command lines."""

import pkgutil
from collections import UserDict
from pathlib import Path
from typing import Any

import click

from hermes_bwrap.cli import start
from hermes_bwrap.cli.parameters import PATH, complete_target

_SETTINGS = {"help_option_names": ["-h", "--help"]}
_background_option = click.option("--background", is_flag=True, help="Start hidden, and only hide at a close.")
_screenshot_option = click.option(
    "--screenshot", type=PATH, metavar="FILE", help="Run on a private screen, save the window as a PNG, and close."
)


# Each command's module in this package, and its function there.
_COMMANDS = {
    "changes": "checkpoints.changes",
    "checkpoint": "checkpoints.checkpoint",
    "doctor": "doctor.doctor",
    "exec": "exec_command.execute",
    "explain": "explain.explain",
    "grant": "grant.grant",
    "import": "import_home.import_home",
    "install": "install.install",
    "key": "key.key",
    "logs": "logs.logs",
    "panel": "panel.panel",
    "revoke": "grant.revoke",
    "shell": "shell.shell",
    "snap": "snap.snap",
    "status": "status.status",
    "stop": "status.stop",
    "token": "token.token",
    "undo": "checkpoints.undo",
    "uninstall": "install.uninstall",
    "verify": "verify.verify",
}


class _Commands(UserDict[str, Any]):
    """Imports a command when it is asked for. All of them together take 130 ms."""

    def __getitem__(self, name: str) -> Any:
        if isinstance(command := super().__getitem__(name), str):
            return pkgutil.resolve_name(f"{__package__}.{command.replace('.', ':')}")
        return command


@click.group(context_settings=_SETTINGS, commands=_Commands(_COMMANDS))
@click.version_option(package_name="hermes-bwrap")
def hermes_bwrap() -> None:
    """Run desktop apps and their agents in Bubblewrap sandboxes.

    To start Hermes, use hermes-desktop-sandboxed. A TARGET is a profile's name, a .toml file or an app's path, and is
    hermes where it is left out.
    """


class _LinkLast(click.Command):
    """Takes all after --link as its value. That comes from a web page, and click must not read an option in it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = args[: args.index("--")] if "--" in args else args
        if "--link" in options:
            start = args.index("--link")
            args = [*args[:start], "--link", " ".join(args[start + 1 :])]
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            raise click.UsageError(f"{error.format_message()} Options for the app go after --.", ctx) from None


@hermes_bwrap.command(cls=_LinkLast)
@_screenshot_option
@_background_option
@click.option("--link", metavar="[URL]", help="A link for the app, as the last option. Menu entries use this.")
@click.argument("target", shell_complete=complete_target)
@click.argument("args", nargs=-1)
def run(
    target: str, args: tuple[str, ...], link: str | None, screenshot: Path | None, background: bool = False
) -> None:
    """Run an Electron or Chromium app in a sandbox.

    TARGET is a profile's name, a .toml file, an executable, an app's folder or an AppImage.
    ARGS after -- go to the app.
    """
    start.run(target, args, link, screenshot, background)


@click.command(context_settings=_SETTINGS)
@click.option("--app", type=PATH, metavar="PATH", help="Hermes Desktop's executable or folder.")
@click.option("--agent", type=PATH, metavar="PATH", help="The agent's `hermes` program, or its checkout.")
@_screenshot_option
@_background_option
@click.version_option(package_name="hermes-bwrap")
@click.argument("url", required=False)
def hermes_desktop_sandboxed(
    app: Path | None, agent: Path | None, screenshot: Path | None, url: str | None, background: bool = False
) -> None:
    """Run Hermes Desktop and its agent, each in a sandbox. URL is a link for the app, such as hermes://..."""
    start.run_hermes(url, app, agent, screenshot, background)
