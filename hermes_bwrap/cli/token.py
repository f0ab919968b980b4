"""The `token set` and `token clear` commands."""

import sys

import click

from hermes_bwrap.agents.registry import AGENT
from hermes_bwrap.cli.output import errors_reported, print_error, say
from hermes_bwrap.desktop import keyring
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch.backends.attach import settings, token_file
from hermes_bwrap.permissions.registry import load_profile
from hermes_bwrap.profile.builtin import HERMES
from hermes_bwrap.profile.targets import is_profile, is_profile_path

_MAX_INPUT_BYTES = 1 << 16


@click.group()
def token() -> None:
    """Keep the token of an attached agent."""


@token.command("set", context_settings={"allow_extra_args": True})
@click.argument("target", default=HERMES.name)
@click.pass_context
def set_token(context: click.Context, target: str) -> None:
    """Read the token from a prompt or standard input.

    It is kept in the keyring, or in the profile's token_file.
    """
    with errors_reported(print_error):
        # The usual errors would quote the word, which may well be the token.
        if context.args or not ("/" in target or is_profile_path(target) or is_profile(target)):
            raise LaunchError(
                "The only argument is an existing profile, and never the token, which other users could see there.",
                "Type the token at the prompt, or pipe it in.",
            )
        profile = load_profile(target)
        file = settings.table(profile).token_file
        secret = settings.checked_token(_read(), "The token")
        if file:
            token_file.write(file, secret)
        else:
            keyring.store(f"{AGENT.name} agent's token ({profile.name})", settings.keyring_entry(profile), secret)
        say(f"The token is kept in {file or 'the keyring'}. {settings.CAVEAT}")


@token.command("clear")
@click.argument("target", default=HERMES.name)
def clear_token(target: str) -> None:
    """Forget the token. The agent goes on accepting it."""
    with errors_reported(print_error):
        # In any mode: the profile may have stopped attaching since the token was set.
        profile = load_profile(target)
        file = profile.agent.attach.token_file if profile.agent else None
        removed = token_file.remove(file) if file else keyring.remove(settings.keyring_entries(profile))
        say(f"Removed {file or 'the token from the keyring'}." if removed else "No token was kept.")


def _read() -> str:
    if sys.stdin is None:
        return ""
    if sys.stdin.isatty():
        return str(click.prompt("The agent's token", hide_input=True, err=True))
    return sys.stdin.buffer.read(_MAX_INPUT_BYTES).decode("utf-8-sig", errors="replace")
