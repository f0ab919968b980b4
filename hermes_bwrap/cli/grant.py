"""The `grant` and `revoke` commands."""

from collections.abc import Callable

import click
from click.shell_completion import CompletionItem

from hermes_bwrap.cli.linked_paths import confirmed
from hermes_bwrap.cli.output import errors_reported, print_error, say
from hermes_bwrap.cli.parameters import complete_target, grant_options
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.manage import grants
from hermes_bwrap.permissions.registry import KEYS, load_profile
from hermes_bwrap.profile.builtin import HERMES
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.profile.targets import is_profile

_NAMES = f"PERMISSION is one of: {', '.join(grants.SWITCHES)}."


def _complete(context: click.Context, parameter: click.Parameter, incomplete: str) -> list[CompletionItem]:
    names = [CompletionItem(name) for name in grants.SWITCHES if name.startswith(incomplete)]
    targets = [] if context.params.get("words") else complete_target(context, parameter, incomplete)
    return names + [item for item in targets if not names or item.type == "plain"]


def _arguments(command: Callable[..., None]) -> Callable[..., None]:
    command = click.argument("words", nargs=-1, metavar="[TARGET] [PERMISSION]...", shell_complete=_complete)(
        grant_options(command)
    )
    return click.option("--app", is_flag=True, help="For the app, even where there is an agent.")(command)


@click.command(epilog=_NAMES)
@click.option("--dry-run", is_flag=True, help="Only check it.")
@_arguments
def grant(words: tuple[str, ...], app: bool, dry_run: bool = False, **options: tuple[str, ...]) -> None:
    """Give a profile one more permission."""
    with errors_reported(print_error):
        profile, names = _split(words)
        (grants.try_grant if dry_run else grants.grant)(profile, profile.role(app), names, confirmed(options), say)


@click.command(epilog=_NAMES)
@_arguments
def revoke(words: tuple[str, ...], app: bool, **options: tuple[str, ...]) -> None:
    """Take a permission back."""
    with errors_reported(print_error):
        profile, names = _split(words)
        grants.revoke(profile, profile.role(app), names, options, say)


def _split(words: tuple[str, ...]) -> tuple[Profile, list[str]]:
    """Return the profile and the switches that the words name."""
    names = [word.replace("-", "_") for word in words]
    # A profile may be older than the permission of the same name, and its grants must not go to Hermes.
    may_be_either = len(words) > 1 or any(key.check and key.short_name in names for key in KEYS)
    has_target = bool(words) and (names[0] not in grants.SWITCHES or (may_be_either and is_profile(words[0])))
    for word, name in list(zip(words, names, strict=True))[has_target:]:
        if name not in grants.SWITCHES:
            raise LaunchError(f"There is no permission named {word!r:.80}.", _NAMES)
    if len(words) == 1 and has_target and words[0].isidentifier() and not is_profile(words[0]):
        raise LaunchError(f"There is no profile or permission named {words[0]}.", _NAMES)
    return load_profile(words[0] if has_target else HERMES.name), names[has_target:]
