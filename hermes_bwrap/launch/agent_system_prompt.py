"""Write a few lines for the agent's system prompt: where it is, what it has, and how the user can give it more."""

from collections.abc import Iterable
from pathlib import Path

from hermes_bwrap.agents.registry import AGENT
from hermes_bwrap.permissions import requests
from hermes_bwrap.permissions.files import access
from hermes_bwrap.permissions.files.survey import exchange_folder
from hermes_bwrap.permissions.held_keys import entries
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.permissions.registry import PERMISSIONS
from hermes_bwrap.profile.targets import command_for
from hermes_bwrap.sandbox.guest import ask
from hermes_bwrap.sandbox.plan import HOME, PlanFragment, variables
from hermes_bwrap.text import escaped

MOST_LISTED = 12
_ASKING = (
    f"Run `{ask.USAGE}`, which shows the user a question and waits for the answer. --project is a folder to work in, "
    "--ro is for reading, and in both ~ means their home. If that cannot be done, ask"
)


def fragment(grantee: Grantee) -> PlanFragment:
    return PlanFragment(variables=variables("tells the agent where it is", **{AGENT.hint_variable: text(grantee)}))


def text(grantee: Grantee) -> str:
    profile, settings = grantee.profile, grantee.settings
    grant = escaped(command_for("grant", profile))
    exchange, allowed = exchange_folder(profile), settings.network.allow
    granted = [
        *([Path(exchange)] if exchange else []),
        *profile.projects.paths,
        *settings.files.write,
        *settings.files.read,
    ]
    seen = access.writability(grantee, granted)
    writable = [path for path, can_write in seen.items() if can_write]
    others = "the user is asked, and if they allow it, try again" if settings.network.ask else "it is refused"
    more = [
        "--project DIR (to work and commit there)",
        "--ro PATH",
        "--rw PATH",
        "--allow HOST[:PORT]",
        "--allow @pypi (or @npm, @github)",
        "--forward PORT",
    ]
    more += ["--publish PORT (to open your server in their browser)"]
    switches = {each.keys[0]: each.agent_use for each in PERMISSIONS if each.agent_use}
    has = [key for key in switches if key.value(profile, grantee.role)]
    if profile.agent and profile.agent.mode == "sandbox":
        more += [f"{key.short_name} (for {use})" for key, use in switches.items() if key not in has]
    keys = entries.held(grantee)
    providers = "your own model providers" if any(key.is_for_models for key in keys) else "the model providers"
    uses = _listed(f"{key.name} (at {key.host_list})" for key in keys)
    held = f"These variables are placeholders for keys. The proxy puts the key in a header that has one: {uses}."
    lines = (
        f"You run in a hermes-bwrap sandbox on the user's Linux computer. Your home, {HOME}, is not theirs: their "
        "other files are hidden, the system and your own code are read-only, and there is no sudo.",
        f"At this start you can change {_listed(writable)}, and only read {_listed(set(seen) - set(writable))}.",
        f"All connections go through a proxy, $HTTPS_PROXY. Allowed beside {providers}: {_listed(allowed)}. "
        f"For any other host {others}.",
        f"127.0.0.1 is your own. Ports forwarded from the user's: {_listed(settings.network.forward)}.",
        *([held] if keys else []),
        *(f"You can use {switches[key]}." for key in has),
        f"If you lack something, do not work around it. {_ASKING if requests.is_on(profile) else 'Ask'} the user to "
        f"run `{grant}` in their own terminal, with one of: {', '.join(more)}. Files, hosts and ports work at once, "
        "and the rest after a restart.",
    )
    return "\n".join(lines)


def _listed(items: Iterable[object]) -> str:
    words = sorted({escaped(str(item)) for item in items})
    rest = f" and {len(words) - MOST_LISTED} more" if words[MOST_LISTED:] else ""
    return ", ".join(words[:MOST_LISTED]) + rest or "nothing"
