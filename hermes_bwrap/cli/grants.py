"""`grant` and `revoke`."""

from collections.abc import Callable

import click
from click.shell_completion import CompletionItem

from hermes_bwrap.cli.completion import complete_target
from hermes_bwrap.cli.grant_flags import chosen
from hermes_bwrap.cli.options import grant_options
from hermes_bwrap.cli.output import errors_reported, print_error, say
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile.apps import find_package
from hermes_bwrap.profile.builtin import HERMES
from hermes_bwrap.profile.editing import Add, Edit, Remove, Set, edit_profile
from hermes_bwrap.profile.model import SWITCHES, Profile, Role
from hermes_bwrap.profile.targets import is_profile, load_target
from hermes_bwrap.profile.values import granted_path

# Each name's value when it is granted, and when it is revoked.
NAMED: dict[str, tuple[str | bool, str | bool]] = {
    "clipboard": ("gesture", "off"),
    "links": ("ask", "off"),
    **dict.fromkeys(("menu_paste", "middle_click_paste", "notifications", "speakers", "microphone"), (True, False)),
    **dict.fromkeys(SWITCHES, (True, False)),
}
_NAMES = f"PERMISSION is one of: {', '.join(NAMED)}."


def _complete(context: click.Context, parameter: click.Parameter, incomplete: str) -> list[CompletionItem]:
    names = [CompletionItem(name) for name in NAMED if name.startswith(incomplete)]
    targets = [] if context.params.get("words") else complete_target(context, parameter, incomplete)
    return names + [item for item in targets if not names or item.type == "plain"]


def _arguments(command: Callable[..., None]) -> Callable[..., None]:
    command = click.argument("words", nargs=-1, metavar="[TARGET] [PERMISSION]...", shell_complete=_complete)(
        grant_options(command)
    )
    return click.option("--app", is_flag=True, help="For the app, even where there is an agent.")(command)


@click.command(epilog=_NAMES)
@_arguments
def grant(words: tuple[str, ...], app: bool, **options: tuple[str, ...]) -> None:
    """Give a profile one more permission."""
    with errors_reported(print_error):
        profile, names = _split(words)
        role = profile.role(app)
        edits: list[Edit] = [Set(_key(name, role), NAMED[name][0]) for name in names]
        edits += [Add(f"{role}.{grant.key}", value, grant.kind.meaning) for grant, value in chosen(options)]
        if edits and profile.app.path and str(profile.app.path) == profile.target:
            find_package(profile.app.path)  # a mistyped path would get a profile that nothing uses
        _change(profile, role, edits, lambda new: _check(new, edits), "That is already granted.")


@click.command(epilog=_NAMES)
@_arguments
def revoke(words: tuple[str, ...], app: bool, **options: tuple[str, ...]) -> None:
    """Take a permission back."""
    with errors_reported(print_error):
        profile, names = _split(words)
        role = profile.role(app)
        edits: list[Edit] = [Set(_key(name, role), NAMED[name][1]) for name in names]
        edits += [
            Remove(f"{role}.{grant.key}", value, grant.kind.meaning) for grant, value in chosen(options, revoking=True)
        ]
        # Not checked: taking a grant back must work even when another one has gone bad.
        _change(profile, role, edits, lambda _: None, "That is already off.")


def _key(name: str, role: Role) -> str:
    return f"{role if name in SWITCHES else 'permissions'}.{name}"


def _check(profile: Profile, edits: list[Edit]) -> None:
    """Refuse a new grant that a launch would leave out. An older one stands in nobody's way."""
    from hermes_bwrap.launch.modes import check
    from hermes_bwrap.permissions.availability import available

    for grant in available(profile)[1]:
        for edit in edits:
            if edit.key == grant.key and (grant.entry is None or grant.entry == granted_path(edit.value)):
                raise grant.error
    check(profile)


def _split(words: tuple[str, ...]) -> tuple[Profile, list[str]]:
    names = [word.replace("-", "_") for word in words]
    # A profile may be older than the permission of the same name, and its grants must not go to Hermes.
    may_be_either = len(words) > 1 or not set(names).isdisjoint(SWITCHES)
    has_target = bool(words) and (names[0] not in NAMED or (may_be_either and is_profile(words[0])))
    for word, name in list(zip(words, names, strict=True))[has_target:]:
        if name not in NAMED:
            raise LaunchError(f"There is no permission named {word!r:.80}.", _NAMES)
    if len(words) == 1 and has_target and words[0].isidentifier() and not is_profile(words[0]):
        raise LaunchError(f"There is no profile or permission named {words[0]}.", _NAMES)
    return load_target(words[0] if has_target else HERMES.name), names[has_target:]


def _change(profile: Profile, role: Role, edits: list[Edit], check: Callable[[Profile], None], if_same: str) -> None:
    from hermes_bwrap.permissions.caveats import caveats

    if not edits:
        raise LaunchError(
            "No permission was named.", "Give an option such as --ro PATH or --rw PATH, or a name; see --help."
        )
    for edit in edits:
        if any("\ud800" <= character <= "\udfff" for character in str(edit.value)):
            raise LaunchError(f"{edit.value!r} is not UTF-8, so a profile cannot hold it.", "Rename it.")
    changed = edit_profile(profile, edits, check)
    for line in map(str, edits) if changed else [if_same]:
        say(line)
    _tell_launch(profile.name, edits, changed)
    for caveat in caveats(load_target(profile.target or profile.name), role, edits):
        say(caveat)


def _tell_launch(name: str, edits: list[Edit], changed: bool) -> None:
    """Even when nothing changed: an earlier try may have been saved and not applied."""
    from hermes_bwrap.launch import control, folders

    try:
        told = control.tell(name, "reload")
        _require_open_ports(name, edits)
    except LaunchError as error:
        raise LaunchError(f"It is saved, but not in force. {error.cause}", error.fix) from None
    live = [told and ".network." in edit.key for edit in edits]
    if any(live):
        say("The running launch has the new network rules.")
    if changed and not all(live) and (told or folders.is_in_use(name)):
        say(f"{name} is running: restart it for {'the rest' if any(live) else 'this'} to take effect.")


def _require_open_ports(name: str, edits: list[Edit]) -> None:
    """Raise if the running launch could not open a port that these edits grant."""
    from hermes_bwrap.launch import control

    granted = {(edit.key.partition(".")[0], edit.value) for edit in edits if isinstance(edit, Add)}
    for address in control.addresses(name):
        for role, port, cause, fix in control.ask(address, "closed_ports") or ():
            if (role, port) in granted:
                raise LaunchError(cause, fix)
