"""What the profile gives away, and the modes that are weaker than a sandbox."""

import os
from collections.abc import Iterator

from hermes_bwrap.agent.attached import CAVEAT
from hermes_bwrap.agent.providers import PROVIDER_HOSTS
from hermes_bwrap.permissions.files.paths import shown
from hermes_bwrap.permissions.files.survey import exchange_folder
from hermes_bwrap.profile.model import Agent, App, Profile
from hermes_bwrap.proof.explain.abilities import SWITCHES

_SWITCHES = {
    "notifications": "It may show notifications.",
    "speakers": "It may play sound.",
    "microphone": "It may record from the microphone.",
    "menu_paste": "A right click lets it read the clipboard.",
    "middle_click_paste": "A middle click lets it read the selection.",
}
_WEAKER_MODES = {
    "attach": f"The agent runs outside any sandbox of ours. {CAVEAT}",
    "container": "The agent runs in a container, under its engine's rules and without our seccomp filter.",
}


def grants(profile: Profile) -> Iterator[tuple[str, str, str]]:
    """Part, name and detail."""
    yield from (("app", name, detail) for name, detail in _of_the_desktop(profile))
    yield from (("app", name, detail) for name, detail in _of_either(profile, profile.app))
    if agent := profile.agent:
        if agent.mode in _WEAKER_MODES:
            yield "agent", "mode", _WEAKER_MODES[agent.mode]
        if agent.mode != "attach":
            yield from (("agent", name, detail) for name, detail in _of_either(profile, agent))
            if not any(rule.host == "*" and rule.port in (None, "*", 443) for rule in agent.network.deny):
                yield (
                    "agent",
                    "providers",
                    f"It may reach {len(PROVIDER_HOSTS)} hosts of model providers, less any denied.",
                )
    if os.geteuid() == 0:
        yield (
            "launcher",
            "root",
            "Started by root, the sandboxes are user 0 to the kernel and weaker. Use a plain user.",
        )


def _of_the_desktop(profile: Profile) -> Iterator[tuple[str, str]]:
    permissions = profile.permissions
    if permissions.clipboard == "gesture":
        yield "clipboard", "It may paste and copy when you press the keys for that."
    yield from ((name.replace("_", "-"), detail) for name, detail in _SWITCHES.items() if getattr(permissions, name))


def _of_either(profile: Profile, side: App | Agent) -> Iterator[tuple[str, str]]:
    lists = {
        "read": ("It may read", [shown(str(path)) for path in side.files.read]),
        "write": ("It may change", [shown(str(path)) for path in side.files.write]),
        "hosts": ("It may reach", side.network.allow),
        "forward": ("It may reach these ports on your loopback:", side.network.forward),
        "publish": ("It may serve these ports on your loopback:", side.network.publish),
    }
    for name, (words, items) in lists.items():
        if items:
            yield name, f"{words} {', '.join(map(str, items))}."
    yield from ((name, f"It may {words}.") for name, words in SWITCHES.items() if getattr(side, name))
    if folder := exchange_folder(profile):
        yield "exchange", f"It may read and change {shown(folder)}."
    if side.network.ask:
        yield "ask", "It may have you asked about other hosts."
    if profile.permissions.links == "ask":
        yield "links", "It may have you asked to open a link."
