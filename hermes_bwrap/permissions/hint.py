"""A few lines for the agent's system prompt: where it is, what it has, and how the user can give it more."""

from collections.abc import Iterable
from pathlib import Path

from hermes_bwrap.permissions import files
from hermes_bwrap.permissions.base import Holder
from hermes_bwrap.permissions.files.paths import shown
from hermes_bwrap.permissions.files.survey import exchange_folder
from hermes_bwrap.profile.targets import command_for
from hermes_bwrap.sandbox.plan import HOME, Piece, variables

MOST_LISTED = 12
_SWITCHES = {"browser": "the browser tool", "debug": "strace, gdb and sanitisers"}


def piece(holder: Holder) -> Piece:
    return Piece(variables=variables("tells the agent where it is", HERMES_ENVIRONMENT_HINT=text(holder)))


def text(holder: Holder) -> str:
    profile, settings = holder.profile, holder.settings
    grant = shown(command_for("grant", profile))
    exchange, allowed = exchange_folder(profile), settings.network.allow
    granted = [*([Path(exchange)] if exchange else []), *settings.files.write, *settings.files.read]
    seen = files.access(holder, granted)
    writable = [path for path, can_write in seen.items() if can_write]
    others = "the user is asked, and if they allow it, try again" if settings.network.ask else "it is refused"
    more = ["--ro PATH", "--rw PATH", "--allow HOST[:PORT]", "--allow @pypi (or @npm, @github)", "--forward PORT"]
    more += ["--publish PORT (to open your server in their browser)"]
    has = [name for name in _SWITCHES if getattr(settings, name)]
    if profile.agent and profile.agent.mode == "sandbox":
        more += [f"{name} (for {use})" for name, use in _SWITCHES.items() if name not in has]
    lines = (
        f"You run in a hermes-bwrap sandbox on the user's Linux computer. Your home, {HOME}, is not theirs: their "
        "other files are hidden, the system and your own code are read-only, and there is no sudo.",
        f"At this start you can change {_listed(writable)}, and only read {_listed(set(seen) - set(writable))}.",
        f"The network is reached through $HTTPS_PROXY alone. Allowed beside the model providers: {_listed(allowed)}. "
        f"For any other host {others}.",
        f"127.0.0.1 is your own. Ports forwarded from the user's: {_listed(settings.network.forward)}.",
        *(f"You can use {_SWITCHES[name]}." for name in has),
        f"If you lack something, do not work around it. Ask the user to run `{grant}` in their own "
        f"terminal, with one of: {', '.join(more)}. Hosts and ports work at once, and the rest after a restart.",
    )
    return "\n".join(lines)


def _listed(items: Iterable[object]) -> str:
    words = sorted({shown(str(item)) for item in items})
    rest = f" and {len(words) - MOST_LISTED} more" if words[MOST_LISTED:] else ""
    return ", ".join(words[:MOST_LISTED]) + rest or "nothing"
