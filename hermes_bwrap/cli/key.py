"""The `key` commands. No error quotes an argument that could be a key."""

import codecs
import sys

import click

from hermes_bwrap.cli.output import errors_reported, print_error, say
from hermes_bwrap.cli.parameters import complete_target
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.keys.catalog import KeyEntry
from hermes_bwrap.manage import keys
from hermes_bwrap.permissions.held_keys import home
from hermes_bwrap.permissions.registry import load_profile_or_exec
from hermes_bwrap.profile.builtin import COMMAND, HERMES
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.profile.targets import command_for, is_profile, is_profile_path

_MAX_INPUT_BYTES = 1 << 16
_target = click.argument("target", default=HERMES.name, shell_complete=complete_target)


@click.group()
def key() -> None:
    """Hold API keys outside the sandbox, which gets placeholders.

    TARGET may also be exec, for the runs of that command.
    """


@key.command("set", context_settings={"allow_extra_args": True})
@click.argument("name")
@_target
@click.option("--host", "hosts", multiple=True, metavar="HOST[:PORT]", help="Send it here, and to no built-in host.")
@click.option("--header", metavar="NAME", help="Send it in this header, and not in one of the usual ones.")
@click.pass_context
def set_key(context: click.Context, name: str, target: str, hosts: tuple[str, ...], header: str | None) -> None:
    """Read a key from a prompt or standard input.

    NAME is its variable, such as OPENROUTER_API_KEY.
    """
    with errors_reported(print_error):
        is_path = target.startswith(("/", "./", "../", "~/")) or is_profile_path(target)
        if context.args or not (is_path or target == COMMAND.name or ("/" not in target and is_profile(target))):
            raise LaunchError(
                "After NAME comes only an existing profile or a path, and never the key, which other users could see.",
                "Type the key at the prompt, or pipe it in.",
            )
        profile = load_profile_or_exec(target)
        keys.set_key(profile, keys.planned(profile, name, hosts, header), _read(name), say)


@key.command("list")
@_target
def list_keys(target: str) -> None:
    """Show each key's name and hosts, and never its value."""
    with errors_reported(print_error):
        held = keys.listing(load_profile_or_exec(target).name)
        for each in held:
            click.echo(f"{each.name}  {each.host_list}{each.header and f'  header {each.header}'}  (in {each.place})")
        if not held:
            say("No key is held.")


@key.command("remove")
@click.argument("name")
@_target
def remove_key(name: str, target: str) -> None:
    """Delete a key, and take it from a running launch."""
    with errors_reported(print_error):
        keys.remove(load_profile_or_exec(target), name, say)


@key.command("import")
@_target
@click.option("--yes", "-y", is_flag=True, help="Do not ask about each key.")
def import_keys(target: str, yes: bool) -> None:
    """Move keys out of the agent's home, and hold them."""
    with errors_reported(print_error):
        keys.import_keys(load_profile_or_exec(target), say, lambda each: yes or not _has_terminal() or _confirm(each))


def offer_import(profile: Profile, *, may_ask: bool) -> None:
    """Offer to move the keys that are in the agent's home, if there are any."""
    if not (names := home.movable(home.secrets(profile))):
        return
    click.echo(f"The agent can read {', '.join(names)}. `{command_for('key import', profile)}` holds keys outside.")
    if may_ask and _has_terminal():
        keys.import_keys(profile, say, _confirm)


def _confirm(each: KeyEntry) -> bool:
    return click.confirm(f"Hold {each.name}, and let the agent use it at {each.host_list}?", default=True, err=True)


def _has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def _read(name: str) -> str:
    if _has_terminal():
        return str(click.prompt(name, hide_input=True, err=True))
    raw = sys.stdin.buffer.read(_MAX_INPUT_BYTES) if sys.stdin else b""
    return raw.decode("utf-16" if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8", "replace")
